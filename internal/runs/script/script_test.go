package script

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/interp"
)

var start = time.Date(2026, 3, 2, 9, 14, 7, 0, time.UTC)

// echo answers each call with its arguments, the newest first, and a second later. The tool "bad" fails.
type echo struct {
	open, all []Call
	most      int
	now       time.Time
}

func (h *echo) Start(c Call) error {
	h.open, h.all = append(h.open, c), append(h.all, c)
	h.most = max(h.most, len(h.open))
	return nil
}

func (h *echo) Next(timer time.Time) (Event, error) {
	if len(h.open) == 0 {
		h.now = timer
		return Event{At: timer}, nil
	}
	c := h.open[len(h.open)-1]
	h.open, h.now = h.open[:len(h.open)-1], h.now.Add(time.Second)
	e := Event{N: c.N, At: h.now, Data: c.Args, Unsent: c.Tool == "unsent"}
	switch c.Tool {
	case "bad":
		e.Failure = &fault.Error{Message: "refused", Category: fault.ProviderRejected, StatusCode: 422, Data: c.Args}
	case "applied":
		e.Failure = &fault.Error{Message: "its filter failed", Category: fault.Validation, Outcome: fault.Succeeded}
	case "held":
		return e, At(c, *fault.New(fault.ApprovalRequired, "held"))
	}
	return e, nil
}

func play(t *testing.T, p Program) (*interp.Outcome, *echo) {
	t.Helper()
	host := &echo{now: start}
	p.Start, p.Input = start, json.RawMessage(`{"id":12345678901234567890,"name":"tea"}`)
	outcome, err := Run(t.Context(), p, host)
	if err != nil {
		t.Fatalf("%s: %v", p.Code, err)
	}
	return outcome, host
}

func TestWhatAScriptReturns(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{``, `null`},
		{"#!/usr/bin/env errand script\nreturn input.name // the end", `"tea"`},
		{`const log = [], call = 1; return log`, `[]`},
		{`return [input.id, String(input.id), await call("a", {id: input.id, n: [-9007199254740993n, 1.5, 1e300]})]`,
			`[12345678901234567890,"12345678901234567890",{"id":12345678901234567890,"n":[-9007199254740993,1.5,1e+300]}]`},
		{`await call("a"); return JSON.stringify({p: Promise.resolve()})`, `"{\"p\":{}}"`},
		{`return Promise.race([call("a", {n: 1}), call("a", {n: 2})])`, `{"n":2}`},
		{`try { await call("bad", {a: 1}) } catch (e) { return [e instanceof Error, e.message, e.category, e.data] }`,
			`[true,"refused","provider_rejected",{"a":1}]`},
		{`const t = Date.now(); await call("a"); await new Promise(r => setTimeout(r, 500));
			return [new Date(), Date.now() - t, performance.now(), new Date(2026, 6, 1), new Date().getHours(),
				new (new Date().constructor)().getTime() - t, Date() === String(new Date())]`,
			`["2026-03-02T09:14:08.500Z",1500,1500,"2026-07-01T00:00:00.000Z",9,1500,true]`},
		{`const seen = []; setTimeout(() => seen.push("b"), 25); clearTimeout(setTimeout(() => seen.push("x")));
			const i = setInterval(n => seen.push(n), 10, "a"); await new Promise(r => setTimeout(r, 35)); clearInterval(i);
			return seen`, `["a","a","b","a"]`},
		{`return [btoa("é:1"), atob("YTpi"), new TextDecoder().decode(new TextEncoder().encode("日本"))]`,
			`["6Tox","a:b","日本"]`},
		{`const a = {d: new Date(0), m: new Map([[1, [2]]])}; a.a = a; const b = structuredClone(a);
			return [b !== a, b.a === b, b.d, b.m.get(1), b.m.get(1) !== a.m.get(1)]`,
			`[true,true,"1970-01-01T00:00:00.000Z",[2],true]`},
		{`const u = new URL("../x?page=2&q=a%20b#top", "https://Example.com:443/a/b/c"), was = u.href;
			u.searchParams.set("page", 3); return [was, u.searchParams.get("q"), u, u.origin, URL.canParse("x")]`,
			`["https://example.com/a/x?page=2&q=a%20b#top","a b","https://example.com/a/x?page=3&q=a+b#top",` +
				`"https://example.com",false]`},
		{`return ["fetch", "require", "process", "std", "os", "send", "parseURL", "WeakRef", "scriptArgs"]
			.filter(name => name in globalThis)`, `[]`},
	} {
		if outcome, _ := play(t, Program{Code: c[0]}); string(outcome.Outputs) != c[1] || outcome.Failure != nil {
			t.Errorf("%s\ngot  %s %v\nwant %s", c[0], outcome.Outputs, outcome.Failure, c[1])
		}
	}
}

func TestChanceFollowsTheSeed(t *testing.T) {
	t.Parallel()
	draw := func(seed string) string {
		outcome, _ := play(t, Program{Seed: seed, Code: `return [Math.random(), Math.random(), crypto.randomUUID()]`})
		return string(outcome.Outputs)
	}
	if a, b, other := draw("run_1"), draw("run_1"), draw("run_2"); a != b || a[:8] == other[:8] {
		t.Errorf("got %s, %s and %s", a, b, other)
	}
}

