package openapi

import (
	"fmt"
)

// warnings keeps each message once, and only so many.
type warnings struct {
	seen        map[string]bool
	kept        []string
	lastWarning string
}

func (w *warnings) warn(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if w.seen[message] {
		return
	}
	if w.seen == nil {
		w.seen = map[string]bool{}
	}
	w.seen[message], w.lastWarning = true, message
	if len(w.kept) < maxWarnings {
		w.kept = append(w.kept, message)
	}
}

func (w *warnings) report() []string {
	if more := len(w.seen) - len(w.kept); more > 0 {
		return append(w.kept, fmt.Sprintf("and %d more warnings", more))
	}
	return w.kept
}
