package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/screen"
)

// exitCode is the one table of exit codes.
func exitCode(c fault.Category) int {
	switch c {
	case fault.Validation, fault.Config:
		return 2
	case fault.Auth:
		return 3
	case fault.PolicyDenied, fault.ApprovalRequired, fault.PolicyError:
		return 4
	case fault.NotFound:
		return 5
	case fault.Cancelled:
		return 130
	}
	return 1
}

// fail reports err, unless that has been done, and returns its exit code.
func (a *app) fail(err error) int {
	e := fault.From(err, fault.Internal)
	if !a.reported {
		_ = a.report(e) // there is nowhere left to report a failure
	}
	if a.compat {
		return swytchcodeExitCode(e.Category)
	}
	return exitCode(e.Category)
}

// report writes the command's error to standard error: as one JSON object for a
// program, or as a message and a hint for a person.
func (a *app) report(e *fault.Error) error {
	a.reported = true
	if a.json || !isTerminal(a.stderr) {
		return writeJSON(a.stderr, e)
	}
	var text strings.Builder
	for _, line := range e.Log {
		fmt.Fprintf(&text, "log: %s\n", screen.Line(line))
	}
	if len(e.Problems) > 1 && e.Category == fault.Validation && e.Step == "" { // other messages say whose faults they are
		text.WriteString("error: the arguments are not valid\n")
		for _, p := range e.Problems {
			fmt.Fprintf(&text, "  %s: %s\n", screen.Line(p.Path), screen.Line(p.Message))
		}
	} else {
		fmt.Fprintf(&text, "error: %s\n", screen.Printable(e.Message))
	}
	if e.Source != "" {
		fmt.Fprintf(&text, "line %d: %s\n", e.Line, screen.Line(e.Source))
	}
	if len(e.Data) > 0 {
		fmt.Fprintf(&text, "reply: %s\n", screen.Clip(screen.Line(string(e.Data)), 400))
	}
	if e.Earlier != nil && len(e.Earlier.Data) > 0 {
		fmt.Fprintf(&text, "earlier reply: %s\n", screen.Clip(screen.Line(string(e.Earlier.Data)), 400))
	}
	if e.CallID != "" {
		fmt.Fprintf(&text, "outcome: %s (%s)\n", e.Outcome, e.CallID)
	}
	if e.Simulated && e.CallID+e.RunID+e.ApprovalID != "" {
		text.WriteString("note: the call was simulated, and reached no provider\n")
	}
	if e.Hint != "" {
		fmt.Fprintf(&text, "hint: %s\n", screen.Printable(e.Hint))
	}
	_, err := io.WriteString(a.stderr, text.String())
	return err
}
