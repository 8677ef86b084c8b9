package throttle

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/errand/errand/internal/store"
)

// Status is what holds calls back at one endpoint, or at one tool there. Its
// JSON is what `limits` prints.
type Status struct {
	Subject
	Tool        string     `json:"tool,omitempty"`
	PausedUntil store.Time `json:"paused_until,omitzero"`
	// Rate is the learned pace, in requests a second.
	Rate   float64  `json:"paced_per_second,omitempty"`
	Stated []Stated `json:"rate_limits,omitempty"`
	// Breaker is "closed", "open", or "half_open" when the next call will probe.
	Breaker   string     `json:"breaker"`
	Faults    int        `json:"faults"`
	OpenUntil store.Time `json:"open_until,omitzero"`

	projects []string
}

// Concerns reports whether a project's calls have met this limit. One that an earlier release stored may concern any.
func (s *Status) Concerns(project string) bool {
	return len(s.projects) == 0 || slices.Contains(s.projects, project)
}

// Stated is the use of a stated limit.
type Stated struct {
	Requests int   `json:"requests"`
	PerMS    int64 `json:"per_ms"`
	Used     int   `json:"used"`
}

// List returns everything that is known, by integration.
func List(tx *store.Tx) ([]*Status, error) {
	now, all := tx.Clock(), []*Status{}
	err := tx.Each(func(row store.Row) error {
		var text string
		err := row.Scan(&text)
		all = append(all, parse(text, now).statuses(now)...)
		return err
	}, `SELECT state FROM limits ORDER BY integration, id`)
	return all, err
}

func (s *state) statuses(now time.Time) (all []*Status) {
	byScope := map[string]*Status{}
	of := func(scope string) *Status {
		if byScope[scope] == nil {
			byScope[scope] = &Status{Subject: s.Subject, Tool: scope, Breaker: "closed", Faults: s.Breaker.Faults,
				projects: s.Projects}
		}
		return byScope[scope]
	}
	if s.Breaker.Faults > 0 {
		of("")
	}
	for scope, p := range s.Paces {
		if status := of(scope); now.Before(p.Until) {
			status.PausedUntil = store.Time(p.Until.UnixMilli())
		} else if p.Learned {
			status.Rate = math.Round(p.rate(now)*100) / 100
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Windows)) {
		w := s.Windows[key]
		stated := Stated{Requests: w.Requests, PerMS: w.Per.Milliseconds()}
		for _, t := range w.Turns {
			if now.Before(t.Last.Add(w.span())) {
				stated.Used += t.N
			}
		}
		of(w.Scope).Stated = append(of(w.Scope).Stated, stated)
	}
	for _, scope := range slices.Sorted(maps.Keys(byScope)) {
		status := byScope[scope]
		if now.Before(s.Breaker.OpenUntil) {
			status.Breaker, status.OpenUntil = "open", store.Time(s.Breaker.OpenUntil.UnixMilli())
		} else if s.Breaker.tripped() {
			status.Breaker = "half_open"
		}
		all = append(all, status)
	}
	return all
}

// Reset forgets what is known of an integration, or of all for "", and counts the endpoints.
func Reset(tx *store.Tx, integration string) (int64, error) {
	// A row that has run out says nothing, and may only be waiting to be cleared away.
	return tx.Count(`DELETE FROM limits WHERE (integration = ? OR ? = '') AND expires_at > ?`,
		integration, integration, tx.Clock().UnixMilli())
}
