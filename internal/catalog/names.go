package catalog

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
)

const maxName = 40

func isWordChar(r rune) bool { return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' }

// snake joins the runs of ASCII letters and digits in s, in lower case.
func snake(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !isWordChar(r) }), "_")
}

// Name returns an integration's name as the project has it, for the way that a user wrote it.
func Name(given string) string { return snake(given) }

// CheckName normalises an integration's name, which also names a folder and
// starts an environment variable.
func CheckName(given string) (string, error) {
	name := snake(given)
	odd := strings.ContainsFunc(strings.ToLower(given), func(r rune) bool {
		return !isWordChar(r) && !strings.ContainsRune("_- .", r)
	})
	switch {
	case odd || name == "" || name[0] < 'a' || len(name) > maxName:
		return "", fault.Hinted(fault.New(fault.Validation, "%q cannot name an integration", given),
			"give --name up to %d ASCII letters, digits and underscores, starting with a letter", maxName)
	case name == "errand" || name == "swytchcode":
		return "", fault.Hinted(fault.New(fault.Validation, "%q cannot name an integration: %s_TOKEN is the service "+
			"token, and would be sent to it", name, strings.ToUpper(name)),
			"choose another with --name")
	}
	return name, nil
}

// deriveName takes the first run of telling words in a description's title, or
// else in its file's name.
func deriveName(title, location string) (string, error) {
	noise := strings.Fields("a an and api apis beta definition description doc docs documentation for http oas of " +
		"official openapi preview public reference rest restful s spec specification swagger the version web")
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	file, _, _ := strings.Cut(path.Base(location), "?")
	for _, text := range []string{title, strings.TrimSuffix(file, path.Ext(file))} {
		var words []string
		for word := range strings.FieldsFuncSeq(strings.ToLower(text), separates) {
			version := strings.Trim(strings.TrimPrefix(word, "v"), "0123456789") == ""
			if word = importer.Snake(word); !version && word != "" && !slices.Contains(noise, word) && len(words) < 3 {
				words = append(words, word)
			} else if len(words) > 0 {
				break
			}
		}
		if name, err := CheckName(strings.Join(words, "_")); err == nil {
			return name, nil
		}
	}
	return "", fault.Hinted(fault.New(fault.Validation, "the description's title gives no name for the integration"),
		"choose one with --name")
}

// folderVersion makes a description's version fit to name a folder on any system.
func folderVersion(version string) string {
	parts := strings.FieldsFunc(version, func(r rune) bool {
		return r > unicode.MaxASCII || !isWordChar(unicode.ToLower(r)) && !strings.ContainsRune("._-+", r)
	})
	version = strings.Join(parts, "_")
	if version = strings.Trim(version[:min(len(version), 64)], "._-"); version == "" {
		return "0"
	}
	return version
}

// assignIDs gives each tool its full id. Where several want one id, it stays
// with the route that had it before, or else goes to the first; the others get a
// suffix that depends only on their own route. It returns, by route, the ids
// that could not be worked out again without knowing that history.
func assignIDs(name string, tools []*tool.Tool, before map[string]string) map[string]string {
	ids := make([]string, len(tools))
	taken, wanted := map[string]bool{}, map[string]int{}
	claim := func(n int, id string) {
		if ids[n] == "" && !taken[id] {
			ids[n], taken[id] = id, true
		}
	}
	for n, t := range tools {
		t.ID = name + "." + t.ID
		wanted[t.ID]++
		if id, ok := before[route(t.Method, t.Path)]; ok && (id == t.ID || slices.Contains(suffixed(t), id)) {
			claim(n, id)
		}
	}
	for n, t := range tools {
		claim(n, t.ID)
	}
	contested := map[string]string{}
	for n, t := range tools {
		if ids[n] == "" {
			for _, id := range suffixed(t) {
				claim(n, id)
			}
		}
		for again := 2; ids[n] == ""; again++ { // the same route twice
			claim(n, fmt.Sprintf("%s_%d", t.ID, again))
		}
		if ids[n] != t.ID || wanted[t.ID] > 1 {
			contested[route(t.Method, t.Path)] = ids[n]
		}
		t.ID = ids[n]
	}
	return contested
}

// suffixed returns the ids for a tool that cannot have its own, best first.
func suffixed(t *tool.Tool) []string {
	r := route(t.Method, t.Path)
	hashed := fmt.Sprintf("%s_%.3x", t.ID, sha256.Sum256([]byte(r)))
	// An id that was made from the route would only say it twice.
	if words := snake(r); t.OperationID != "" && len(words) <= maxName {
		return []string{t.ID + "_" + words, hashed}
	}
	return []string{hashed}
}
