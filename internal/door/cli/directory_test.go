package cli_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestDirectoryScripts runs testdata/directory. Each script's www folder is served
// at $WWW, and stands for the directory and for the presets' addresses.
func TestDirectoryScripts(t *testing.T) {
	testdata, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "directory"),
		Setup: func(env *testscript.Env) error {
			server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(env.WorkDir, "www"))))
			env.Defer(server.Close)
			for name, value := range map[string]string{
				"ERRAND_HOME": filepath.Join(env.WorkDir, ".home"), "TESTDATA": testdata, "GORACE": "atexit_sleep_ms=0",
				"WWW": server.URL, "ERRAND_DIRECTORY_URL": server.URL + "/list.json", "ERRAND_MIRROR_URL": server.URL,
			} {
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": cmdExits, "json": cmdJSON, "replace": cmdReplace, "snapshot": cmdSnapshot,
			// twodayspass ages the copies of the directory.
			"twodayspass": func(ts *testscript.TestScript, _ bool, _ []string) {
				files, err := filepath.Glob(filepath.Join(ts.Getenv("ERRAND_HOME"), "cache", "directory-*"))
				ts.Check(err)
				for _, file := range files {
					ts.Check(os.Chtimes(file, time.Time{}, time.Now().Add(-48*time.Hour)))
				}
			},
		},
	})
}
