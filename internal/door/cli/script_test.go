package cli_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/errand/errand/internal/door/cli"
	"github.com/errand/errand/internal/text/doc"
)

func TestMain(m *testing.M) {
	run := func() { os.Exit(cli.Main()) }
	testscript.Main(m, map[string]func(){"errand": run, "swy": run})
}

// TestScripts runs testdata/script. Each script has its own ERRAND_HOME, and the
// shared descriptions in $TESTDATA.
func TestScripts(t *testing.T) {
	testdata, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("ERRAND_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("ERRAND_KEYRING", "off")
			env.Setenv("TESTDATA", testdata)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":    cmdExits,
			"json":     cmdJSON,
			"replace":  cmdReplace,
			"snapshot": cmdSnapshot,
		},
	})
}

// exits CODE PROGRAM [ARG...] runs a program, which must end with that code.
func cmdExits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM [ARG...]")
	}
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// json FILE POINTER VALUE checks that a file, stdout or stderr is exactly one
// JSON value, with VALUE at POINTER. `! json FILE POINTER` checks that nothing is there.
func cmdJSON(ts *testscript.TestScript, neg bool, args []string) {
	if neg && len(args) != 2 || !neg && len(args) != 3 {
		ts.Fatalf("usage: json FILE POINTER VALUE, or ! json FILE POINTER")
	}
	root, err := doc.ParseJSON(args[0], []byte(ts.ReadFile(args[0])))
	ts.Check(err)
	got, found := doc.Pointer(root, args[1])
	if found == neg {
		ts.Fatalf("%s is present: %v", args[1], found)
	}
	if neg {
		return
	}
	want, err := doc.ParseJSON("VALUE", []byte(args[2]))
	ts.Check(err)
	if !bytes.Equal(doc.Canonical(got), doc.Canonical(want)) {
		ts.Fatalf("%s is %s, want %s", args[1], doc.Marshal(got), args[2])
	}
}

// replace FILE OLD NEW edits a file in place, as a user would. OLD must be in it.
func cmdReplace(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 3 {
		ts.Fatalf("usage: replace FILE OLD NEW")
	}
	text := []byte(ts.ReadFile(args[0]))
	if !bytes.Contains(text, []byte(args[1])) {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), bytes.ReplaceAll(text, []byte(args[1]), []byte(args[2])), 0o644))
}

// snapshot FILE writes the digest of each file of the project and of the home, but for the cache.
func cmdSnapshot(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 1 {
		ts.Fatalf("usage: snapshot FILE")
	}
	var digests []byte
	for _, dir := range []string{ts.MkAbs(".errand"), ts.Getenv("ERRAND_HOME")} {
		ts.Check(filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
			if d != nil && d.Name() == "cache" {
				return fs.SkipDir
			} else if d != nil && !d.IsDir() {
				digests = fmt.Appendf(digests, "%s %x\n", path, sha256.Sum256([]byte(ts.ReadFile(path))))
			}
			return nil
		}))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), digests, 0o600))
}
