package batch

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/text/doc"
)

// Line is the answer to one line of a batch.
type Line struct {
	Number  int
	BatchID string
	Tool    string
	api.Answer
	// Preview stands in place of a result in a dry run.
	Preview *api.Preview
}

// MarshalJSON writes the result or the error, with "line", "batch_id" and "tool" added.
func (l *Line) MarshalJSON() ([]byte, error) {
	var answer any = l.Result
	if l.Err != nil {
		answer = l.Err
	} else if l.Preview != nil {
		answer = l.Preview
	}
	return LineJSON(l.Number, l.BatchID, l.Tool, answer)
}

// LineJSON writes a result or an error as a line's.
func LineJSON(number int, batchID, tool string, answer any) ([]byte, error) {
	fields, err := doc.Encode(answer)
	if err != nil {
		return nil, err
	}
	text := fmt.Appendf(nil, `{"line":%d,`, number)
	if batchID != "" { // a dry run has none
		text = fmt.Appendf(text, `"batch_id":%s,`, doc.Marshal(batchID))
	}
	text = fmt.Appendf(text, `"tool":%s,`, doc.Marshal(tool))
	return append(text, fields[1:len(fields)-1]...), nil
}

// advise says how a hint that was written for one call is followed for a line.
func (l *Line) advise() {
	comesAgain := func(a fault.Action) bool {
		return slices.Contains([]string{fault.Retry, fault.Settle, fault.Approve, fault.Again, fault.ResumeRun}, a.Do)
	}
	switch e := l.Err; {
	case e == nil:
	case fault.Offers(e, fault.Repeat):
		e.Hint += ", on its own: resuming the batch gives this result"
	case slices.ContainsFunc(e.Actions, comesAgain):
		e.Hint += ". To make this line's call again, run the batch with --resume " + l.BatchID +
			": without that, its finished lines are repeated"
		l.Err = fault.Offer(e, fault.ResumeBatch, l.BatchID)
	}
}

// Parent is the engine.Parent of a line's call.
type Parent struct {
	engine.NoParent
	BatchID string
	Line    int
}

// LineName returns the name by which the journal knows the line.
func (p Parent) LineName() journal.Name {
	return journal.Name{Kind: journal.LineName, Value: p.BatchID + ":" + strconv.Itoa(p.Line), Lasts: memory,
		Mendable: true}
}

// Name makes a claim this line's own, so that identical lines are separate calls and a resumed batch finds each again.
func (p Parent) Name(claim *journal.Claim) {
	claim.Batch, claim.Names = p.BatchID, slices.Insert(claim.Names, 0, p.LineName())
}

// Moved returns why a batch must stop, if a line's error shows that another write was made
// from it. A finished write that has moved to another line would be made again.
func Moved(line int, e *fault.Error) *fault.Error {
	if e == nil {
		return nil
	}
	if r, ok := errors.AsType[*journal.Refusal](e); ok && r.Why == journal.NameTaken && r.Name.Kind == journal.LineName {
		return replaced(line, r.Earlier.ID)
	}
	return nil
}
