package crash

import (
	"context"
	"errors"
	"fmt"

	"github.com/errand/errand/internal/store"
)

// verify compares the records with what the provider saw, and checks the store.
func (a *agent) verify(ctx context.Context) error {
	calls, err := a.project.Calls(ctx)
	if err != nil {
		return err
	}
	orderOf, succeeded := map[string]order{}, map[order]int{}
	for _, c := range calls {
		o := orderAt(c.URL)
		orderOf[c.ID] = o
		if c.Outcome == "succeeded" {
			succeeded[o]++
		} else if c.Outcome != "failed" {
			return fmt.Errorf("%v is paid, but its %s is still %s", o, c.ID, c.Outcome)
		}
	}
	attempts, err := a.project.Audit(ctx)
	if err != nil {
		return err
	}
	// A row is begun before its request leaves, so one that a kill left
	// unfinished may or may not have been seen.
	begun, finished := map[order]int{}, map[order]int{}
	for _, row := range attempts {
		o, ok := orderOf[row.CallID]
		if !ok {
			return fmt.Errorf("the audit has %s, but the journal has no %s", row.ID, row.CallID)
		}
		if row.Sent {
			begun[o]++
		}
		if row.Sent && row.Finished {
			finished[o]++
		}
	}
	for _, o := range a.orders {
		requests, receipts := a.provider.holds(o)
		switch {
		case len(receipts) != 1 || succeeded[o] != 1:
			return fmt.Errorf("%v has %d payments and %d succeeded calls; want one of each", o, len(receipts), succeeded[o])
		case requests > begun[o] || requests < finished[o]:
			return fmt.Errorf("%v: the provider saw %d requests; the audit has %d sent rows, %d of them finished",
				o, requests, begun[o], finished[o])
		}
	}
	db := store.New(a.project.Home)
	return errors.Join(db.Check(ctx), db.Close())
}
