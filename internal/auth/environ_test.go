package auth

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/store"
)

func TestAHelperInheritsNoSecretOfErrands(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the helper is a shell command")
	}
	script := "echo seen"
	for _, name := range []string{
		"ERRAND_DATABASE_URL", "ERRAND_OIDC_CLIENT_SECRET", "ERRAND_MCP_TOKEN", "PGPASSWORD", "TEAM_HOOK",
		"ERRAND_HOME", "OP_ACCOUNT",
	} {
		t.Setenv(name, name)
		script += " $" + name
	}
	helper := &tool.Auth{Command: tool.Command{"sh", "-c", script}}
	seen, err := new(helpers).get(t.Context(), t.TempDir(), helper, []string{"TEAM_HOOK"})
	if err != nil || seen != "seen ERRAND_HOME OP_ACCOUNT" {
		t.Errorf("got %q, %v", string(seen), err)
	}
}

func TestAProvidersNameLeadsToNoSecretOfErrands(t *testing.T) {
	t.Setenv("ERRAND_OIDC_CLIENT_SECRET", "the-servers-own")
	home := t.TempDir()
	r := New(store.New(home), home, t.TempDir())
	if value, err := r.Variable(Prefix("errand-oidc") + "_CLIENT_SECRET"); value != "" || err != nil {
		t.Errorf("got %q, %v", string(value), err)
	}
	for provider, want := range map[string]string{"errand": "ERRAND_API_KEY", "errand-mcp": "API_KEY_ERRAND_MCP"} {
		if got := Variables(provider, nil); !slices.Equal(got, []string{want}) {
			t.Errorf("%s reads %v", provider, got)
		}
	}
}

// A new setting fails this test until it is reserved, or listed here as holding no secret.
func TestEverySettingIsReservedOrHarmless(t *testing.T) {
	harmless := strings.Fields(`AUDIT_DAYS AUDIT_ROWS BIN COMPAT DEMO FAULTS HOME JQ_CHILD KEYRING PROJECT
		RECORD REPLAY TEST_DATABASE_URL URL WORKSPACE`)
	setting, found := regexp.MustCompile(`"ERRAND_([A-Z_]+)"`), 0
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range setting.FindAllStringSubmatch(string(source), -1) {
			found++
			if !tool.Reserved("ERRAND_"+match[1]) && !slices.Contains(harmless, match[1]) {
				t.Errorf("%s reads %s", path, match[0])
			}
		}
		return err
	})
	if err != nil || found == 0 {
		t.Errorf("%d settings, %v", found, err)
	}
}
