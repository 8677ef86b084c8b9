package simulation

import (
	"context"

	"github.com/errand/errand/internal/store"
)

// Counts are the numbers that the processes of a test share. They are in the simulated store even when the calls are
// real, so their table is in no migration.
type Counts struct {
	DB      *store.DB
	Project string
}

// The counts of each tool that a test can read.
const (
	Requests = "requests"
	Applied  = "applied"
	Faulted  = "faults"
	Missed   = "missed"
)

// Tally is what the provider of one tool has seen.
type Tally struct {
	// Requests includes those that met a fault, and not those that were Missed on the tape.
	Requests int `json:"requests"`
	// Applied counts the writes that took effect.
	Applied int `json:"applied"`
	Faults  int `json:"faults"`
	Missed  int `json:"missed"`
}

// Counter reads and raises counts in one transaction. After an error it does nothing.
type Counter struct {
	tx      *store.Tx
	project string
	err     error
}

// Update runs fn alone among all processes.
func (c Counts) Update(ctx context.Context, fn func(*Counter)) error {
	return c.DB.Write(ctx, nil, func(tx *store.Tx) error {
		counter := &Counter{tx: tx, project: c.Project}
		counter.err = tx.Exec(`CREATE TABLE IF NOT EXISTS simulation_counts (project TEXT NOT NULL, kind TEXT NOT NULL,
			name TEXT NOT NULL, n INTEGER NOT NULL, PRIMARY KEY (project, kind, name)) WITHOUT ROWID`)
		fn(counter)
		return counter.err
	})
}

// Get returns a count, which begins at 0.
func (c *Counter) Get(kind, name string) (n int) {
	if c.err == nil {
		_, c.err = c.tx.Get([]any{&n}, `SELECT n FROM simulation_counts WHERE project = ? AND kind = ? AND name = ?`,
			c.project, kind, name)
	}
	return n
}

// Add raises a count by one, and returns it.
func (c *Counter) Add(kind, name string) int {
	if c.err == nil {
		c.err = c.tx.Exec(`INSERT INTO simulation_counts VALUES (?, ?, ?, 1)
			ON CONFLICT (project, kind, name) DO UPDATE SET n = n + 1`, c.project, kind, name)
	}
	return c.Get(kind, name)
}

// Tallies returns those of the tools that have had a request, by id.
func (c Counts) Tallies(ctx context.Context) (map[string]Tally, error) {
	all := map[string]Tally{}
	return all, c.Update(ctx, func(counter *Counter) {
		if counter.err == nil {
			counter.err = counter.tx.Each(func(r store.Row) error {
				var id string
				err := r.Scan(&id)
				all[id] = Tally{}
				return err
			}, `SELECT name FROM simulation_counts WHERE project = ? AND kind IN (?, ?)`, c.Project, Requests, Missed)
		}
		for id := range all {
			all[id] = Tally{counter.Get(Requests, id), counter.Get(Applied, id), counter.Get(Faulted, id),
				counter.Get(Missed, id)}
		}
	})
}
