package events

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/internal/store"
)

const secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func taken() (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// withEvents runs a test on fake time, with n events in an outbox and one in another project's.
func withEvents(t *testing.T, n int, test func(*testing.T, Outbox, *Receiver)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := Outbox{store.New(t.TempDir()), "ours"}
		defer o.DB.Close()
		must(0, o.DB.Append(t.Context(), func(tx *store.Tx) error {
			for range n {
				must(0, Add(tx, Event{Type: CallUnknown, Project: "ours"}))
			}
			return Add(tx, Event{Type: CallUnknown, Project: "theirs"})
		}))
		test(t, o, must(NewReceiver(must(url.Parse("https://receiver.invalid/hidden")), secret)))
	})
}

func TestAnEventIsTriedForThreeDaysAndThenKept(t *testing.T) {
	withEvents(t, 1, func(t *testing.T, o Outbox, to *Receiver) {
		var times []time.Duration
		began, ids := time.Now(), map[string]bool{}
		down := transport(func(r *http.Request) (*http.Response, error) {
			times, ids[r.Header.Get("Webhook-Id")] = append(times, time.Since(began)), true
			return nil, errors.New("dial " + r.URL.String())
		})
		for range 200 {
			must(o.Send(t.Context(), to, down))
			time.Sleep(min(time.Since(began)+time.Second, time.Hour))
		}
		if len(times) != maxAttempts || len(ids) != 1 || times[3] != 7*time.Second || times[84]/time.Hour != 73 {
			t.Errorf("%d ids were tried at %v", len(ids), times)
		}
		if b := must(o.Backlog(t.Context())); b.GivenUp != 1 || b.Waiting != 1 || b.Error != "it could not be reached" {
			t.Errorf("got %+v", b)
		}
		must(0, o.RetryAllNow(t.Context()))
		up := transport(func(*http.Request) (*http.Response, error) { return taken() })
		if r := must(o.Send(t.Context(), to, up)); r != (Report{Sent: 1}) {
			t.Errorf("got %+v", r)
		}
	})
}

func TestSendersShareABacklog(t *testing.T) {
	withEvents(t, 200, func(t *testing.T, o Outbox, to *Receiver) {
		var seen sync.Map
		slow := transport(func(r *http.Request) (*http.Response, error) {
			if _, twice := seen.LoadOrStore(r.Header.Get("Webhook-Id"), true); twice {
				t.Error("an event was sent twice")
			}
			time.Sleep(10 * time.Second)
			return taken()
		})
		sent := make(chan int)
		for range 3 {
			go func() { sent <- must(o.Send(t.Context(), to, slow)).Sent }()
		}
		if n := <-sent + <-sent + <-sent; n != 200 {
			t.Errorf("%d were sent", n)
		}
	})
}

func TestAnEventOutlivesTheProcessThatTookIt(t *testing.T) {
	withEvents(t, 1, func(t *testing.T, o Outbox, _ *Receiver) {
		must(o.take(t.Context(), store.Now()))
		if must(o.DueWithin(t.Context(), time.Second)) || !must(o.DueWithin(t.Context(), lease)) {
			t.Error("it is not due when its lease ends")
		}
		time.Sleep(keptFor + time.Second)
		must(0, o.DB.Write(t.Context(), nil, func(tx *store.Tx) error { return Prune(tx, 10) }))
		if must(o.Backlog(t.Context())).Waiting != 0 {
			t.Error("it is kept for ever")
		}
	})
}

func TestSecrets(t *testing.T) {
	t.Parallel()
	for _, bad := range []string{"hunter2", "whsec_", "whsec_c2hvcnQ=", secret + " no!"} {
		if _, err := NewReceiver(&url.URL{}, bad); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", bad, err)
		}
	}
	two := must(NewReceiver(&url.URL{}, secret+" "+strings.Repeat("AAAA", 8))).sign("text")
	if one := must(NewReceiver(&url.URL{}, secret)).sign("text"); !strings.HasPrefix(two, one+" v1,") {
		t.Errorf("%q does not add a signature to %q", two, one)
	}
}
