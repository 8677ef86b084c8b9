package suite_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/text/doc"
)

const eventVariables = `{"url_env":"TOLD_URL","secret_env":"TOLD_SECRET"}`

// listener is a transport that takes a project's events, and passes other requests on.
type listener struct {
	t    *testing.T
	next http.RoundTripper

	mu     sync.Mutex
	status int
	hangs  bool
	bodies []string
}

func (l *listener) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host != "receiver.invalid" {
		return l.next.RoundTrip(req)
	}
	l.mu.Lock()
	status, hangs := cmp.Or(l.status, http.StatusNoContent), l.hangs
	if status/100 == 2 && !hangs {
		l.bodies = append(l.bodies, string(must(io.ReadAll(req.Body))))
	}
	l.mu.Unlock()
	if hangs {
		<-req.Context().Done()
		return nil, req.Context().Err()
	}
	return &http.Response{StatusCode: status, Body: http.NoBody}, nil
}

func (l *listener) behave(status int, hangs bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status, l.hangs = status, hangs
}

// heard waits, and checks the events since it was last called: each as its type and the values of its states.
func (l *listener) heard(want ...string) (last map[string]string) {
	l.t.Helper()
	time.Sleep(3 * time.Second)
	l.mu.Lock()
	defer l.mu.Unlock()
	var got []string
	for _, body := range l.bodies {
		var e struct {
			Type string
			Data map[string]string
		}
		argument := regexp.MustCompile(`\btea\b`) // a random id may have those letters in it
		if err := json.Unmarshal([]byte(body), &e); err != nil || argument.MatchString(body) {
			l.t.Errorf("%s is not an event with no arguments: %v", body, err)
		}
		last = e.Data
		words := []string{e.Type, last["status"], last["outcome"], last["settled_by"], last["state"]}
		got = append(got, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	l.bodies = nil
	rig.Equal(l.t, strings.Join(want, "; "), strings.Join(got, "; "))
	return last
}

func listen(t *testing.T, r *rig.Rig, setting string) *listener {
	variables := "TOLD_URL=https://receiver.invalid/in\nTOLD_SECRET=whsec_" + strings.Repeat("AAAA", 8) + "\n"
	err := cmp.Or(os.WriteFile(filepath.Join(r.Project.Root, ".env"), []byte(variables), 0o600),
		r.Project.Edit(t.Context(), func(e *project.Edit) error {
			tooling, err := e.Tooling()
			tooling.Set("events", must(doc.ParseJSON("", []byte(setting))))
			return err
		}),
		os.Chtimes(r.Project.Path(project.ToolingFile), time.Now(), time.Now())) // on the test's clock
	if err != nil {
		t.Fatal(err)
	}
	l := &listener{t: t, next: r.Transport()}
	r.Runtime = r.Through(l)
	return l
}

func TestEventsOfCalls(t *testing.T) {
	t.Parallel()
	both.Run(t, "lost, and settled by a person", noRetries, func(t *testing.T, r *rig.Rig) {
		l := listen(t, r, eventVariables)
		r.Succeeds(worded("tea", 1))
		l.heard()
		id := leaveUnknown(r, worded("tea", 2))
		data := l.heard("call.unknown unknown")
		rig.Equal(t, id+" shop.orders.create", data["call_id"], data["tool"])
		r.Resolve(id, errand.Failed, "")
		rig.Equal(t, id, l.heard("call.settled failed user")["call_id"])
	})
	both.Run(t, "settled by confirm", `{"max_retries":0,`+confirming+`}`, func(t *testing.T, r *rig.Rig) {
		l := listen(t, r, eventVariables)
		r.Shop.Script(fakeapi.Step{Drop: true})
		r.Succeeds(worded("tea", 2))
		l.heard("call.unknown unknown", "call.settled succeeded confirm")
	})
	const keyed = `{"max_retries":0,"idempotency":{"mode":"dynamic"}}`
	both.Run(t, "lost twice, and settled by a resend", keyed, func(t *testing.T, r *rig.Rig) {
		l := listen(t, r, eventVariables)
		leaveUnknown(r, worded("tea", 2))
		leaveUnknown(r, worded("tea", 2))
		r.Succeeds(worded("tea", 2))
		l.heard("call.unknown unknown", "call.settled succeeded provider")
	})
	onlyLocal("the kill is a panic").Run(t, "killed, with nobody to find it", `{}`, func(t *testing.T, r *rig.Rig) {
		l := listen(t, r, eventVariables)
		func() {
			defer func() { rig.Equal(t, errKilled.Error(), recover()) }()
			s := r.Service(r.Project, dyingTransport{}) // which sends no events, as a dead process does not
			s.Exec(t.Context(), api.Caller{}, api.Request{Tool: "shop.orders.create", Args: doc.Of("item", "tea")})
		}()
		time.Sleep(15 * time.Second)
		l.heard("call.unknown unknown")
	})
}

func TestEventsOfApprovalsAndRuns(t *testing.T) {
	both.Run(t, "each answer, and an expiry", `{}`, func(t *testing.T, r *rig.Rig) {
		l := listen(t, r, eventVariables)
		writePolicies(t, r, `{"approvals":{"expires_after":"30s"},"policies":[`+over100Approved+`]}`)
		id := isHeld(r, worded("tea", 200))
		isHeld(r, worded("tea", 200))
		approveIt(t, r, id)
		data := l.heard("approval.requested pending", "approval.decided approved")
		rig.Equal(t, id+" big ann", data["approval_id"], data["policy_id"], data["decided_by"])
		rig.Equal(t, "<nil>", answerWith(t, r, approval.Deny, id))
		unanswered := isHeld(r, worded("tea", 300))
		l.heard("approval.decided denied", "approval.requested pending")
		time.Sleep(time.Minute)
		rig.Equal(t, unanswered, l.heard("approval.decided expired")["approval_id"])
	})
	runFlow(t, "each end of a run", noRetries, buy, func(t *testing.T, r *rig.Rig) {
		l := listen(t, r, eventVariables)
		r.Answer(1, 422)
		_, err := r.Exec(t.Context(), buyTea())
		rig.Equal(t, "true", err != nil)
		id := r.Succeeds(buyTea()).RunID
		rig.Equal(t, id, l.heard("run.finished failed", "run.finished succeeded")["run_id"])
		writePolicies(t, r, `{"approvals":{"expires_after":"30s"},"policies":[`+over100Approved+`]}`)
		held := r.Fails(buyTea(), "approval_required", errand.Failed)
		l.heard("approval.requested pending")
		must(r.CancelRun(t.Context(), held.RunID))
		time.Sleep(time.Minute)
		rig.Equal(t, held.RunID, l.heard("run.finished cancelled", "approval.decided expired")["run_id"])
	})
}

func TestABrokenConnectionIsToldOnce(t *testing.T) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	both.Run(t, "when its key is refused", noRetries, func(t *testing.T, r *rig.Rig) {
		r.Set("auth", `{"type":"bearer"}`)
		l, read := listen(t, r, eventVariables), aRead()
		read.Tenant = "acme"
		must(r.Connect(t.Context(), "acme", "shop", []byte("the-tea-key")))
		r.Answer(2, http.StatusUnauthorized)
		for range 2 {
			_ = r.Fails(read, "auth", errand.Failed)
		}
		data := l.heard("connection.broken")
		rig.Equal(t, "acme shop true", data["tenant"], data["provider"], data["reason"] != "")
	})
}

func TestEventsHaveNoBearingOnACall(t *testing.T) {
	t.Parallel()
	both.Run(t, "a receiver that hangs, fails and returns", noRetries, func(t *testing.T, r *rig.Rig) {
		l := listen(t, r, eventVariables)
		l.behave(0, true)
		began := time.Now()
		leaveUnknown(r, worded("tea", 2))
		rig.Equal(t, "0s", time.Since(began))
		time.Sleep(20 * time.Second)
		l.behave(http.StatusFound, false)
		l.heard()
		l.behave(0, false)
		time.Sleep(10 * time.Second)
		l.heard("call.unknown unknown")
		rig.Equal(t, "0", rowsIn(t, r, "events"))
	})
	both.Run(t, "a faulty setting", noRetries, func(t *testing.T, r *rig.Rig) {
		l := listen(t, r, `["https://receiver.invalid"]`)
		leaveUnknown(r, worded("tea", 2))
		l.heard()
	})
	both.Run(t, "a new receiver hears nothing old", noRetries, func(t *testing.T, r *rig.Rig) {
		leaveUnknown(r, worded("tea", 2))
		time.Sleep(time.Second)
		l := listen(t, r, eventVariables)
		id := leaveUnknown(r, worded("tea", 3))
		rig.Equal(t, id, l.heard("call.unknown unknown")["call_id"])
	})
	both.Run(t, "no provider is sent the secret", `{}`, func(t *testing.T, r *rig.Rig) {
		listen(t, r, eventVariables)
		r.Set("auth", `{"type":"bearer","env":["TOLD_SECRET"]}`)
		rig.Says(t, r.Fails(aRead(), "config", errand.Failed).Message, "errand's own secret")
	})
}
