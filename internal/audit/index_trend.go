package audit

import (
	"context"
	"math/bits"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// Period sums up the requests that began in a stretch of time. A call counts where its last one did,
// or where it ended if it made none.
type Period struct {
	Start store.Time `json:"start"`
	// Calls also counts those that have no outcome yet. Unsent are those of the Failed that made no request.
	Calls     int `json:"calls"`
	Unsent    int `json:"unsent"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Unknown   int `json:"unknown"`
	// Held were put to a person, and are not among the Failed.
	Held     int `json:"held"`
	Requests int `json:"requests"`
	Retries  int `json:"retries"`
	// Timed counts the requests that were sent and ended; the percentiles are of those.
	Timed int   `json:"timed"`
	P50MS int64 `json:"p50_ms"`
	P95MS int64 `json:"p95_ms"`

	latencies histogram
}

// Trend is one integration's recent past, as a whole and in equal periods.
type Trend struct {
	Total   Period   `json:"total"`
	Periods []Period `json:"periods"`
}

// Trends sums up the time of n periods that ends now, for each integration that had a call or a request in it.
// Periods begin at round times, so it gives one more, and the first and the last are short.
// partial means that some rows have not been read yet.
func (x *Index) Trends(ctx context.Context, s Scope, length time.Duration, n int) (trends map[string]*Trend, partial bool, err error) {
	step := store.Time(length.Milliseconds())
	since := store.Now() - step*store.Time(n)
	start := since / step * step
	trends = map[string]*Trend{}
	whole, err := x.read(ctx, true, func(*store.Tx) error {
		bySource := make([]*Trend, len(x.sources))
		for m := range x.marks(func(from source) bool { return s.Has(from.project, from.tenant) }) {
			if m.at < since {
				continue
			}
			if bySource[m.source] == nil {
				name := x.sources[m.source].integration
				if trends[name] == nil {
					trends[name] = &Trend{Periods: make([]Period, n+1)}
				}
				bySource[m.source] = trends[name]
			}
			t := bySource[m.source]
			held := m.unsent && x.sources[m.source].category == string(fault.ApprovalRequired)
			t.Total.add(m, held)
			t.Periods[min(int((m.at-start)/step), n)].add(m, held)
		}
		return nil
	})
	for _, t := range trends {
		t.Total.close(start)
		for i := range t.Periods {
			t.Periods[i].close(start + store.Time(i)*step)
		}
	}
	return trends, !whole, err
}

func (p *Period) add(m *mark, held bool) {
	if !m.unsent {
		p.Requests++
	}
	if m.asked && m.state != notLast {
		p.Calls++
	}
	switch {
	case !m.asked:
	case held:
		p.Held++
	case m.state == succeeded:
		p.Succeeded++
	case m.state == failed:
		p.Failed++
		if m.unsent {
			p.Unsent++
		}
	case m.state == unknown:
		p.Unknown++
	}
	if m.retry {
		p.Retries++
	}
	if m.timed {
		p.Timed++
		p.latencies.add(m.ms)
	}
}

func (p *Period) close(start store.Time) {
	p.Start, p.P50MS, p.P95MS = start, p.latencies.nth((p.Timed+1)/2), p.latencies.nth((p.Timed*95+99)/100)
}

// histogram counts values by their five leading bits: exactly below 32, and to within 3.2% above.
type histogram [29 * 16]int32

func (h *histogram) add(v uint32) {
	shift := max(bits.Len32(v)-5, 0)
	h[shift*16+int(v>>shift)]++
}

// nth returns the nth smallest value, from 1.
func (h *histogram) nth(n int) int64 {
	for i, count := range h {
		if n -= int(count); n <= 0 {
			shift := max(i/16-1, 0)
			return int64(i-shift*16)<<shift + 1<<shift/2
		}
	}
	return 0
}
