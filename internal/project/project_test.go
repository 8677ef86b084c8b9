package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func newProject(t *testing.T) *Project {
	t.Helper()
	p, err := At(t.TempDir())
	check(t, err)
	_, err = p.Init(t.Context(), "")
	check(t, err)
	return p
}

func wantConfig(t *testing.T, err error, text string) {
	t.Helper()
	e, ok := errors.AsType[*fault.Error](err)
	if !ok || e.Category != fault.Config || !strings.Contains(e.Message+" "+e.Hint, text) {
		t.Errorf("got %#v, want a config error with %q", err, text)
	}
}

func TestFind(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	write(t, root+"/a/.errand/tooling.json", "{}")
	write(t, root+"/a/b/.swytchcode/tooling.json", "{}")
	write(t, root+"/a/b/c/.errand/state.db", "") // a home, not a project
	check(t, os.Symlink(root+"/a", root+"/link"))
	t.Chdir(root + "/a/b/c")
	for _, c := range []struct{ flag, env, want string }{
		{"", "", "/a/b/.swytchcode"},
		{"", root + "/link", "/a/.errand"},
		{"..", root + "/a", "/a/b/.swytchcode"},
		{root + "/a/.errand", "", "/a/.errand"},
	} {
		t.Setenv("ERRAND_PROJECT", c.env)
		p, err := Find(c.flag)
		check(t, err)
		if want := filepath.FromSlash(root + c.want); p.Dir != want || p.Root != filepath.Dir(want) {
			t.Errorf("%+v: found %s", c, p.Dir)
		}
	}
	for _, dir := range []string{".", "missing/too"} {
		_, err = Find(dir)
		wantConfig(t, err, "errand get")
		if !errors.Is(err, ErrNone) {
			t.Errorf("%s: %v is not ErrNone", dir, err)
		}
	}
}

func TestIsAtEndsWhenFindWouldDiffer(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/a/.errand/tooling.json", "{}")
	write(t, root+"/b/.errand/tooling.json", "{}")
	write(t, root+"/a/inner/.errand/tooling.json", "{}")
	check(t, os.Symlink(root+"/a", root+"/current"))
	p, err := Find(root + "/current")
	check(t, err)
	if !p.IsAt(root+"/current") || p.IsAt(root+"/a/inner") {
		t.Error("it is not at its own folder alone")
	}
	check(t, os.Remove(root+"/current"))
	check(t, os.Symlink(root+"/b", root+"/current"))
	if p.IsAt(root + "/current") {
		t.Error("it is at a link that leads elsewhere now")
	}
	check(t, os.RemoveAll(p.Dir))
	if p.IsAt(root + "/a") {
		t.Error("it is there after its removal")
	}
}

func TestFileFollowsEdits(t *testing.T) {
	path, parses := filepath.Join(t.TempDir(), "f"), 0
	f := NewFile(path, func(data []byte) (*string, error) { parses++; return new(string(data)), nil })
	if _, err := f.Get(); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("missing file: %v", err)
	}
	// Edits of one size, many of them within one tick of the file system's clock.
	for n := range 200 {
		text := fmt.Sprintf("%03d", n)
		write(t, path, text)
		got, err := f.Get()
		check(t, err)
		if again, _ := f.Get(); *got != text || again != got {
			t.Fatalf("wrote %s, read %s; same pointer: %v", text, *got, again == got)
		}
	}
	old := time.Now().Add(-time.Hour)
	check(t, os.Chtimes(path, old, old))
	if _, err := f.Get(); err != nil || parses != 200 {
		t.Fatalf("a touch was parsed: %d parses, %v", parses, err)
	}
	// Another file of the same size and time, moved into place.
	write(t, path+".new", "new")
	check(t, os.Chtimes(path+".new", old, old))
	check(t, os.Rename(path+".new", path))
	if got, _ := f.Get(); *got != "new" {
		t.Errorf("read %s after a rename", *got)
	}
}

