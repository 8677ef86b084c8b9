package events

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/errand/errand/internal/store"
)

const (
	batchSize = 32
	// headStart keeps a few events in order for a quick receiver, and does not queue them behind a slow one.
	headStart = 100 * time.Millisecond
	// lease is how long others leave an event to the process that took it, which may be killed.
	lease = postTimeout + batchSize*headStart + 2*time.Second

	// The pause doubles from a second to longestPause, so that the last attempt is after three days.
	maxAttempts  = 85
	longestPause = time.Hour
	never        = store.Time(1 << 62)

	keptFor = 30 * 24 * time.Hour
)

// Outbox is one project's events that have not been delivered. Any number of processes may use it at once.
type Outbox struct {
	DB      *store.DB
	Project string
}

func (o Outbox) change(ctx context.Context, fn func(*store.Tx) error) error {
	return o.DB.Write(ctx, store.Key("events", o.Project), fn)
}

// Begin notes that the project has had a receiver since a time, unless that is known. Events
// are stored with or without one, and a new receiver is not sent those from before it.
func (o Outbox) Begin(ctx context.Context, since store.Time) error {
	var known bool
	err := o.DB.Read(ctx, func(tx *store.Tx) (err error) {
		known, err = tx.Get([]any{new(string)}, `SELECT project FROM event_receivers WHERE project = ?`, o.Project)
		return err
	})
	if err != nil || known {
		return err
	}
	return o.change(ctx, func(tx *store.Tx) error {
		first, err := tx.Count(`INSERT INTO event_receivers (project) VALUES (?) ON CONFLICT DO NOTHING`, o.Project)
		if err != nil || first == 0 {
			return err
		}
		return tx.Exec(`DELETE FROM events WHERE project = ? AND happened_at < ?`, o.Project, since)
	})
}

// DueWithin reports whether an event is to be posted now, or within d.
func (o Outbox) DueWithin(ctx context.Context, d time.Duration) (due bool, err error) {
	err = o.DB.Read(ctx, func(tx *store.Tx) error {
		due, err = tx.Get([]any{new(int64)}, `SELECT seq FROM events WHERE project = ? AND due_at <= ? LIMIT 1`,
			o.Project, store.Now().Add(d))
		return err
	})
	return due, err
}

// RetryAllNow makes due every event that has failed, even one that was given up.
func (o Outbox) RetryAllNow(ctx context.Context) error {
	return o.change(ctx, func(tx *store.Tx) error {
		return tx.Exec(`UPDATE events SET due_at = 0 WHERE project = ? AND attempts > 0`, o.Project)
	})
}

// Report counts the attempts of a Send. Error is why the last one that failed did.
type Report struct {
	Sent   int    `json:"sent"`
	Failed int    `json:"failed"`
	Error  string `json:"error,omitempty"`
}

// delivery is one attempt at an event.
type delivery struct {
	seq, attempts int64
	id, body      string
	failure       error
}

// Send makes an attempt at each event that is due. It stops after a whole batch has failed, to spare a receiver
// that is down. Its error is the store's.
func (o Outbox) Send(ctx context.Context, to *Receiver, transport http.RoundTripper) (r Report, err error) {
	for began := store.Now(); ctx.Err() == nil; {
		batch, err := o.take(ctx, began)
		if err != nil || len(batch) == 0 {
			return r, err
		}
		postAll(ctx, to, transport, batch)
		sentBefore := r.Sent
		for _, d := range batch {
			if d.failure == nil {
				r.Sent++
			} else {
				r.Failed, r.Error = r.Failed+1, d.failure.Error()
			}
		}
		if err := o.record(store.Lingering(ctx), batch); err != nil || r.Sent == sentBefore {
			return r, err
		}
	}
	return r, nil
}

func (o Outbox) take(ctx context.Context, dueBy store.Time) (batch []*delivery, err error) {
	if due, err := o.DueWithin(ctx, 0); !due { // so that looking takes no lock
		return nil, err
	}
	err = o.change(ctx, func(tx *store.Tx) error {
		batch, err = store.All(tx, func(d *delivery) []any { return []any{&d.seq, &d.id, &d.body, &d.attempts} },
			`SELECT seq, id, body, attempts + 1 FROM events WHERE project = ? AND due_at <= ?
			ORDER BY due_at, seq LIMIT ?`, o.Project, dueBy, batchSize)
		for i := 0; i < len(batch) && err == nil; i++ {
			err = tx.Exec(`UPDATE events SET attempts = ?, due_at = ? WHERE seq = ?`,
				batch[i].attempts, store.Now().Add(lease), batch[i].seq)
		}
		return err
	})
	return batch, err
}

func postAll(ctx context.Context, to *Receiver, transport http.RoundTripper, batch []*delivery) {
	var posts sync.WaitGroup
	for _, d := range batch {
		ended := make(chan struct{})
		posts.Go(func() {
			defer close(ended)
			d.failure = to.post(ctx, transport, d.id, d.body)
		})
		if len(batch) < batchSize { // a backlog goes all at once
			select {
			case <-ended:
			case <-time.After(headStart):
			}
		}
	}
	posts.Wait()
}

// record names each event by its id too, since SQLite gives a removed row's seq to another.
func (o Outbox) record(ctx context.Context, batch []*delivery) error {
	return o.change(ctx, func(tx *store.Tx) (err error) {
		for _, d := range batch {
			if d.failure == nil {
				err = cmp.Or(err, tx.Exec(`DELETE FROM events WHERE seq = ? AND id = ?`, d.seq, d.id))
			} else {
				err = cmp.Or(err, tx.Exec(`UPDATE events SET due_at = ?, error = ? WHERE seq = ? AND id = ?`,
					d.next(), d.failure.Error(), d.seq, d.id))
			}
		}
		return err
	})
}

func (d *delivery) next() store.Time {
	if d.attempts >= maxAttempts {
		return never
	}
	return store.Now().Add(min(time.Second<<min(d.attempts-1, 20), longestPause))
}

// Backlog is what has happened and has not been delivered.
type Backlog struct {
	// GivenUp are among Waiting.
	Waiting, GivenUp int
	Oldest           store.Time
	// Error is why the oldest that has failed did.
	Error string
}

// Backlog counts the events.
func (o Outbox) Backlog(ctx context.Context) (b Backlog, err error) {
	err = o.DB.Read(ctx, func(tx *store.Tx) error {
		_, err := tx.Get([]any{&b.Waiting, &b.GivenUp, &b.Oldest, &b.Error}, `SELECT count(*),
			count(CASE WHEN due_at = ? THEN 1 END), coalesce(min(happened_at), 0),
			coalesce((SELECT error FROM events WHERE project = ? AND error <> '' ORDER BY seq LIMIT 1), '')
			FROM events WHERE project = ? AND (subject = '' OR happened_at <= ?)`,
			never, o.Project, o.Project, store.Now())
		return err
	})
	return b, err
}

// Prune removes up to limit events that nobody has taken for 30 days.
func Prune(tx *store.Tx, limit int) error {
	return tx.Exec(`DELETE FROM events WHERE seq IN (SELECT seq FROM events WHERE happened_at < ? LIMIT ?)`,
		store.Now().Add(-keptFor), limit)
}
