package editor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/text/doc"
)

// inJSON adds the server to the object under a key. The text may have comments
// and trailing commas, as VS Code allows.
func inJSON(key string, args []any) adder {
	return func(name, command string, text []byte) ([]byte, error) {
		entry := doc.Of("type", "stdio", "command", command, "args", args)
		if len(bytes.TrimSpace(text)) == 0 {
			text = []byte("{}\n")
		} else if len(bytes.TrimSpace(strict(text))) == 0 {
			text = append(text, inLinesOf(text, "\n{}\n")...)
		}
		bare := strict(text)
		root, err := doc.ParseObject(name, bare)
		switch {
		case err != nil:
			return nil, err
		case !root.Has(key):
			return insert(text, bare, bytes.IndexByte(bare, '{'), 1, key, doc.Of(serverName, entry)), nil
		case root.Obj(key) == nil:
			return nil, fmt.Errorf("%s: %s must be an object, not %s", name, key, doc.Describe(root.Get(key)))
		case root.Obj(key).Has(serverName):
			return nil, nil
		}
		return insert(text, bare, startOf(bare, key), 2, serverName, entry), nil
	}
}

// strict blanks out comments and trailing commas, and moves nothing.
func strict(text []byte) []byte {
	const quoted = `"(?:[^"\\]|\\.)*"`
	text = regexp.MustCompile(quoted+`|//[^\r\n]*|(?s:/\*.*?\*/)`).ReplaceAllFunc(text, func(found []byte) []byte {
		blank := bytes.Clone(found)
		for i, c := range found {
			if found[0] != '"' && c != '\n' {
				blank[i] = ' '
			}
		}
		return blank
	})
	return regexp.MustCompile(quoted+`|,\s*[}\]]`).ReplaceAllFunc(text, func(found []byte) []byte {
		if found[0] == '"' {
			return found
		}
		return append([]byte{' '}, found[1:]...)
	})
}

// startOf returns where the value of a first-level key begins, in valid JSON that has it.
func startOf(text []byte, key string) int {
	members := json.NewDecoder(bytes.NewReader(text))
	_, _ = members.Token() // the opening brace
	for members.More() {
		var value json.RawMessage
		if name, _ := members.Token(); members.Decode(&value) == nil && name == key {
			return int(members.InputOffset()) - len(value)
		}
	}
	return 0
}

// insert makes a member the first of the object that opens at an offset, at a
// depth. Going first, it needs no comma after someone else's line.
func insert(text, bare []byte, brace, depth int, key string, value *doc.Object) []byte {
	unit := "  "
	if first := regexp.MustCompile(`(?m)^[ \t]+"`).Find(text); first != nil {
		unit = string(first[:len(first)-1])
	}
	var added strings.Builder
	for l := range strings.Lines(fmt.Sprintf("%q: %s", key, bytes.TrimSpace(doc.Indent(value, 3-depth)))) {
		words := strings.TrimLeft(l, " ")
		added.WriteString(strings.Repeat(unit, depth+(len(l)-len(words))/2) + words)
	}
	rest := bare[brace+1:]
	end := ","
	if gap, _, _ := bytes.Cut(rest, []byte("}")); len(bytes.TrimSpace(gap)) == 0 {
		if end = ""; !bytes.Contains(gap, []byte("\n")) {
			end = "\n" + strings.Repeat(unit, depth-1)
		}
	}
	return slices.Concat(text[:brace+1], inLinesOf(text, "\n"+added.String()+end), text[brace+1:])
}
