package catalog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// fixture is an empty folder with a catalog on it.
type fixture struct {
	*Catalog
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	p, err := project.At(t.TempDir())
	check(t, err)
	// A name that a SQLite URI must escape.
	return fixture{Open(p, filepath.Join(t.TempDir(), "a %41#b")), t}.reopen()
}

// reopen is another process's view of the same files.
func (f fixture) reopen() fixture {
	c := Open(f.project, f.home)
	f.t.Cleanup(c.Close)
	return fixture{c, f.t}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, category fault.Category, text string) {
	t.Helper()
	e, ok := errors.AsType[*fault.Error](err)
	if !ok || e.Category != category || !strings.Contains(e.Message+" "+e.Hint, text) {
		t.Errorf("got %#v, want %s with %q", err, category, text)
	}
}

// describe makes a description of operations written "method path operationId".
func describe(version string, operations ...string) *doc.Object {
	root := doc.Of("openapi", "3.1.0", "info", doc.Of("title", "Shop API", "version", version), "servers", servers("https://api.example.com"))
	for _, op := range operations {
		words := strings.Fields(op)
		root.Ensure("paths").Ensure(words[1]).Set(words[0], doc.Of("operationId", words[2], "responses", doc.Of("201", doc.Of("description", "ok"))))
	}
	return root
}

func servers(url string) []any { return []any{doc.Of("url", url)} }

func (f fixture) get(root *doc.Object, opts ImportOptions) *Imported {
	f.t.Helper()
	opts.Source = filepath.Join(f.project.Root, "shop.json")
	check(f.t, os.WriteFile(opts.Source, doc.Marshal(root), 0o644))
	done, err := f.Import(f.t.Context(), opts)
	check(f.t, err)
	return done
}

func (f fixture) add(patterns ...string) {
	f.t.Helper()
	_, err := f.Enable(f.t.Context(), patterns, false)
	check(f.t, err)
}

func (f fixture) lookup(id string) *Entry {
	f.t.Helper()
	e, err := f.Lookup(f.t.Context(), id)
	check(f.t, err)
	return e
}

// edit changes a project file in place, as an editor does.
func (f fixture) edit(name, old, with string) {
	f.t.Helper()
	data, err := os.ReadFile(f.project.Path(name))
	check(f.t, err)
	if !strings.Contains(string(data), old) {
		f.t.Fatalf("%s does not hold %s: %s", name, old, data)
	}
	check(f.t, os.WriteFile(f.project.Path(name), []byte(strings.Replace(string(data), old, with, 1)), 0o644))
}

// many returns enough operations for tooling.json to be indexed.
func many() []string {
	var ops []string
	for n := range 150 {
		ops = append(ops, fmt.Sprintf("get /things/%d t%d", n, n))
	}
	return ops
}

func TestLookupSaysWhyNot(t *testing.T) {
	f := newFixture(t)
	f.get(describe("1", "get /a list", "post /a create", "get /b other", "get /c spare"), ImportOptions{})
	f.add("shop.list", "shop.create", "shop.other")
	done := f.get(describe("2", "get /a list", "post /z create", "get /c spare"), ImportOptions{})
	if got := fmt.Sprint(done.Moved, done.Vanished); got != "[{shop.create POST /a POST /z}] [shop.other]" {
		t.Errorf("reported %s", got)
	}
	if e := f.lookup("shop.list"); e.Tool.Integration != "shop.shop@2" || e.Tool.ID != "shop.list" || e.Mode != "production" {
		t.Errorf("got %+v", e.Tool)
	}
	for id, want := range map[string]string{
		"shop.create": "enabled as POST /a, and is now POST /z",
		"shop.other":  "has no such tool",
		"shop.spare":  "errand add shop.spare",
		"shpo.list":   `did you mean "shop.list"`,
		"":            "no tool",
	} {
		_, err := f.Lookup(t.Context(), id)
		wantFault(t, err, fault.NotFound, want)
	}
	if demo, err := f.Demo(t.Context(), "shop.spare"); err != nil || demo.Status != 201 {
		t.Errorf("demo: %+v, %v", demo, err)
	}
	f.add("shop.create")
	f.lookup("shop.create")
}