func TestAScriptThatAwaitsNoneOfItsCallsMakesNone(t *testing.T) {
	t.Parallel()
	for code, hint := range map[string]string{
		`async function main() { await call("a"); null.x }; main()`: "return await main()",
		`(async () => { return await call("a") })()`:                "return await main()",
		`[1, 2].forEach(async (n) => { await call("a", {n}) })`:     "return await main()",
		"```js\nreturn call('a')\n```":                              "no Markdown fence",
	} {
		outcome, host := play(t, Program{Code: code})
		if e := outcome.Failure; e == nil || !strings.Contains(e.Hint, hint) || len(host.all) > 0 {
			t.Errorf("%s made %d calls, and gave %+v", code, len(host.all), e)
		}
	}
}

func TestCallsThatAreNotAwaitedAreStillMadeTenAtOnce(t *testing.T) {
	t.Parallel()
	outcome, host := play(t, Program{Code: `Array.from({length: 25}).forEach((_, i) => call(i ? "a" : "bad"));
		return 1`})
	got := fmt.Sprint(len(host.all), host.most, outcome.FailedSteps, outcome.Warnings)
	if !strings.HasPrefix(got, "25 10 [bad#1 (line 1)] [the script returned before all its calls") {
		t.Error(got)
	}
}

func TestAFailureSaysWhereAndWhy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		code, want string
		line       int
	}{
		{"let a;\nlet b = ;", "SyntaxError", 3},
		{"const r = await call('a');\nreturn r.items.length", "TypeError: cannot read property 'length' of undefined", 3},
		{"const f = () =>\n call('bad');\nawait f()", "refused", 3},
		{"try { await call('applied') } catch { await call('a') }", "its filter failed", 2},
		{"await call('a', {}, {key: 'k'})", "the options of call are", 2},
		{"await call('a', {id: call('b')})", `"id" is a promise; await it`, 2},
		{"await call('a\\n')", "not the id of a tool", 2},
		{"throw {why: 1}", `{"why":1}`, 0},
		{"setTimeout(() => { throw new Error('late') }); await new Promise(() => {})", "Error: late", 2},
		{"await new Promise(() => {})", "nothing will settle", 0},
		{"const a = {}; a.a = a; return a", "circular", 0},
		{"await fetch('/')", "no module, file, network or environment", 2},
		{"import fs from 'fs'", "no module, file, network or environment", 2},
		{"await import('os')", "no module, file, network or environment", 0},

		{"for (;;) await call('a')", "limit of 1,000 calls", 2},
		{"for (;;) await new Promise(r => setTimeout(r))", "limit of 10,000 timers", 0},
		{"for (;;) await new Promise(r => setTimeout(r, 1e6))", "limit of an hour", 0},
		{"const f = () => f() + 1; f()", "limit of its stack", 2},
		{"JSON.parse('['.repeat(1e6))", "limit of its stack", -1},
		{"new Uint8Array(4e8)", "limit of 64 MiB", -1},
		{"const all = []; for (;;) all.push('x'.repeat(1e4) + all.length)", "limit of 64 MiB", -1},
		{"globalThis.all = null; for (;;) all = {all, a: [1, 2, 3, 4, 5, 6, 7, 8]}", "limit of 64 MiB", -1},
		{"return 'x'.repeat(17 << 20)", "limit of", 0},
	} {
		// On a busy machine, 10,000 turns can take longer than a script may compute.
		outcome, _ := play(t, Program{Code: "log('so far', {n: 1});\n" + c.code, computing: time.Hour})
		e := outcome.Failure
		if e == nil || !strings.Contains(e.Message+e.Hint, c.want) || c.line >= 0 && e.Line != c.line {
			t.Errorf("%s: got %#v", c.code, e)
		} else if !strings.Contains(e.Message, "SyntaxError") && fmt.Sprint(e.Log) != `[so far {"n":1}]` {
			t.Errorf("%s: the log is %q", c.code, e.Log)
		}
	}
}

func TestComputingEndsAtItsLimit(t *testing.T) {
	t.Parallel()
	for _, code := range []string{
		`for (;;) try { for (;;); } catch {}`,
		`for (;;) await null`,
		`for (;;) log("x".repeat(100))`,
		`/^(a+)+$/.test("a".repeat(50) + "b")`,
		`Array.prototype.indexOf.call({length: 2 ** 53 - 1}, 1)`,
		`for (;;) { await call("a"); for (let i = 0; i < 1e6; i++); }`,
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			outcome, _ := play(t, Program{Code: code, computing: time.Second})
			e := outcome.Failure
			if e == nil || !strings.Contains(e.Message, "limit of 1 s of its own computing") || len(e.Log) > 100 {
				t.Errorf("got %+v", e)
			}
		})
	}
}

func TestNoCatchSeesAHostsError(t *testing.T) {
	t.Parallel()
	host := &echo{}
	_, err := Run(t.Context(), Program{Code: "log(1)\ntry { await call('held') } finally { await call('a') }"}, host)
	e := fault.From(err, fault.Internal)
	if got := fmt.Sprint(e.Category, e.Line, e.Log, len(host.all)); got != "approval_required2 [1] 1" {
		t.Error(got)
	}
}

func TestAnInterruptEndsALoop(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(100*time.Millisecond, cancel)
	if _, err := Run(ctx, Program{Code: "for (;;);"}, &echo{}); fault.From(err, "").Category != fault.Cancelled {
		t.Errorf("got %v", err)
	}
}

func TestADryRunGoesOnUntilAResultIsUsed(t *testing.T) {
	t.Parallel()
	outcome, host := play(t, Program{Code: "await call('unsent'); const all = await Promise.all([call('unsent')]);\n" +
		"try { await call('a', {id: all[0].id}) } catch { await call('a') }"})
	if outcome.Needs != "unsent#2 (line 1)" || len(host.all) != 2 {
		t.Errorf("got %+v after %d calls", outcome, len(host.all))
	}
}