func TestEditsAtOnceLoseNothing(t *testing.T) {
	p := newProject(t)
	write(t, p.Path(ToolingFile), "\ufeff{\"z\": 1.50,\r\n\"a\": {}}")
	var wg sync.WaitGroup
	for n := range 20 {
		wg.Go(func() {
			err := p.Edit(t.Context(), func(e *Edit) error {
				o, err := e.Tooling()
				if err == nil {
					o.Obj("a").Set(fmt.Sprint(n), true)
				}
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	text := read(t, p.Path(ToolingFile))
	if !strings.HasPrefix(text, "{\n  \"z\": 1.50,\n") || strings.Count(text, "true") != 20 {
		t.Errorf("got %s", text)
	}
}

func TestFailedEditChangesNothing(t *testing.T) {
	p := newProject(t)
	before := read(t, p.Path(ToolingFile))
	err := p.Edit(t.Context(), func(e *Edit) error {
		// The last cannot be written: by then its folder is a file.
		return errors.Join(e.Put(ToolingFile, []byte("{}")), e.Put("new/file", []byte("x")), e.Put("new/file/below", []byte("x")))
	})
	wantConfig(t, err, "cannot write")
	if _, err := os.Stat(p.Path("new")); err == nil || read(t, p.Path(ToolingFile)) != before {
		t.Error("the first writes were not undone")
	}

	fresh, err := At(filepath.Join(t.TempDir(), "a", "b"))
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	err = fresh.Edit(ctx, func(e *Edit) error { cancel(); _, err := e.Tooling(); return err })
	if _, statErr := os.Stat(filepath.Dir(fresh.Root)); !errors.Is(err, context.Canceled) || statErr == nil {
		t.Errorf("interrupted: %v; left a folder: %v", err, statErr == nil)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	p := newProject(t)
	for text, want := range map[string]string{
		"{\n  \"mode\": sandbox}": "tooling.json:2:",
		`{"mode": "Sandbox"}`:     `did you mean "sandbox"`,
		`{"tools": ["a"]}`:        "tools must be an object",
	} {
		write(t, p.Path(ToolingFile), text)
		_, err := p.Tooling()
		wantConfig(t, err, want)
	}
	for entry, want := range map[string]string{
		`[]`:                                    "a.b must be an object",
		`{"version": "../../x"}`:                "must name a folder",
		`{"version": "1", "allow_http": "yes"}`: "a.b.allow_http must be true or false",
		`{"version": "1", "auth": {"type": "apikey"}}`:               `did you mean "api_key"`,
		`{"version": "1", "auth": {"tpye": "basic"}}`:                `did you mean "type"`,
		`{"version": "1", "auth": {"type": "basic", "in": "url"}}`:   "a.b.auth.in must be one of",
		`{"version": "1", "auth": {"type": "basic", "in": "query"}}`: "a.b.auth.name is needed",
	} {
		write(t, p.Path(ManifestFile), `{"a.b": `+entry+`, "Good One.v1.2@3": {"x": 1}}`)
		m, err := p.Manifest()
		check(t, err)
		_, err = m.Integration("a.b@1")
		wantConfig(t, err, want)
		if i, err := m.Integration("Good One.v1.2@3"); err != nil || i.Folder() != "integrations/Good One/v1.2/3" {
			t.Errorf("the other entry: %+v, %v", i, err)
		}
	}
}

func TestEndpoint(t *testing.T) {
	inPath := doc.Of("type", "api_key", "in", "path", "name", "token")
	endpoint := func(base, mode string, allowHTTP bool) (string, error) {
		i, err := ParseIntegration("manifest.json", "a.b", doc.Of("version", "1", "production_endpoint", base, "auth", inPath, "allow_http", allowHTTP))
		check(t, err)
		return i.Endpoint(mode)
	}
	for _, base := range []string{
		"https://api.example.com/v1", "http://127.0.0.1:1234", "http://127.0.0.1", "http://localhost:80", "http://[::1]:80",
		"https://api.example.com/bot{token}", "https://yourls.example.com",
	} {
		if got, err := endpoint(" "+base+"/", Production, false); got != base {
			t.Errorf("%s: got %q, %v", base, got, err)
		}
	}
	for base, want := range map[string]string{
		"":                                  "is empty",
		"http://localhost/":                 "placeholder",
		"https://your-domain.atlassian.net": "placeholder",
		"https://api.default.com":           "placeholder",
		"https://{region}.example.com":      "--var region=",
		"https://example.com/{token}/{v}":   "{v}",
		"https://{token}.example.com":       "{token}",
		"http://api.example.com":            "allow_http",
		"http://127.0.0.1.example.com":      "allow_http",
		"http://localhost.example.com:80":   "allow_http",
		"https://me:hunter2@example.com":    "user name or password",
		"https://me:hunter2@example.com:x":  "https://host/path",
		"https://example.com?key=hunter2":   "query",
		"https://example.com:99999":         "port",
		"ftp://example.com":                 "https://host/path",
		"example.com/v1":                    "https://host/path",
	} {
		_, err := endpoint(base, Production, false)
		wantConfig(t, err, want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%v shows the secret", err)
		}
	}
	_, err := endpoint("http://api.example.com", Production, true)
	check(t, err)
	_, err = endpoint("https://api.example.com", Sandbox, false)
	wantConfig(t, err, "--sandbox-url")
}