func TestHandEditsShowAtOnce(t *testing.T) {
	for name, ops := range map[string][]string{"small": many()[:3], "indexed": many()} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.get(describe("1", ops...), ImportOptions{})
			f.add("*")
			if first := f.lookup("shop.t1"); first != f.lookup("shop.t1") {
				t.Error("nothing changed, but the entry is new")
			}
			f.edit(project.ManifestFile, "api.example", "two.example")
			f.edit("integrations/shop/shop/1/openapi.json", `"operationId": "t1",`, `"operationId": "t1", "summary": "Mine",`)
			f.edit(project.ToolingFile, `"mode"`, `"defaults": {"jitter": 0}, "mode"`)
			if e := f.lookup("shop.t1"); e.Integration.Production != "https://two.example.com" || e.Tool.Summary != "Mine" || !e.Defaults.Has("jitter") {
				t.Errorf("got %+v", e)
			}

			// The same size and the same time: only the bytes differ.
			path := f.project.Path(project.ToolingFile)
			info, err := os.Stat(path)
			check(t, err)
			f.edit(project.ToolingFile, `"shop.t1"`, `"shop.u1"`)
			check(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
			_, err = f.reopen().Lookup(t.Context(), "shop.t1")
			wantFault(t, err, fault.NotFound, "not enabled")

			f.edit(project.ToolingFile, `"tools": {`, `"tools": {"shop.t1": false,`)
			_, err = f.Lookup(t.Context(), "shop.t1")
			wantFault(t, err, fault.Config, "tools.shop.t1 must be an object")
			f.lookup("shop.t2")
			f.edit(project.ToolingFile, `false`, `{`)
			_, err = f.Lookup(t.Context(), "shop.t2")
			wantFault(t, err, fault.Config, "tooling.json:")
			f.edit(project.ToolingFile, `{,`, `{},`)
			f.lookup("shop.t1") // written by hand, so unpinned
		})
	}
}

func TestOperationsOwnServer(t *testing.T) {
	root := describe("1", "post /upload upload")
	root.Obj("paths").Obj("/upload").Set("servers", servers("https://uploads.example.com"))
	for _, c := range []struct{ base, mode, sandbox, want string }{
		{"", "production", "", "https://uploads.example.com"},
		{"http://127.0.0.1:1", "production", "", "http://127.0.0.1:1"},
		{"https://api.example.com", "production", "", "https://api.example.com"},
		{"", "sandbox", "https://test.example.com", "https://test.example.com"},
		{"", "sandbox", "", ""},
	} {
		f := newFixture(t)
		f.get(root, ImportOptions{BaseURL: c.base, SandboxURL: c.sandbox})
		f.add("*")
		f.edit(project.ToolingFile, "production", c.mode)
		if got, err := f.lookup("shop.upload").Endpoint(); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestPlacement(t *testing.T) {
	key := func(name string) any { return doc.Of("type", "apiKey", "in", "header", "name", name) }
	root := describe("1", "get /a a", "get /b b", "get /admin admin")
	root.Set("components", doc.Of("securitySchemes", doc.Of("key", key("Api-Key"), "app", key("X-App"), "admin", key("X-Admin"))))
	root.Set("security", []any{doc.Of("key", []any{}, "app", []any{})})
	root.Obj("paths").Obj("/admin").Obj("get").Set("security", []any{doc.Of("admin", []any{})})
	f := newFixture(t)
	f.get(root, ImportOptions{})
	f.add("*")
	if a := f.lookup("shop.a").Placement(); a.Name != "Api-Key" || a.Also[0].Env[0] != "SHOP_X_APP" {
		t.Errorf("the default: %+v", a)
	}
	f.edit(project.ManifestFile, `"name": "Api-Key"`, `"name": "Api-Key", "env": "MINE"`)
	if a := f.lookup("shop.admin").Placement(); a.Name != "X-Admin" || a.Env[0] != "MINE" {
		t.Errorf("the operation's own: %+v", a)
	}
	f.edit(project.ManifestFile, "Api-Key", "X-Gateway")
	if a := f.lookup("shop.admin").Placement(); a.Name != "X-Gateway" {
		t.Errorf("the user's: %+v", a)
	}
}
