//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/fakeapi"
)

// crowd is callers that share only a database, which is far enough away for their transactions to overlap.
type crowd struct {
	*testing.T
	callers []*errand.Runtime
	shop    *fakeapi.Provider
}

// atOnce has every caller act, and counts how that ended for each: "ok", or a category.
func (c crowd) atOnce(act func(i int, rt *errand.Runtime) error) map[string]int {
	c.Helper()
	var all sync.WaitGroup
	failures := make([]error, len(c.callers))
	for i, rt := range c.callers {
		all.Go(func() { failures[i] = act(i, rt) })
	}
	all.Wait()
	ends := map[string]int{}
	for _, err := range failures {
		e, _ := errors.AsType[*errand.Error](err)
		switch {
		case err == nil:
			ends["ok"]++
		case e == nil || e.Category == "internal":
			c.Errorf("a caller saw %v", err)
		default:
			ends[string(e.Category)]++
		}
	}
	return ends
}

func (c crowd) exec(rt *errand.Runtime, tool, key, body string, values ...any) error {
	args := json.RawMessage(`{"body":` + fmt.Sprintf(body, values...) + `}`)
	result, err := rt.Exec(c.Context(), errand.Request{Tool: tool, Key: key, Args: args})
	if err == nil && len(result.Warnings) > 0 && strings.Contains(result.Warnings[0], "not fully recorded") {
		return errors.New(result.Warnings[0])
	}
	return err
}

func (c crowd) applied(mark string) (n int) {
	for _, effect := range c.shop.Effects() {
		if strings.Contains(effect, mark) {
			n++
		}
	}
	return n
}

func (c crowd) want(ends map[string]int, want, mark string, applied int) {
	c.Helper()
	if got := fmt.Sprint(ends); got != "map["+want+"]" || c.applied(mark) != applied {
		c.Errorf("got %s with %d applied, want %s with %d", got, c.applied(mark), want, applied)
	}
}

func (c crowd) failure(err error) *errand.Error {
	c.Helper()
	e, ok := errors.AsType[*errand.Error](err)
	if !ok {
		c.Fatalf("want an error of errand's, got %v", err)
	}
	return e
}

const overlapRules = `{"policies": [
	{"id": "ask", "target": ["asked.*"], "action": {"type": "REQUIRES_APPROVAL", "message": "ask"}},
	{"id": "sum", "target": ["capped.*"], "limit": {"max": 50, "sum": "body.amount", "per": "24h"},
		"action": {"type": "QUOTA_EXCEEDED"}},
	{"id": "count", "target": ["capped.*"], "limit": {"max": 1000, "per": "1h"}, "action": {"type": "QUOTA_EXCEEDED"}}]}`

const overlapFlow = `
arazzo: 1.1.0
info: {title: Flow, version: "1"}
sourceDescriptions: [{name: plain, url: plain.yaml}]
workflows:
  - workflowId: twice
    inputs: {type: object, properties: {mark: {type: string}}}
    steps:
      - {stepId: a, operationId: create, requestBody: {contentType: application/json, payload: {a: $inputs.mark}}}
      - {stepId: b, operationId: create, requestBody: {contentType: application/json, payload: {b: $inputs.mark}}}
`

func newCrowd(t *testing.T) crowd {
	key, database := strings.Repeat("k", 40), newDatabase(t, sharedPostgres(t))
	t.Setenv("ERRAND_VAULT_KEY", key)
	c := crowd{T: t, shop: &fakeapi.Provider{HonoursKeys: true, Next: func(r fakeapi.Request) fakeapi.Step {
		if strings.Contains(r.Body, "refused") {
			return fakeapi.Step{Status: 422}
		}
		return fakeapi.Step{Drop: strings.Contains(r.Body, "lost")}
	}}}
	owner, url := newUser(t, "ERRAND_DATABASE_URL="+database, "ERRAND_VAULT_KEY="+key), serve(t, c.shop.ServeHTTP)
	for name, policy := range map[string]string{
		"plain": ``, "asked": ``, "capped": ``, "meant": `, "identity": ["body.mark"]`, "alike": `, "look_alike": "ask"`,
		"keyed": `, "idempotency": {"mode": "dynamic"}`,
	} {
		check(t, owner.Define(t.Context(), name, strings.Replace(thingsDescription, "{type: object}",
			"{type: object, properties: {mark: {type: string}, amount: {type: integer}}}", 1), url))
		check(t, owner.Configure(name, `{"execution_policy": {"max_retries": 0, "circuit_breaker": false`+policy+`}}`))
	}
	owner.putFile("flow.arazzo.yaml", overlapFlow)
	owner.run("get", "flow.arazzo.yaml", "--name", "flow")
	owner.run("add", "flow.*")
	owner.putFile(".errand/integrations/policies.json", overlapRules)
	relay := newRelay(t, database, 3*time.Millisecond)
	for range 8 {
		rt, err := errand.Open(errand.Options{Project: owner.Dir, Home: owner.Home, Database: relay.URL})
		check(t, err)
		t.Cleanup(func() { _ = rt.Close() })
		c.callers = append(c.callers, rt)
	}
	return c
}

// The explorer's steps never overlap, and SQLite's transactions cannot. All but look-alikes rest on a key.
func TestOverlappingCallers(t *testing.T) {
	// Not parallel: it sets the environment.
	whole := newCrowd(t)
	// The first round also opens the connections, which spreads the callers out.
	for round := range 3 {
		for name, test := range map[string]func(crowd, string){
			"the same call": overlapSameCall, "a name": overlapName, "an identity": overlapIdentity,
			"a record by several ways": overlapRecord, "settling": overlapSettling, "look-alikes": overlapLookAlikes,
			"an approval": overlapApproval, "a run": overlapRun,
		} {
			t.Run(name, func(t *testing.T) {
				test(crowd{t, whole.callers, whole.shop}, fmt.Sprintf("%s %d.", name, round))
			})
		}
	}
	t.Run("a limit", func(t *testing.T) { overlapLimit(crowd{t, whole.callers, whole.shop}) })
}

