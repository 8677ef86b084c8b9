package doc

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxDepth is the deepest nesting that is read.
const MaxDepth = 200

// Text returns data as UTF-8 without a byte order mark.
func Text(data []byte) ([]byte, error) {
	if len(data) > 0 && data[0] < utf8.RuneSelf { // no mark begins so, and the transformer would make a copy
		return data, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// ReadAll reads r, refusing more than limit bytes. name is for the message.
func ReadAll(name string, r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, tooLarge(name, limit)
	}
	return data, nil
}

// ReadFile reads a file, refusing one of more than limit bytes.
func ReadFile(name string, limit int64) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge(name, limit)
	}
	return ReadAll(name, f, limit)
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
}

// Parse reads a document that someone else wrote, as JSON or YAML. Of two equal
// keys the later wins, since published descriptions have them and the user
// cannot mend those.
func Parse(name string, data []byte) (any, error) {
	text, err := Text(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	// YAML parsers refuse some valid JSON, so JSON is never left to them.
	ext := strings.ToLower(path.Ext(name))
	start := bytes.TrimLeft(text, " \t\r\n")
	if len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return parseYAML(name, text)
	}
	v, err := parseJSON(name, text, true)
	if err != nil && (ext == ".yaml" || ext == ".yml") { // flow style
		return parseYAML(name, text)
	}
	return v, err
}

// syntaxError places a message at a byte offset of text.
func syntaxError(name string, text []byte, offset int, message string) error {
	return fmt.Errorf("%s: %s", position(name, text, offset), message)
}

// position writes a byte offset as name:line:column.
func position(name string, text []byte, offset int) string {
	before := text[:min(offset, len(text))]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fmt.Sprintf("%s:%d:%d", name, line, column)
}

// encodingError names the cause when a parse failed because text is not UTF-8.
func encodingError(name string, text []byte) error {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return syntaxError(name, text, i,
				"this is not UTF-8 text; save it as UTF-8, or as UTF-16 with a byte order mark")
		}
		i += size
	}
	return nil
}

// Pointer follows a JSON pointer (RFC 6901) such as /paths/~1pets/get.
func Pointer(v any, pointer string) (any, bool) {
	if pointer == "" {
		return v, true
	}
	rest, ok := strings.CutPrefix(pointer, "/")
	if !ok {
		return nil, false
	}
	for step := range strings.SplitSeq(rest, "/") {
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		switch node := v.(type) {
		case *Object:
			if v, ok = node.Lookup(step); !ok {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(node) {
				return nil, false
			}
			v = node[i]
		default:
			return nil, false
		}
	}
	return v, true
}
