package editor

import (
	"testing"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer/mcp"
)

// FuzzRead checks that any file is refused as a bad one, or that errand can take the place of its first server and
// leave the others.
func FuzzRead(f *testing.F) {
	f.Add(`{/* a */"servers":{"a":{"command":"x y","env":{"KEY":"${input:k}"}}, // b`+"\n"+
		`"b":{"url":"https://u:p@a.test/mcp?k=1","headers":{"A":"Bearer ${env:T:-d}"}},},}`, false)
	f.Add("[mcp_servers.a]\ncommand = 'x'\nargs = [\n'--token', 1]\n# b\n[mcp_servers.b]\nurl = 'http://a.test'\n",
		true)
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string, isTOML bool) {
		name := map[bool]string{false: "mcp.json", true: "config.toml"}[isTOML]
		refused := func(err error) bool {
			if err != nil && fault.From(err, fault.Internal).Category == fault.Internal {
				t.Fatal(err)
			}
			return err != nil
		}
		file, err := Read(saved(t, root, name, text))
		if refused(err) || len(file.Servers) == 0 {
			return
		}
		for _, s := range file.Servers {
			_, err := mcp.Split(s.Given, func(string) string { return "a-value" })
			refused(err)
		}
		replaced, err := file.Replaced(root, "errand", []string{file.Servers[0].Name})
		if refused(err) {
			return
		}
		after, err := Read(saved(t, root, name, string(replaced)))
		if err != nil || len(after.Servers) != len(file.Servers)-1 {
			t.Fatalf("it became %s: %v", replaced, err)
		}
	})
}
