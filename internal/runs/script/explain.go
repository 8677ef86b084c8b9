package script

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/screen"
)

// This file words what went wrong so that whoever wrote the script can mend it.

// absent matches the errors of a script that was written for Node or a browser.
var absent = regexp.MustCompile(`^ReferenceError: '(fetch|require|process|Buffer|Intl|window|document|` +
	`XMLHttpRequest|WebSocket|Deno|Bun|module|exports|std|os)' is not defined|could not load module`)

var moduleSyntax = regexp.MustCompile(`^\s*(import|export)\b`)

func faultAt(line int, format string, args ...any) *fault.Error {
	e := fault.New(fault.Validation, "the script failed: "+format, args...)
	if line > 0 {
		e.Message = fmt.Sprintf("the script failed at line %d: ", line) + fmt.Sprintf(format, args...)
	}
	e.Line, e.Hint = line, "mend the script"
	return e
}

func pastLimit(line int, limit, hint string) *fault.Error {
	return fault.Hinted(faultAt(line, "it passed the limit of %s", limit), "%s", hint)
}

// At returns a call's error as that of its script.
func At(call Call, e fault.Error) *fault.Error {
	e.Step, e.Line = call.Step(), call.Line
	return &e
}

func (r *run) explain(t *thrown) *fault.Error {
	if failure := r.failures[t.N]; failure != nil {
		return failure
	}
	switch {
	case t.Text == outOfTime:
		return pastLimit(t.Line, fault.Seconds(r.computing)+" of its own computing", "look for a loop that never ends. "+
			"Its clock moves only while it awaits a call or a setTimeout")
	case strings.HasSuffix(t.Text, outOfMemory):
		return pastLimit(t.Line, "64 MiB of memory", "keep less: give call a jq filter, or ask for smaller pages")
	case strings.HasSuffix(t.Text, "Error: stack overflow"):
		return pastLimit(t.Line, "its stack, about 5,000 nested calls", "look for a recursion that never ends")
	}
	e := faultAt(t.Line, "%s", screen.Clip(t.Text, 1000))
	switch {
	case t.Text == notAwaited:
		e.Hint = "await each call, and each async function that makes one, as in: return await main()"
	case strings.HasPrefix(strings.TrimSpace(r.Code), "```"):
		e.Hint = "give the code alone, with no Markdown fence round it"
	case absent.MatchString(t.Text) || moduleSyntax.MatchString(r.source(t.Line)):
		e.Hint = "a script is the body of an async function, in plain JavaScript. It has input, log(…) and " +
			"await call(id, args), and no module, file, network or environment"
	}
	return e
}

// Explain returns a copy of an error, with its line's text and a log.
func (p Program) Explain(err error, log []string) *fault.Error {
	e := *fault.From(err, fault.Internal)
	e.Source, e.Log = screen.Clip(strings.TrimSpace(p.source(e.Line)), 200), log
	return &e
}

func (p Program) source(line int) string {
	if lines := strings.Split(p.Code, "\n"); line > 0 && line <= len(lines) {
		return lines[line-1]
	}
	return ""
}

// A log is for a model to read, so it is short.
const (
	maxLog     = 8 << 10
	maxLogLine = 2000
)

// log keeps the latest lines.
type log struct {
	kept          []string
	size, dropped int
}

func (l *log) add(line string) {
	line = screen.Clip(line, maxLogLine)
	l.kept, l.size = append(l.kept, line), l.size+len(line)+3
	for l.size > maxLog {
		l.kept, l.size, l.dropped = l.kept[1:], l.size-len(l.kept[0])-3, l.dropped+1
	}
}

func (l *log) lines() []string {
	if l.dropped == 0 {
		return l.kept
	}
	note := fmt.Sprintf("(%s left out)", screen.Count(l.dropped, "earlier line", "earlier lines"))
	return append([]string{note}, l.kept...)
}