func overlapSameCall(c crowd, mark string) {
	ends := c.atOnce(func(_ int, rt *errand.Runtime) error { return c.exec(rt, "plain.create", "", `{"lost":%q}`, mark) })
	c.want(ends, "network:1 outcome_unknown:7", mark, 1)
}

func overlapName(c crowd, mark string) {
	ends := c.atOnce(func(i int, rt *errand.Runtime) error {
		return c.exec(rt, "plain.create", mark, `{"mark":%q,"n":%d}`, mark, i)
	})
	c.want(ends, "ok:1 validation:7", mark, 1)
}

func overlapIdentity(c crowd, mark string) {
	ends := c.atOnce(func(i int, rt *errand.Runtime) error {
		return c.exec(rt, "meant.create", "", `{"mark":%q,"lost":%d}`, mark, i)
	})
	c.want(ends, "network:1 outcome_unknown:7", mark, 1)
}

// An unknown write is sent again under its key by its id, by its arguments, and in other words with its name.
func overlapRecord(c crowd, mark string) {
	c.shop.Script(fakeapi.Step{Drop: true})
	id := c.failure(c.exec(c.callers[0], "keyed.create", mark, `{"mark":%q}`, mark)).CallID
	sent := len(c.shop.Requests())
	ends := c.atOnce(func(i int, rt *errand.Runtime) error {
		if i%2 == 0 {
			return c.exec(rt, "keyed.create", mark, `{"mark":%q}`, mark)
		}
		_, err := rt.Resume(c.Context(), id, errand.Request{})
		return err
	})
	if c.want(ends, "ok:8", mark, 1); len(c.shop.Requests()) != sent+1 {
		c.Errorf("it was sent again %d times", len(c.shop.Requests())-sent)
	}
}

func overlapSettling(c crowd, mark string) {
	id := c.failure(c.exec(c.callers[0], "plain.create", "", `{"lost":%q}`, mark)).CallID
	ends := c.atOnce(func(i int, rt *errand.Runtime) error {
		_, err := rt.Resolve(c.Context(), id, []errand.Outcome{errand.Failed, errand.Succeeded}[i%2], nil)
		return err
	})
	c.want(ends, "ok:1 validation:7", mark, 1)
}

// Each caller rewords its write as soon as it is told that it is unknown, while the others' are at every stage.
func overlapLookAlikes(c crowd, mark string) {
	base := len(c.shop.Requests())
	ends := c.atOnce(func(i int, rt *errand.Runtime) error {
		const body = `{"amount":%d,"text":"%s of %s"}`
		err := c.exec(rt, "alike.create", "", body, base+i, "the lost words", mark)
		if e, _ := errors.AsType[*errand.Error](err); e == nil || e.Category != "network" {
			return fmt.Errorf("a write that plainly differs was not sent: %s", fmt.Sprint(err))
		}
		return c.exec(rt, "alike.create", "", body, base+i, "some other words", mark)
	})
	if ends["ok"] > 0 || c.applied(mark) != len(c.callers) {
		c.Errorf("got %v, with %d applied", ends, c.applied(mark))
	}
}

func overlapApproval(c crowd, mark string) {
	var asked sync.Map
	ask := func(i int, rt *errand.Runtime) error {
		err := c.exec(rt, "asked.create", fmt.Sprint(mark, i), `{"mark":%q}`, mark)
		if e, ok := errors.AsType[*errand.Error](err); ok {
			asked.Store(e.ApprovalID, true)
		}
		return err
	}
	c.want(c.atOnce(ask), "approval_required:8", mark, 0)
	var ids []string
	for id := range asked.Range {
		ids = append(ids, id.(string))
	}
	if len(ids) != 1 {
		c.Fatalf("a person was asked as %v", ids)
	}
	c.want(c.atOnce(func(_ int, rt *errand.Runtime) error {
		_, err := rt.Approve(c.Context(), ids[0], "")
		return err
	}), "ok:1 validation:7", mark, 0)
	c.want(c.atOnce(ask), "approval_required:7 ok:1", mark, 1)
}

func overlapRun(c crowd, mark string) {
	ends := c.atOnce(func(_ int, rt *errand.Runtime) error { return c.exec(rt, "flow.twice", mark, `{"mark":%q}`, mark) })
	c.want(ends, "ok:8", mark, 2)
}

// Refused writes take their shares and give them back, while others count on the same sums.
func overlapLimit(c crowd) {
	c.atOnce(func(i int, rt *errand.Runtime) (err error) {
		for n := 0; n < 12 && err == nil; n++ {
			err = c.exec(rt, "capped.create", "", `{"mark":"capped %s %d %d","amount":2}`,
				[]string{"refused", "taken"}[n%2], i, n)
			if e, ok := errors.AsType[*errand.Error](err); ok && e.Category != "internal" {
				err = nil
			}
		}
		return err
	})
	// A share that was given back last may have left room.
	for n := 0; n < 30 && c.exec(c.callers[0], "capped.create", "", `{"mark":"capped last %d","amount":2}`, n) == nil; {
		n++
	}
	if n := c.applied("capped"); n != 25 {
		c.Errorf("%d writes of 2 were applied under a limit of 50", n)
	}
}
