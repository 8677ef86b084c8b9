package batch

import (
	"context"
	"io"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
)

// checkPlaces reads a resumed batch once before anything is sent, and refuses it if one of the
// writes that it made has moved. One line at a time, a move looks like a second, identical line.
func (r *run) checkPlaces(ctx context.Context, made []journal.Write) error {
	file, ok := r.Lines.(io.ReadSeeker)
	if !ok || len(made) == 0 {
		return nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil //nolint:nilerr // a pipe can be read only once
	}
	if err = r.findMoved(ctx, made); err == nil {
		_, err = file.Seek(start, io.SeekStart)
	}
	return err
}

func (r *run) findMoved(ctx context.Context, made []journal.Write) error {
	unmet := map[string]journal.Identity{}
	// fresh has an entry for each digest of those writes: the first line that would send it anew, or 0.
	fresh := map[string]int{}
	for _, w := range made {
		unmet[w.ID], fresh[w.Same], fresh[w.Wire] = w.Identity, 0, 0
	}
	delete(fresh, "")
	for text, err := range Lines(r.Lines) {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		asked, bad := text.Call()
		if bad != nil {
			continue
		}
		w, err := r.backend.Place(ctx, r.caller, r.request(text.Number, asked))
		if err != nil {
			return err
		}
		if before, known := unmet[w.ID]; known && !before.Is(w.Identity) {
			return replaced(text.Number, w.ID)
		}
		delete(unmet, w.ID)
		for _, digest := range []string{w.Same, w.Wire} {
			if first, wasMade := fresh[digest]; wasMade && first == 0 && w.ID == "" {
				fresh[digest] = text.Number
			}
		}
	}
	line, moved := 0, ""
	for id, w := range unmet {
		if n := max(fresh[w.Same], fresh[w.Wire]); n > 0 && (line == 0 || n < line) {
			line, moved = n, id
		}
	}
	if line > 0 {
		return misplaced("line %d is a write that was made from another line before (%s)", line, moved)
	}
	return nil
}

// replaced is the error for a line from which another call was made.
func replaced(line int, id string) *fault.Error {
	return misplaced("line %d is not the call that was made from it before (%s)", line, id)
}

func misplaced(format string, line int, id string) *fault.Error {
	return fault.Hinted(fault.New(fault.Validation, format, line, id),
		"put each line back where it was: leave a blank line for one that you drop, and add new ones at the end")
}
