package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"time"

	"github.com/errand/errand/e2e/rig"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/store"
)

const pageLimit = 200 * time.Millisecond

// A consolePage is the requests that a page makes after the one for the status. The last reply must hold want.
type consolePage struct {
	name, want string
	paths      []string
}

func consolePages(ctx context.Context, b *bench) (lines []line, err error) {
	dropping := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	defer dropping.Close()
	p, err := b.github(ctx, dropping.URL)
	if err != nil {
		return nil, err
	}
	oldest, err := fillConsole(ctx, p)
	if err != nil {
		return nil, err
	}
	held, err := fillInbox(ctx, p)
	if err != nil {
		return nil, err
	}
	needs := []string{"needs-you"}
	for i := range 10 {
		needs = append(needs, "calls/"+held.unknown[i]+"?card=1", "approvals/"+held.approvals[i])
	}
	pages := []consolePage{
		{"calls", `"total":800040`, []string{"choices", "calls"}},
		{"calls, the last page", oldest, []string{"calls?before=50"}},
		{"calls, a filter that only the oldest passes", oldest, []string{"calls?tenant=oldest&status=200&range=30d"}},
		{"one call", `"requests":[{`, []string{"calls/" + oldest}},
		{"needs you, with its 20 cards one after another", `"differences":`, needs},
		{"one approval", `"status":"pending"`, []string{"approvals/" + held.approvals[0]}},
		{"integrations, charting every row", `"requests":100000,`, []string{"integrations?range=30d"}},
		{"tools", `"rule-0"`, []string{"tools"}},
		{"tools, by effect", `"effect":"idempotent"`, []string{"tools?effect=idempotent"}},
		{"rules", `"status":"blocked"`, []string{"rules", "decisions"}},
	}
	started := time.Now()
	c, err := p.Console(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()

	// Until the audit has been read, pages answer from its newest part.
	var early timing
	for whole := false; !whole; time.Sleep(200 * time.Millisecond) {
		took, reply, err := loadPage(ctx, c, "calls")
		if err != nil {
			return nil, err
		}
		early, whole = append(early, took), bytes.Contains(reply, []byte(`"partial":false`))
	}
	lines = append(lines, pageLine(fmt.Sprintf("calls, in the %.1f s that it takes to read the audit at the start",
		time.Since(started).Seconds()), early))
	for _, page := range pages {
		var times timing
		for range b.runs {
			took, reply, err := loadPage(ctx, c, page.paths...)
			if err == nil && !bytes.Contains(reply, []byte(page.want)) {
				err = fmt.Errorf("%s lacks %s: %.500s", page.name, page.want, reply)
			}
			if err != nil {
				return lines, err
			}
			times = append(times, took)
		}
		lines = append(lines, pageLine(page.name, times))
	}
	lines[len(lines)-1].beside = "the process's peak so far: " + procField(fmt.Sprintf("/proc/%d/status", c.PID), "VmHWM")
	return lines, nil
}

func pageLine(name string, t timing) line {
	slowest := slices.Max(t)
	return line{"console, a million audit rows: " + name, t.String(), "",
		fmt.Sprintf("slowest %.0f ms", millis(slowest)), "≤ 200 ms", slowest <= pageLimit}
}

func loadPage(ctx context.Context, c *rig.Console, paths ...string) (took time.Duration, reply []byte, err error) {
	start := time.Now()
	for _, path := range append([]string{"status"}, paths...) {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Address+"/api/"+path, nil)
		if err != nil {
			return 0, nil, err
		}
		req.Header.Set("Authorization", "Bearer "+c.Token)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return 0, nil, err
		}
		reply, err = io.ReadAll(resp.Body)
		if resp.Body.Close(); err != nil || resp.StatusCode != http.StatusOK {
			return 0, nil, errors.Join(err, fmt.Errorf("%s: %s %.500s", path, resp.Status, reply))
		}
	}
	return time.Since(start), reply, nil
}

type inbox struct{ approvals, unknown []string }

