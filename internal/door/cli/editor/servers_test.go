package editor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func saved(t *testing.T, root, name, text string) string {
	t.Helper()
	path := filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReplacedKeepsAllButTheNamedServers(t *testing.T) {
	for _, c := range []struct{ file, before, after string }{
		{".mcp.json", "\ufeff{\r\n\t\"mcpServers\": {\r\n\t\t\"a\": {\"command\": \"x\"},\r\n" +
			"\t\t\"b\": {\"url\": \"u\"}\r\n\t}\r\n}\r\n",
			"{\r\n\t\"mcpServers\": {\r\n\t\t\"errand\": {\r\n\t\t\t\"type\": \"stdio\",\r\n" +
				"\t\t\t\"command\": \"errand\",\r\n" +
				"\t\t\t\"args\": [\"mcp\", \"serve\"]\r\n\t\t}\r\n\t}\r\n}\r\n"},
		{".vscode/mcp.json", `{ // mine
  "servers": {
    "a": {"command": "x"},
    "errand": {"command": "errand"},
    "kept": {"type": "sse"}, /* soon */ "b": {"url": "u",},
  },
}`, `{ // mine
  "servers": {
    "errand": {"command": "errand"},
    "kept": {"type": "sse"},
  },
}`},
		{".codex/config.toml", `model = "m"

[mcp_servers.a]
command = "x"
args = [
  ["nested"]
]
[mcp_servers.a.env]
K = "v"

# Keep this one.
[mcp_servers.kept]
url = "u"

[mcp_servers."b"]
url = "u"
`, `model = "m"

# Keep this one.
[mcp_servers.kept]
url = "u"

` + fmt.Sprintf(codexTable, `"errand"`, `"mcp", "serve"`)},
	} {
		root := t.TempDir()
		f, err := Read(saved(t, root, c.file, c.before))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := f.Replaced(root, "errand", []string{"a", "b"}); err != nil || string(got) != c.after {
			t.Errorf("%s: %v\ngot  %q\nwant %q", c.file, err, got, c.after)
		}
	}
}

func TestAFileOutsideTheProjectNamesIt(t *testing.T) {
	f, err := Read(saved(t, t.TempDir(), "claude_desktop_config.json", `{"mcpServers":{"a":{"command":"x"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := f.Replaced("/the/project", "errand", []string{"a"}); err != nil ||
		!strings.Contains(string(got), `"--project", "/the/project"`) {
		t.Errorf("%s, %v", got, err)
	}
}

func TestReadingServers(t *testing.T) {
	root := t.TempDir()
	f, err := Read(saved(t, root, "mcp.json", `{"mcpServers":{
		"line": {"command": "npx -y x", "env": {"PORT": 80}, "disabledTools": ["drop"]},
		"web": {"serverUrl": "u", "bearer_token_env_var": "T"},
		"off": {"command": "x", "disabled": true}, "old": {"type": "sse", "url": "u"}, "odd": 7,
		"guard": {"command": "/usr/bin/errand"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range f.Servers {
		got = append(got, fmt.Sprint(s.Name, len(s.Command), s.Env, s.Headers, s.Offers("drop"), s.Unfit != ""))
	}
	if want := "line3 map[PORT:80] map[] false false|web0 map[] map[Authorization:Bearer ${T}] true false|" +
		"off1 map[] map[] true true|old0 map[] map[] true true|" +
		"odd0 map[] map[] true true"; strings.Join(got, "|") != want {
		t.Errorf("got %s", strings.Join(got, "|"))
	}
	if Lists(saved(t, root, "api.json", `{"openapi":"3.1.0","servers":[]}`)) ||
		Lists(saved(t, root, "api.yaml", "a: 1")) ||
		!Lists(saved(t, root, ".mcp.json", `{"mcpServers":`)) {
		t.Error("a description is taken for an editor's file, or a broken one of those is not")
	}
}

func TestAFilesPlace(t *testing.T) {
	top := t.TempDir()
	t.Setenv("HOME", top)
	t.Setenv("USERPROFILE", top)
	for file, want := range map[string]string{
		"p/.mcp.json": ".mcp.json|", "p/.cursor/mcp.json": ".cursor/mcp.json|", "p/a/.mcp.json": "a/.mcp.json|a",
		"q/.vscode/mcp.json": "../q/.vscode/mcp.json|../q", ".cursor/mcp.json": "~/.cursor/mcp.json|",
		"app/mcp_config.json": "mcp_config.json|",
	} {
		name, folder := (&File{Path: saved(t, top, file, "")}).Place(filepath.Join(top, "p"))
		if got := name + "|" + folder; got != want {
			t.Errorf("%s: got %s, want %s", file, got, want)
		}
	}
}

func TestOnlyGeminisVariablesNeedNoBraces(t *testing.T) {
	for file, want := range map[string]string{"settings.json": "${KEY} ${B}", "mcp.json": "$KEY ${B}"} {
		f, err := Read(saved(t, t.TempDir(), file, `{"mcpServers":{"a":{"command":"x","env":{"K":"$KEY ${B}"}}}}`))
		if err != nil || f.Servers[0].Env["K"] != want {
			t.Errorf("%s: %+v, %v", file, f, err)
		}
	}
}

func TestAnEntryForErrandMustServeTheProject(t *testing.T) {
	root, other := t.TempDir(), t.TempDir()
	for fields, serves := range map[string]bool{
		`"args":["mcp","serve"]`: true, `"args":["--project","${workspaceFolder}"]`: true, `"disabled":true`: false,
		fmt.Sprintf(`"args":["--project",%q]`, root):   true,
		fmt.Sprintf(`"args":["--project",%q]`, other):  false,
		fmt.Sprintf(`"args":[%q]`, "--project="+other): false,
	} {
		f, err := Read(saved(t, root, "mcp.json", `{"mcpServers":{"errand":{"command":"errand",`+fields+`}}}`))
		if err != nil {
			t.Fatal(err)
		}
		if err := f.CheckServes(root); (err == nil) != serves {
			t.Errorf("%s: %v", fields, err)
		}
	}
}

func TestArgumentsOfTheWrongKindAreNotDropped(t *testing.T) {
	for fields, unfit := range map[string]bool{`"args":"--safe"`: true, `"env":["A=b"]`: true, `"args":[]`: false} {
		f, err := Read(saved(t, t.TempDir(), "mcp.json", `{"mcpServers":{"a":{"command":"x",`+fields+`}}}`))
		if err != nil || strings.Contains(f.Servers[0].Unfit, "must be a list") != unfit {
			t.Errorf("%s: %+v, %v", fields, f, err)
		}
	}
}
