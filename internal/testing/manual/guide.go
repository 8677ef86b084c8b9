package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Guides is the folder of the pages that are followed from top to bottom.
const Guides = "docs/guides/"

// IsGuide reports whether the page is one of those.
func (p Page) IsGuide() bool { return strings.HasPrefix(p.Name, Guides) }

// Step is one thing that a guide asks of its reader: to write a file, or to type some lines.
type Step struct {
	At string

	// File gets Text, which with Merge is JSON members to add to what it has.
	File, Text string
	Merge      bool

	Lines []Line
	// Exit is the last line's exit code.
	Exit int
	// Shown is what the page says that the lines print, if it says.
	Shown string
}

// Steps reads a guide by the conventions in docs/examples.md.
func (p Page) Steps() (steps []Step, err error) {
	skipped := regexp.MustCompile(`<!-- not run: .+ -->$`)
	file := regexp.MustCompile("(?i)^.*\\b(save|add)\\b.*`([^` ]*\\.[^` ]+)`:$")
	afterShell := false
	for _, b := range p.Blocks {
		m, typed := file.FindStringSubmatch(b.Lead), false
		switch {
		case skipped.MatchString(b.Lead):
		case m != nil && (strings.EqualFold(m[1], "save") || b.Language == "json"):
			steps = append(steps, Step{At: b.At, File: m[2], Text: b.Text, Merge: strings.EqualFold(m[1], "add")})
		case b.Language == "sh":
			lines, err := Lines(b.Text)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", b.At, err)
			}
			steps, typed = append(steps, Step{At: b.At, Lines: lines, Exit: ExitCode(b.Lead)}), true
		case b.Language == "text" && afterShell:
			last := &steps[len(steps)-1]
			last.Shown, last.Exit = b.Text, max(last.Exit, ExitCode(b.Lead))
		default:
			return nil, fmt.Errorf("%s is not a file, commands or their output; see docs/examples.md", b.At)
		}
		afterShell = typed
	}
	return steps, nil
}

// ExitCode is the code that a comment or a sentence names, as in "exits with 4", or else 0.
func ExitCode(text string) (code int) {
	if m := regexp.MustCompile(`exits with (\d+)`).FindStringSubmatch(text); m != nil {
		code, _ = strconv.Atoi(m[1]) // they are digits
	}
	return code
}

// Shows reports whether shown is all that was printed. A … stands for any text, and white space is ignored.
func Shows(shown, printed string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(squeeze(shown)), "…", ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(squeeze(printed))
}

// PasteIDs replaces each sample id in a line, such as apr_…, with the last of its kind that was printed.
func PasteIDs(line, printed string) string {
	id := regexp.MustCompile(`\b(apr|call|batch|run|nw)_(…|\w{20,})`)
	return id.ReplaceAllStringFunc(line, func(sample string) string {
		kind, _, _ := strings.Cut(sample, "_")
		for _, m := range slices.Backward(id.FindAllStringSubmatch(printed, -1)) {
			if m[1] == kind {
				return m[0]
			}
		}
		return sample
	})
}
