package tool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/errand/errand/internal/text/doc"
)

const maxScript = 256 << 10

// ScriptText checks a script, and returns it the same however an editor or git has saved it.
func ScriptText(data []byte) (string, error) {
	text, err := doc.Text(data)
	code := strings.ReplaceAll(string(text), "\r\n", "\n")
	switch {
	case len(code) > maxScript:
		return "", fmt.Errorf("the script is larger than the limit of %d KiB", maxScript>>10)
	case err != nil || !utf8.ValidString(code) || strings.Contains(code, "\x00"):
		return "", errors.New("the script is not UTF-8 text")
	case strings.TrimSpace(code) == "":
		return "", errors.New("the script is empty")
	}
	return code, nil
}

// ReadScript is ScriptText for a file.
func ReadScript(name string) (string, error) {
	f, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, 8*maxScript)) // more than fits, in any encoding
	if err != nil {
		return "", err
	}
	code, err := ScriptText(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return code, nil
}
