package suite_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/engine/throttle"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

func throttledFor(seconds string) fakeapi.Step {
	return fakeapi.Step{Status: 429, Header: map[string]string{"Retry-After": seconds}}
}

func aRead() errand.Request { return rig.Call("orders.list", `{}`) }

// underLimits runs a test on fake time.
func underLimits(t *testing.T, policy string, test func(*testing.T, *rig.Rig)) {
	t.Helper()
	both.InMemory(t, policy, func(t *testing.T, r *rig.Rig) {
		limitsOf(t, r) // creating the store takes a lock, on which fake time would stand still
		test(t, r)
	})
}

// arrivals returns when each request came, counted from the first.
func arrivals(r *rig.Rig) (times []time.Duration) {
	requests := r.Shop.Requests()
	for _, request := range requests {
		times = append(times, request.At.Sub(requests[0].At))
	}
	return times
}

func limitsOf(t *testing.T, r *rig.Rig) (all []*throttle.Status) {
	t.Helper()
	err := r.DB.Read(t.Context(), func(tx *store.Tx) (err error) {
		all, err = throttle.List(tx)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// crowd makes calls from runtimes that share only the store, and counts the successes.
func crowd(t *testing.T, r *rig.Rig, callers, each int) (succeeded int) {
	var mu sync.Mutex
	var all sync.WaitGroup
	runtimes := []*errand.Runtime{r.Runtime, r.Another(), r.Another()}
	for i := range callers {
		all.Go(func() {
			for range each {
				if _, err := runtimes[i%len(runtimes)].Exec(t.Context(), aRead()); err == nil {
					mu.Lock()
					succeeded++
					mu.Unlock()
				}
			}
		})
	}
	all.Wait()
	return succeeded
}

func TestHealthyProviderLeavesNoLimitState(t *testing.T) {
	underLimits(t, `{}`, func(t *testing.T, r *rig.Rig) {
		start := time.Now()
		if n := crowd(t, r, 5, 4); n != 20 || time.Since(start) != 0 || len(limitsOf(t, r)) != 0 {
			t.Errorf("%d succeeded in %v, leaving %v", n, time.Since(start), limitsOf(t, r))
		}
	})
}

func TestThrottlePausesOtherCallers(t *testing.T) {
	underLimits(t, `{"max_retries":0}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(throttledFor("7"))
		_ = r.Fails(aRead(), "rate_limit", errand.Failed)
		var events []errand.Event
		req := rig.Call("orders.create", `{"body":{}}`)
		req.OnEvent = func(e errand.Event) { events = append(events, e) }
		result, err := r.Another().Exec(t.Context(), req)
		if err != nil || result.Attempts != 1 || arrivals(r)[1] != 7*time.Second {
			t.Fatalf("%+v, %v, at %v", result, err, arrivals(r))
		}
		if len(events) != 1 || events[0].Type != "wait" || events[0].Delay != 7*time.Second || r.Audit()[1].QueuedMS != 7000 {
			t.Errorf("events %+v, row %+v", events, r.Audit()[1])
		}
	})
}

func TestPausedCallersDoNotWakeTogether(t *testing.T) {
	underLimits(t, `{"max_retries":0}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(throttledFor("1"))
		_ = r.Fails(aRead(), "rate_limit", errand.Failed)
		crowd(t, r, 10, 1)
		times := arrivals(r)
		for i := 2; i < 11; i++ {
			if gap := times[i] - times[i-1]; gap < 100*time.Millisecond || gap > time.Second {
				t.Fatalf("arrivals %v", times)
			}
		}
		time.Sleep(time.Minute)
		start := time.Now()
		if crowd(t, r, 10, 1); time.Since(start) != 0 || len(limitsOf(t, r)) != 0 {
			t.Errorf("a minute later, calls took %v under %+v", time.Since(start), limitsOf(t, r))
		}
	})
}

func TestTurnAfterTheDeadlineFailsAtOnceUnsent(t *testing.T) {
	underLimits(t, `{"max_retries":0,"total_timeout_ms":5000}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(throttledFor("30"))
		_ = r.Fails(aRead(), "rate_limit", errand.Failed)
		start, write := time.Now(), rig.Call("orders.create", `{"body":{}}`)
		e := r.Fails(write, "rate_limit", errand.Failed)
		if time.Since(start) != 0 || !e.Retryable || e.RetryAfterMS != 30_000 || e.Attempts != 0 {
			t.Errorf("after %v: %+v", time.Since(start), e)
		}
		r.Saw(1, 0)
		time.Sleep(30 * time.Second)
		r.Succeeds(write)
	})
}

func TestLongPauseIsCutToAMinuteAndOneCallProbes(t *testing.T) {
	for _, asked := range []string{"3600", "99999999999999999999"} {
		underLimits(t, `{"total_timeout_ms":100000}`, func(t *testing.T, r *rig.Rig) {
			r.Shop.Script(throttledFor(asked))
			_ = r.Fails(aRead(), "rate_limit", errand.Failed)
			r.Shop.Script(fakeapi.Step{Delay: 2 * time.Second})
			if n := crowd(t, r, 5, 1); n != 5 {
				t.Fatalf("%d succeeded", n)
			}
			if times := arrivals(r); times[1] != time.Minute || times[2] < 62*time.Second || times[2] > 63*time.Second {
				t.Errorf("arrivals %v", times)
			}
		})
	}
}

func TestThrottledProbeKeepsTheOthersBack(t *testing.T) {
	underLimits(t, `{}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Next = func(fakeapi.Request) fakeapi.Step { return throttledFor("3600") }
		_ = r.Fails(aRead(), "rate_limit", errand.Failed)
		crowd(t, r, 10, 1)
		r.Saw(2, 0)
	})
}

func TestLimitsAreKeptByCredentialAndScope(t *testing.T) {
	for scope, otherToolWaits := range map[string]time.Duration{"endpoint": 9 * time.Second, "tool": 0} {
		underLimits(t, fmt.Sprintf(`{"max_retries":0,"limit_scope":%q}`, scope), func(t *testing.T, r *rig.Rig) {
			as := func(tool, token string) errand.Request {
				return rig.Call(tool, `{"headers":{"Authorization":"Bearer `+token+`"}}`)
			}
			r.Shop.Script(throttledFor("9"))
			_ = r.Fails(as("orders.list", "first-token"), "rate_limit", errand.Failed)
			r.Succeeds(as("orders.list", "other-token"))
			r.Succeeds(as("orders.create", "first-token"))
			if times := arrivals(r); times[1] != 0 || times[2] != otherToolWaits {
				t.Errorf("%s: arrivals %v", scope, times)
			}
		})
	}
}

func TestResetAndCancelEndAWaitForATurn(t *testing.T) {
	underLimits(t, `{"max_retries":0}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(throttledFor("50"))
		_ = r.Fails(aRead(), "rate_limit", errand.Failed)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(1500*time.Millisecond, cancel)
		_, err := r.Exec(ctx, rig.Call("orders.create", `{"body":{}}`))
		_ = rig.Is(t, err, "cancelled", errand.Failed)
		time.AfterFunc(2500*time.Millisecond, func() {
			err := r.DB.Write(t.Context(), nil, func(tx *store.Tx) error {
				_, err := throttle.Reset(tx, "shop")
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
		if r.Succeeds(aRead()); arrivals(r)[1] > 5*time.Second {
			t.Errorf("arrivals %v", arrivals(r))
		}
	})
}

func TestStatedLimitHoldsInEveryStretch(t *testing.T) {
	underLimits(t, `{"rate_limit":{"requests":6,"per_ms":1000}}`, func(t *testing.T, r *rig.Rig) {
		r.Succeeds(aRead())
		time.Sleep(700 * time.Millisecond)
		if n := crowd(t, r, 8, 4); n != 32 {
			t.Fatalf("%d succeeded", n)
		}
		times := arrivals(r)
		for i := 6; i < len(times); i++ {
			if times[i]-times[i-6] < time.Second {
				t.Fatalf("seven within a second: %v", times)
			}
		}
		if times[5] != 700*time.Millisecond || times[32] > 6*time.Second {
			t.Errorf("no burst, or too slow: %v", times)
		}
	})
}

// Providers count in different ways; the pace must be learned under each.
func TestLearnedPace(t *testing.T) {
	for name, allows := range map[string]func(served []time.Time, now time.Time) bool{
		"fixed window": func(served []time.Time, now time.Time) bool {
			return len(served) < 20 || served[len(served)-20].Before(now.Truncate(time.Second))
		},
		"sliding window": func(served []time.Time, now time.Time) bool {
			return len(served) < 20 || now.Sub(served[len(served)-20]) >= time.Second
		},
		"token bucket": func(served []time.Time, now time.Time) bool {
			tokens, last := 20.0, now
			for _, at := range append(slices.Clone(served), now) {
				tokens, last = min(20, tokens+20*max(at.Sub(last).Seconds(), 0))-1, at
			}
			return tokens >= 0
		},
	} {
		t.Run(name, func(t *testing.T) {
			underLimits(t, `{}`, func(t *testing.T, r *rig.Rig) {
				var served []time.Time
				r.Shop.Next = func(req fakeapi.Request) fakeapi.Step {
					if !allows(served, req.At) {
						return throttledFor("1")
					}
					served = append(served, req.At)
					return fakeapi.Step{Delay: 20 * time.Millisecond}
				}
				n := crowd(t, r, 40, 5)
				if times := arrivals(r); n != 200 || len(times) > 260 || times[len(times)-1] > 14*time.Second {
					t.Errorf("%d succeeded, with %d requests over %v", n, len(times), times[len(times)-1])
				}
			})
		})
	}
}

func TestBreaker(t *testing.T) {
	underLimits(t, `{"jitter":0}`, func(t *testing.T, r *rig.Rig) {
		step := fakeapi.Step{Status: 503}
		r.Shop.Next = func(fakeapi.Request) fakeapi.Step { return step }
		crowd(t, r, 20, 10)
		sent := len(r.Shop.Requests())
		if sent < 25 || sent > 40 {
			t.Fatalf("%d requests to a dead provider", sent)
		}
		e := r.Fails(rig.Call("orders.create", `{"body":{}}`), "circuit_open", errand.Failed)
		if !e.Retryable || e.RetryAfterMS <= 0 || e.RetryAfterMS > 10_000 || limitsOf(t, r)[0].Breaker != "open" {
			t.Errorf("%+v under %+v", e, limitsOf(t, r)[0])
		}
		time.Sleep(10 * time.Second)
		crowd(t, r, 10, 1)
		r.Saw(sent+1, 0) // one probe, which failed
		step = fakeapi.Step{}
		_ = r.Fails(aRead(), "circuit_open", errand.Failed)
		time.Sleep(10 * time.Second)
		if r.Succeeds(aRead()); crowd(t, r, 10, 1) != 10 || len(limitsOf(t, r)) != 0 {
			t.Errorf("still %+v", limitsOf(t, r))
		}
	})
}

func TestBreakerStaysClosed(t *testing.T) {
	fail := func(status int) func(int) fakeapi.Step {
		return func(int) fakeapi.Step { return fakeapi.Step{Status: status} }
	}
	for name, c := range map[string]struct {
		policy          string
		calls, requests int
		step            func(n int) fakeapi.Step
	}{
		"too few calls": {`{"max_retries":9,"max_delay_ms":1}`, 4, 40, fail(503)},
		"turned off":    {`{"max_retries":0,"circuit_breaker":false}`, 40, 40, fail(503)},
		"refusals":      {`{"max_retries":0}`, 40, 40, fail(404)},
		"throttles":     {`{"max_retries":0}`, 40, 40, fail(429)},
		"not in a row":  {`{"max_retries":0}`, 60, 60, func(n int) fakeapi.Step { return fakeapi.Step{Status: min(n%20, 1) * 503} }},
	} {
		t.Run(name, func(t *testing.T) {
			underLimits(t, c.policy, func(t *testing.T, r *rig.Rig) {
				n := 0
				r.Shop.Next = func(fakeapi.Request) fakeapi.Step { n++; return c.step(n) }
				crowd(t, r, 1, c.calls)
				r.Saw(c.requests, 0)
			})
		})
	}
}

func TestBreakerDoesNotSettleAnUnknownWrite(t *testing.T) {
	underLimits(t, `{"circuit_breaker":{"failures":1},"idempotency":{"mode":"dynamic"}}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.HonoursKeys = true
		r.Shop.Script(fakeapi.Step{Status: 503, Apply: true, Body: `"down"`})
		write := rig.Call("orders.create", `{"body":{}}`)
		if e := r.Fails(write, "circuit_open", errand.Unknown); e.StatusCode != http.StatusServiceUnavailable || !strings.Contains(e.Message, "not sent again") {
			t.Errorf("%+v", e)
		}
		time.Sleep(10 * time.Second)
		r.Succeeds(write)
		r.Saw(2, 1)
	})
}

func TestAKeyThatRunsOutBeforeAResendsTurnIsNotSent(t *testing.T) {
	underLimits(t, `{"max_retries":0,"idempotency":{"mode":"dynamic","ttl_ms":30000}}`, func(t *testing.T, r *rig.Rig) {
		write := rig.Call("orders.create", `{"item":"tea"}`)
		r.Shop.Script(fakeapi.Step{Status: 500}, throttledFor("40"))
		_ = r.Fails(write, "provider_unavailable", errand.Unknown)
		_ = r.Fails(aRead(), "rate_limit", errand.Failed)
		rig.Says(t, r.Fails(write, "timeout", errand.Unknown).Message, "passed ttl_ms")
		rig.Equal(t, "2", len(r.Shop.Requests()))
	})
}
