package audit

import "github.com/errand/errand/internal/store"

// Counts sums up rows. Calls are counted once each, sent or not, by how they stand. A token
// exchange, a probe or a confirming read is a request, but nobody's call.
type Counts struct {
	Tool      string `json:"tool,omitempty"`
	Calls     int64  `json:"calls"`
	Succeeded int64  `json:"succeeded"`
	Failed    int64  `json:"failed"`
	Unknown   int64  `json:"unknown"`
	// Held were put to a person. Nothing went wrong, so they are not among the Failed.
	Held int64 `json:"held"`
	// Unsent are those of the Failed that were stopped before their first request.
	Unsent   int64 `json:"unsent"`
	Attempts int64 `json:"attempts"`
	Retries  int64 `json:"retries"`
	MeanMS   int64 `json:"mean_ms"`
	MaxMS    int64 `json:"max_ms"`

	totalMS int64
}

// Stats is the whole and its parts, the busiest tool first.
type Stats struct {
	Counts
	Tools []*Counts `json:"tools"`
}

// askedFor is true of a row of a caller's own call. A redirect's row does not say what kind of call it belongs to.
const askedFor = `(a.kind IN ('', 'page', 'unsent') OR a.kind = 'redirect' AND (a.parent_id = '' OR
	EXISTS (SELECT 1 FROM attempts p WHERE p.call_id = a.call_id AND p.kind = 'page')))`

// Summarise counts the rows that f picks.
func Summarise(tx *store.Tx, f Filter) (*Stats, error) {
	where, args := f.where()
	tools, err := store.All(tx, func(c *Counts) []any {
		return []any{&c.Tool, &c.Calls, &c.Succeeded, &c.Failed, &c.Unknown, &c.Held, &c.Unsent, &c.Attempts,
			&c.Retries, &c.totalMS, &c.MaxMS}
	}, `SELECT tool, count(DISTINCT call_id) FILTER (WHERE asked),
			count(*) FILTER (WHERE asked AND outcome = 'succeeded'),
			count(*) FILTER (WHERE asked AND outcome = 'failed' AND NOT held),
			count(*) FILTER (WHERE asked AND outcome = 'unknown'), count(*) FILTER (WHERE held),
			count(*) FILTER (WHERE kind = 'unsent' AND outcome = 'failed' AND NOT held),
			count(*) FILTER (WHERE kind <> 'unsent'),
			count(*) FILTER (WHERE attempt > 1 AND kind <> 'redirect'), sum(duration_ms), max(duration_ms)
		FROM (SELECT tool, call_id, `+outcomeOfRow+` AS outcome, attempt, kind, duration_ms, `+askedFor+` AS asked,
				kind = 'unsent' AND category = 'approval_required' AS held
			FROM attempts a WHERE `+where+`) picked
		GROUP BY tool ORDER BY count(*) DESC, tool`, args...)
	s := &Stats{Tools: tools}
	for _, c := range tools {
		c.MeanMS, s.Held, s.Unsent = c.totalMS/max(c.Attempts, 1), s.Held+c.Held, s.Unsent+c.Unsent
		s.Calls, s.Succeeded, s.Failed, s.Unknown = s.Calls+c.Calls, s.Succeeded+c.Succeeded, s.Failed+c.Failed, s.Unknown+c.Unknown
		s.Attempts, s.Retries, s.totalMS, s.MaxMS = s.Attempts+c.Attempts, s.Retries+c.Retries, s.totalMS+c.totalMS, max(s.MaxMS, c.MaxMS)
	}
	s.MeanMS = s.totalMS / max(s.Attempts, 1)
	return s, err
}
