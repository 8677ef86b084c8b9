// Package layers_test says which package may import which.
package layers_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers runs from the top down. A package may import its own layer and those below it.
// Names leave out "internal/". "x/..." is x and all under it, and an exact name outranks that.
var layers = []string{
	"cmd/... examples/... testing/...",
	root,
	"door/...",
	"client/... model",
	"service/...",
	"batch follow paging polling runs runs/temporal",
	"engine/...",
	"api audit auth/... catalog/... fakeapi importer/... journal kept policy/... project/... request/... " +
		"engine/throttle longresult runs/arazzo runs/interp runs/runstore runs/script simulation store/retention tape tokens",
	"events store text/... fault keypair publicnet roots self wait retry",
}

// rules forbid some imports that do point down.
var rules = []struct{ imported, by, except, why string }{
	{"engine/...", "door/...", "", "a door calls the service"},
	{"runs/...", "engine/...", "", "the engine does not know what a run is"},
	{"go.temporal.io/...", "...", "runs/temporal", "only runs/temporal knows Temporal"},
	{"modernc.org/quickjs/...", "...", "runs/script", "JavaScript runs only in that package's child process"},
	{"github.com/spf13/cobra/...", "...", "door/cli door/server door/server/access testing/...", "it is for commands"},
}

// allowed is the one way round a rule: doors show the status of a limit.
const allowed = "engine/throttle"

const (
	module = "github.com/errand/errand"
	root   = "errand"
)

func matches(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		prefix, isTree := strings.CutSuffix(pattern, "...")
		return pattern == name || isTree && strings.HasPrefix(name+"/", prefix)
	})
}

// layerOf returns an index of layers, or -1.
func layerOf(name string) int {
	exact := slices.IndexFunc(layers, func(l string) bool { return slices.Contains(strings.Fields(l), name) })
	if exact >= 0 {
		return exact
	}
	return slices.IndexFunc(layers, func(l string) bool { return matches(l, name) })
}

// nameOf returns an import path as the tables have it, and whether it is this module's.
func nameOf(importPath string) (string, bool) {
	if importPath == module {
		return root, true
	}
	name, ours := strings.CutPrefix(importPath, module+"/")
	return strings.TrimPrefix(name, "internal/"), ours
}

// objection says why a package may not import a path, or is empty.
func objection(from, importPath string) string {
	to, ours := nameOf(importPath)
	if ours && layerOf(to) >= 0 && layerOf(to) < layerOf(from) {
		return fmt.Sprintf("%s imports %s, which is in a layer above it", from, to)
	}
	for _, r := range rules {
		if matches(r.imported, to) && to != allowed && matches(r.by, from) && !matches(r.except, from) {
			return fmt.Sprintf("%s imports %s, but %s", from, to, r.why)
		}
	}
	return ""
}

// sources lists the module's Go files for every system, without the tests.
func sources(t *testing.T, tree fs.FS) (files []string) {
	err := fs.WalkDir(tree, ".", func(file string, d fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return err
		}
		if d.IsDir() {
			_, err := fs.Stat(tree, file+"/go.mod")
			if err == nil || d.Name()[0] == '.' || d.Name() == "testdata" || d.Name() == "node_modules" {
				return fs.SkipDir
			}
		} else if strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
			files = append(files, file)
		}
		return nil
	})
	if err != nil || !slices.Contains(files, "errand.go") {
		t.Fatalf("the module's source was not found: %v", err)
	}
	return files
}

func TestImportsPointDown(t *testing.T) {
	const top = "../../.."
	for _, file := range sources(t, os.DirFS(top)) {
		from, _ := nameOf(path.Join(module, path.Dir(file)))
		if layerOf(from) < 0 {
			t.Errorf("%s: %s is in no layer; add it to layers in internal/testing/layers/layers_test.go", file, from)
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), path.Join(top, file), nil, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range parsed.Imports {
			if why := objection(from, strings.Trim(spec.Path.Value, "\"`")); why != "" {
				t.Errorf("%s: %s", file, why)
			}
		}
	}
}

func TestTheTablesRefuseWhatTheyMust(t *testing.T) {
	const in = module + "/internal/"
	for from, imports := range map[string][]string{
		"engine":          {in + "batch", in + "paging", in + "runs", in + "runs/runstore", in + "service"},
		"engine/throttle": {in + "engine"},
		"service":         {in + "client", in + "door/mcp", "go.temporal.io/sdk/client"},
		"door/mcp":        {module, in + "engine", in + "engine/httpcall", "github.com/spf13/cobra"},
		"store":           {in + "journal", in + "testing/rig"},
	} {
		for _, imported := range imports {
			if objection(from, imported) == "" {
				t.Errorf("%s may import %s", from, imported)
			}
		}
	}
	if layerOf("newcomer") >= 0 || layerOf("doorway") >= 0 {
		t.Error("a package that no layer names has one")
	}
}
