// Package released checks today's product against facts recorded from the latest release.
// It looks from outside, so the same tests run on the release itself. See docs/development.md.
package released

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/door/cli"
	"github.com/errand/errand/internal/door/server"
)

var record = flag.Bool("record", false, "write this version's facts to testdata; only for a release")

// TestMain lets the test binary stand in for both commands.
func TestMain(m *testing.M) {
	switch os.Args[0] {
	case "errand":
		os.Exit(cli.Main())
	case "errand-server":
		os.Exit(server.Main())
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// facts are what is true of this version, as "subject: statement".
type facts map[string]bool

func (f facts) add(subject, format string, args ...any) {
	f[subject+": "+fmt.Sprintf(format, args...)] = true
}

// include checks that every fact of the release is still true. There may be new ones.
func (f facts) include(t *testing.T, name string) {
	t.Helper()
	file := filepath.Join("testdata", name+".txt")
	if *record {
		check(t, os.WriteFile(file, []byte(f.String()), 0o644))
	}
	released := readFacts(t, file)
	for _, fact := range released {
		if f[fact] {
			continue
		}
		subject, _, _ := strings.Cut(fact, ": ")
		var instead []string
		for now := range f {
			if strings.HasPrefix(now, subject+": ") && !slices.Contains(released, now) {
				instead = append(instead, now)
			}
		}
		if slices.ContainsFunc(instead, func(now string) bool { return requiresLess(now, fact) }) {
			continue
		}
		slices.Sort(instead)
		t.Errorf("no longer true:\n\t%s\nnew since the release:\n\t%s", fact, strings.Join(instead, "\n\t"))
	}
}

// requiresLess reports whether an input requires only fields that it required before, which breaks no caller.
func requiresLess(now, before string) bool {
	input, fields, isInput := strings.Cut(strings.TrimSuffix(now, "]"), ": input requires [")
	earlier, same := strings.CutPrefix(strings.TrimSuffix(before, "]"), input+": input requires [")
	return isInput && same && !slices.ContainsFunc(strings.Fields(fields), func(name string) bool {
		return !slices.Contains(strings.Fields(earlier), name)
	})
}

// String puts each subject on a line, with its statements indented below it.
func (f facts) String() string {
	var text strings.Builder
	last := ""
	for _, fact := range slices.Sorted(maps.Keys(f)) {
		subject, statement, _ := strings.Cut(fact, ": ")
		if subject != last {
			text.WriteString(subject + "\n")
		}
		text.WriteString("\t" + statement + "\n")
		last = subject
	}
	return text.String()
}

func readFacts(t *testing.T, file string) (all []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	check(t, err)
	subject := ""
	for line := range strings.Lines(string(text)) {
		if statement, ok := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "\t"); ok {
			all = append(all, subject+": "+statement)
		} else {
			subject = statement
		}
	}
	if len(all) == 0 {
		t.Fatalf("%s holds no facts", file)
	}
	return all
}

// decodeAll reads a sequence of JSON values.
func decodeAll(t *testing.T, text []byte) (values []any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for decoder.More() {
		var v any
		if err := decoder.Decode(&v); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		values = append(values, v)
	}
	return values
}

// walk visits each leaf of a JSON value. With indexed false, an array's items share one path.
func walk(path string, v any, indexed bool, visit func(path string, leaf any)) {
	object, _ := v.(map[string]any)
	array, _ := v.([]any)
	for name, member := range object {
		walk(path+"."+name, member, indexed, visit)
	}
	for i, item := range array {
		if indexed {
			walk(fmt.Sprintf("%s[%d]", path, i), item, indexed, visit)
		} else {
			walk(path+"[]", item, indexed, visit)
		}
	}
	if len(object)+len(array) == 0 {
		visit(path, v)
	}
}

// addShape adds the path and type of each field, and the value of those that programs branch on.
func (f facts) addShape(t *testing.T, subject string, text []byte) {
	t.Helper()
	words := []string{"category", "outcome", "state", "status", "decision", "action", "role", "type", "retryable"}
	for _, v := range decodeAll(t, text) {
		walk("", v, false, func(path string, leaf any) {
			if slices.Contains(words, path[strings.LastIndex(path, ".")+1:]) {
				f.add(subject, "%s = %v", path, leaf)
				return
			}
			switch leaf.(type) {
			case string:
				f.add(subject, "%s string", path)
			case json.Number:
				f.add(subject, "%s number", path)
			case bool:
				f.add(subject, "%s boolean", path)
			case nil:
				f.add(subject, "%s null", path)
			default:
				f.add(subject, "%s empty %v", path, leaf)
			}
		})
	}
}
