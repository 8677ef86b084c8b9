package editor

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

// register returns the file after Register, which a second one must leave alone.
func register(t *testing.T, name, before string) (after string, err error) {
	t.Helper()
	e, _ := Named(name)
	root := t.TempDir()
	file := filepath.Join(root, e.file)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(before), 0o600); err != nil {
		t.Fatal(err)
	}
	_, _, err = e.Register(root, "errand")
	if _, added, _ := e.Register(root, "errand"); added {
		t.Error("the server was added twice")
	}
	text, _ := os.ReadFile(file)
	return string(text), err
}

func TestOnlyInserts(t *testing.T) {
	for name, files := range map[string][]string{
		"vscode": {
			"", " \n", "{}", "{\n}\n", "// nothing yet", `{"servers":{}}`, `{"servers":{/* none } */}}`, "{\"servers\":{// none\n}}",
			`{"inputs":[{"servers":{}}],"note":"servers","servers":{"a":{"url":"http://x/*y*/,}","n":1.50}}}`,
			"// {\r\n{\r\n\t\"servers\": { // ours é\r\n\t\t\"a\": {\"args\": [\"\\\"//\",],}, /* \"errand\": {} */\r\n\t},\r\n}\r\n",
		},
		"codex": {
			"", "model = 'x' # no last newline", "[mcp_servers.a]\r\ncommand = 'a'\r\n", "[mcp_servers]\na = {command = 'a'}\n",
			"note = '''\n[mcp_servers.errand]\n'''\n# [mcp_servers.errand]\n",
		},
	} {
		for _, before := range files {
			after, err := register(t, name, before)
			var config struct {
				Servers map[string]struct{ Command string } `json:"servers" toml:"mcp_servers"`
			}
			if err == nil && name == "codex" {
				err = toml.Unmarshal([]byte(after), &config)
			} else if err == nil {
				err = json.Unmarshal(strict([]byte(after)), &config)
			}
			same := 0
			for same < len(before) && same < len(after) && before[same] == after[same] {
				same++
			}
			kept := strings.HasSuffix(after, before[same:]) || strings.TrimSpace(before) == ""
			if mixed := strings.Contains(before, "\r\n") && strings.Count(after, "\n") != strings.Count(after, "\r\n"); err != nil || !kept || mixed || config.Servers["errand"].Command != "errand" {
				t.Errorf("%q became %q: %v", before, after, err)
			}
		}
	}
}

func TestFollowsTheFilesLayout(t *testing.T) {
	const want = "{\n\t\"mcpServers\": {\n\t\t\"errand\": {\n\t\t\t\"type\": \"stdio\",\n\t\t\t\"command\": \"errand\",\n\t\t\t\"args\": [\"mcp\", \"serve\"]\n\t\t},\n\t\t\"a\": {}\n\t}\n}\n"
	for _, mark := range []string{"", "\ufeff"} {
		if got, err := register(t, "claude", mark+"{\n\t\"mcpServers\": {\n\t\t\"a\": {}\n\t}\n}\n"); got != want {
			t.Errorf("got %s, %v", got, err)
		}
	}
}

func TestLeavesAloneWhatItCannotOrNeedNotChange(t *testing.T) {
	for _, c := range [][3]string{
		{"cursor", `{"mcpServers":{"errand":{"args":["mcp","serve","--tools","direct"]}}}`, "<nil>"},
		{"cursor", "{\n  // c\n  \"mcpServers\": {\"a\" {}}\n}", "mcp.json:3:"},
		{"cursor", `{"mcpServers":[]}`, "mcpServers must be an object, not an array"},
		{"claude", `[]`, "object"},
		{"codex", "[mcp_servers.\"errand\"]\ncommand = 'mine'\n", "<nil>"},
		{"codex", "a = 1\nb = \n", "config.toml:2:"},
		{"codex", "mcp_servers = {a = {command = 'a'}}\n", "no other can be added"},
		{"codex", "[[mcp_servers]]\nname = 'a'\n", "no other can be added"},
	} {
		if after, err := register(t, c[0], c[1]); after != c[1] || !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%q became %q: %v", c[1], after, err)
		}
	}
}
