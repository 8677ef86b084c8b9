package tool

import (
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/fault"
)

const (
	mostGlobs   = 100
	longestGlob = 200
)

// Only holds the ids or globs of the tools that a caller is limited to. An empty one is no limit.
type Only []string

// Limits reports whether there is a limit.
func (o Only) Limits() bool { return len(o) > 0 }

// Has reports whether an id is within the limit.
func (o Only) Has(id string) bool {
	return !o.Limits() || slices.ContainsFunc(o, func(glob string) bool { return Match(glob, id) })
}

// Covers reports whether every id that is within other is within o.
func (o Only) Covers(other Only) bool {
	if !other.Limits() {
		return o.Has("*")
	}
	// Read as an id, a glob's star can be matched by nothing but a star.
	return !slices.ContainsFunc(other, func(glob string) bool { return !o.Has(glob) })
}

// Check refuses what is not a list of ids and globs.
func (o Only) Check() error {
	if len(o) > mostGlobs {
		return fault.New(fault.Validation, "a token can be limited by at most %d ids or globs", mostGlobs)
	}
	odd := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(` ,?[]{}"'\`, r) }
	for _, glob := range o {
		if glob == "" || len(glob) > longestGlob || !utf8.ValidString(glob) || strings.ContainsFunc(glob, odd) {
			e := fault.New(fault.Validation, "%.*q is not a tool's id or a glob", longestGlob, glob)
			return fault.Hinted(e, "write each like github.issues.create or github.issues.*, in at most %d bytes",
				longestGlob)
		}
	}
	return nil
}

// String joins the globs with commas, which none of them has.
func (o Only) String() string { return strings.Join(o, ",") }

// Value implements driver.Valuer.
func (o Only) Value() (driver.Value, error) { return o.String(), nil }

// Scan implements sql.Scanner.
func (o *Only) Scan(stored any) error {
	text, ok := stored.(string)
	if !ok {
		return fmt.Errorf("a limit on tools is stored as %T", stored)
	}
	*o = nil
	if text != "" {
		*o = strings.Split(text, ",")
	}
	return nil
}

// Where returns a further condition on a column of ids, and its arguments. In SQLite it ignores case.
func (o Only) Where(column string) (condition string, args []any) {
	if !o.Limits() {
		return "", nil
	}
	pattern := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_", "*", "%")
	for _, glob := range o {
		args = append(args, pattern.Replace(glob))
	}
	return " AND (" + strings.Join(slices.Repeat([]string{column + " LIKE ? ESCAPE '!'"}, len(o)), " OR ") + ")", args
}