// fillInbox makes real calls, so that their requests are kept: 20 that wait for approval and 20 that are unknown.
func fillInbox(ctx context.Context, p *rig.Project) (held inbox, _ error) {
	// Each lost write is looked for at a provider that never answers, which is not worth waiting for.
	const settings = `{"execution_policy": {"circuit_breaker": false, "auxiliary_max_retries": 0}}`
	if err := p.Configure("github", settings); err != nil {
		return held, err
	}
	for n := range 40 {
		body := fmt.Sprintf(`{"title":"Order %d is late","body":%q}`, n, []string{"ask", "send"}[n%2])
		run, _ := p.Do(ctx, "exec", "github.issues.create", "--param", "owner=octo", "--param", "repo=hello", "--body", body)
		var e fault.Error
		switch err := json.Unmarshal(run.Stderr, &e); {
		case err == nil && e.ApprovalID != "":
			held.approvals = append(held.approvals, e.ApprovalID)
		case err == nil && e.Outcome == fault.Unknown:
			held.unknown = append(held.unknown, e.CallID)
		default:
			return held, fmt.Errorf("want a call that needs a person: %v", run)
		}
	}
	return held, nil
}

// fillConsole gives the project 100 rules, 100 pending approvals, 100,000 decisions, and 29 days of
// calls to ten integrations: 800,000, of which a quarter were retried and 1,000 are unknown.
func fillConsole(ctx context.Context, p *rig.Project) (oldest string, err error) {
	rules := []string{`{"id":"ask","target":["github.issues.create"],"action":{"type":"REQUIRES_APPROVAL"},
		"when":{"field":"body.body","operator":"==","value":"ask"}}`}
	for n := range 99 {
		rules = append(rules, fmt.Sprintf(`{"id":"rule-%d","target":["github.*"],"action":{"type":"POLICY_BLOCKED"},
			"when":{"field":"body.n","operator":">","value":%[1]d}}`, n))
	}
	root, err := filepath.EvalSymlinks(p.Dir)
	if err == nil {
		err = setRules(p, rules...)
	}
	if err != nil {
		return "", err
	}
	db := store.New(p.Home)
	err = db.Write(ctx, nil, func(tx *store.Tx) (err error) {
		for n := 0; n < 100 && err == nil; n++ {
			a := &approval.Approval{Project: root, Tool: "github.issues.create",
				Request: json.RawMessage(`{"method":"POST","url":"https://example.com/","body":{"n":1}}`)}
			err = approval.Ask(tx, a, fmt.Sprint(n), time.Hour)
		}
		for n := 0; n < 99_900 && err == nil; n++ {
			err = audit.SaveDecision(tx, &audit.Decision{Project: root, Tool: "github.issues.create",
				PolicyID: "rule-0", Status: audit.Blocked})
		}
		if err == nil {
			oldest, err = fillHistory(ctx, tx, root)
		}
		return err
	})
	return oldest, errors.Join(err, db.Close())
}

func fillHistory(ctx context.Context, tx *store.Tx, root string) (oldest string, err error) {
	const calls, span = 800_000, 29 * 24 * time.Hour
	start := store.Now().Add(-span)
	for n := 0; n < calls && err == nil; n++ {
		at, name := start.Add(span/calls*time.Duration(n)), fmt.Sprint("api", n/4%10)
		a := &audit.Attempt{
			CallID: store.FirstID("call", at), N: 1, Attempt: 1, Project: root, Tenant: fmt.Sprint("tenant", n%7),
			Integration: name, Tool: fmt.Sprint(name, ".things.op", n%97),
			Method: "GET", Host: name + ".example.com", Path: "/v1/things/12345",
			Timestamp: at, Sent: true, Finished: true, Status: 503, Error: "503 Service Unavailable",
			DurationMS: int64(n % 900), WaitMS: 500,
		}
		if n == 0 {
			oldest, a.Tenant = a.CallID, "oldest"
		}
		if n%4 == 3 {
			err = audit.Save(tx, a)
			a.N, a.Attempt = 2, 2
		}
		if a.Status, a.Error, a.WaitMS, a.Outcome = 200, "", 0, fault.Succeeded; n%800 == 1 {
			a.Status, a.Outcome = 0, fault.Unknown
		}
		err = errors.Join(err, ctx.Err(), audit.Save(tx, a))
	}
	return oldest, err
}
