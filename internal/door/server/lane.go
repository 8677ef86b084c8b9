package server

import (
	"net/http"
	"sync"
	"time"

	"github.com/errand/errand/internal/fault"
)

// lane bounds the requests of one kind, so that no kind can starve another:
// calls that wait for approval must not keep the approver out.
//
// Within it, a token gets a share of the places that other tokens leave, and a tenant
// a share of those that other tenants leave to its token. So some are always left for a newcomer.
type lane struct {
	limit int

	mu              sync.Mutex
	busy            int
	tokens, tenants tally
	closed          bool
}

// tally counts places by who has them.
type tally map[string]int

func (t *tally) add(name string, n int) {
	if *t == nil {
		*t = tally{}
	}
	if (*t)[name] += n; (*t)[name] == 0 {
		delete(*t, name)
	}
}

// room returns how many more places are fair for one who has some: three quarters of those that others leave.
func room(held, free int) int { return min(max(3*(held+free)/4, 1)-held, free) }

// enter takes a place for a token, or says why not. Those who have no token count as one.
func (l *lane) enter(token string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch held := l.tokens[token]; {
	case l.closed:
		return noPlace(fault.Network, "the server is shutting down")
	case l.busy >= l.limit:
		return noPlace(fault.RateLimit, "the server is at its limit of %d such requests at once", l.limit)
	case room(held, l.limit-l.busy) <= 0:
		return noPlace(fault.RateLimit, "this token has %d such requests in flight, "+
			"which is its share of the server's limit of %d", held, l.limit)
	}
	l.busy++
	l.tokens.add(token, 1)
	return nil
}

func (l *lane) leave(token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy--
	l.tokens.add(token, -1)
}

// countFor makes a place that a token has entered count for a tenant too, until leave is called.
func (l *lane) countFor(token, tenant string) (leave func(), err error) {
	if tenant == "" {
		return func() {}, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	held, forToken := l.tenants[tenant], room(l.tokens[token]-1, l.limit-l.busy+1)
	if held > 0 && room(held, forToken) <= 0 {
		return nil, noPlace(fault.RateLimit, "this tenant has %d such requests in flight, "+
			"which is its share of the server's limit of %d", held, l.limit)
	}
	l.tenants.add(tenant, 1)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.tenants.add(tenant, -1)
	}, nil
}

// take is enter and countFor.
func (l *lane) take(token, tenant string) (leave func(), err error) {
	if err := l.enter(token); err != nil {
		return nil, err
	}
	leaveTenant, err := l.countFor(token, tenant)
	if err != nil {
		l.leave(token)
		return nil, err
	}
	return func() {
		leaveTenant()
		l.leave(token)
	}, nil
}

func noPlace(category fault.Category, format string, args ...any) error {
	e := fault.New(category, format, args...)
	e.Retryable = true
	return fault.Hinted(e, "try again")
}

// turnAway answers a request that got no place.
func turnAway(w http.ResponseWriter, e *fault.Error) {
	w.Header().Set("Retry-After", "1")
	reply(w, http.StatusServiceUnavailable, e)
}

func (l *lane) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.busy
}

// close lets no more in, and returns how many are.
func (l *lane) close() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	return l.busy
}

// await reports whether the lane emptied in time.
func (l *lane) await(limit time.Duration) bool {
	for late := time.Now().Add(limit); l.count() > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(late) {
			return false
		}
	}
	return true
}
