package journal

import (
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// Write is a request, with the call or the run that was made for it if there is one.
type Write struct {
	ID string `json:"id,omitempty"`
	Identity
}

// BatchWrites returns what a batch's lines have made, less what cannot have taken effect.
func BatchWrites(tx *store.Tx, batch string, books ...Book) (writes []Write, _ error) {
	for _, book := range books {
		records, err := book.Find(tx, `id IN (SELECT id FROM batch_records WHERE batch = ?)`, batch)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			if mayHaveWritten(r) {
				writes = append(writes, Write{r.ID, r.Identity})
			}
		}
	}
	return writes, nil
}

// WriteOfLine returns a line's request, with the id of whatever was made from that line before.
func WriteOfLine(tx *store.Tx, claim *Claim, line Name, books ...Book) (Write, error) {
	if err := claim.AdoptFormer(tx); err != nil {
		return Write{}, err
	}
	w := Write{Identity: claim.Identity()}
	for _, book := range books {
		records, err := book.Named(tx, claim.scoped(line), store.Now())
		if err != nil {
			return w, err
		}
		if len(records) > 0 && mayHaveWritten(records[0]) {
			w.ID = records[0].ID
		}
	}
	return w, nil
}

func mayHaveWritten(r *Call) bool {
	return r.Outcome != fault.Failed && (r.Guarded || r.Pending || !r.Run)
}
