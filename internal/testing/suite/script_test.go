package suite_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

// buyScript is the workflow buy.
const buyScript = `const order = await call("shop.orders.create", {item: input.item});
log("ordered", order.id);
const payment = await call("shop.payments.create", {item: "order " + order.id, amount: input.amount}, {jq: ".id"});
return {order: order.id, payment, item: (await call("shop.orders.get", {id: order.id})).item};`

func scriptOf(code string) errand.Request {
	return errand.Request{Code: code, Args: json.RawMessage(`{"item":"tea","amount":300}`)}
}

func runScript(t *testing.T, name, policy string, test func(*testing.T, *rig.Rig)) {
	t.Helper()
	both.Run(t, name, policy, func(t *testing.T, r *rig.Rig) {
		t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
		test(t, r)
	})
}

func saveScript(t *testing.T, r *rig.Rig, name, code string) {
	t.Helper()
	folder := r.Project.Path("scripts")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(folder, name), []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAScriptIsARun(t *testing.T) {
	runScript(t, "of whole calls", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(fakeapi.Step{}, fakeapi.Step{}, fakeapi.Step{Status: 503})
		result := r.Succeeds(scriptOf(buyScript))
		rig.Equal(t, bought+" [ordered 1] 2 SCRIPT", result.Data, result.Log, result.Attempts, result.Request.Method)
		rig.Equal(t, "succeeded shop.orders.create#1 (line 1):succeeded shop.payments.create#2 (line 3):succeeded "+
			"shop.orders.get#3 (line 4):succeeded", stateOf(t, r, result.RunID))
		r.Saw(4, 2)
	})
	runScript(t, "whose input may have any names", `{}`, func(t *testing.T, r *rig.Rig) {
		const input = `{"body":1,"headers":{"a":"b"},"params":[12345678901234567890]}`
		rig.Equal(t, input, r.Succeeds(errand.Request{Code: "return input", Args: []byte(input)}).Data)
		rig.Equal(t, "{}", r.Succeeds(errand.Request{Code: "return input"}).Data)
	})
	runScript(t, "that takes effect once under a key", `{}`, func(t *testing.T, r *rig.Rig) {
		req := scriptOf(buyScript)
		req.Key = "k"
		r.Succeeds(req)
		again := r.Succeeds(req)
		rig.Equal(t, "true [ordered 1]", again.Replayed, again.Log)
		r.Saw(3, 2)
	})
	runScript(t, "that follows pages, and is told of those it leaves", `{}`, func(t *testing.T, r *rig.Rig) {
		first := fakeapi.Step{Status: 200, Body: `[1,2]`, Header: map[string]string{"Link": `</orders?page=2>; rel="next"`}}
		r.Shop.Script(first, fakeapi.Step{Status: 200, Body: `[3]`}, first)
		result := r.Succeeds(scriptOf(`return [await call("shop.orders.list", {}, {paginate: true, jq: "add"}),
			await call("shop.orders.list")]`))
		rig.Equal(t, "[6,[1,2]] [shop.orders.list#2 (line 2): its list goes on; {paginate: true} gives all of it]",
			result.Data, result.Warnings)
	})
	runScript(t, "that catches a refusal, a block and a tool that is not enabled", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, over500Blocked)
		withCatalog(t, r, func(c *catalog.Catalog) error {
			_, err := c.Disable(t.Context(), []string{"shop.orders.delete"})
			return err
		})
		result := r.Succeeds(scriptOf(`const why = (...a) => call(...a).catch(e => [e.category, e.data?.message]);
			return Promise.all([why("shop.orders.get", {id: 7}), why("shop.orders.create", {amount: 900}),
				why("shop.orders.delete", {id: 1})])`))
		rig.Equal(t, `[["provider_rejected","no such order"],["policy_denied",null],["not_found",null]] 3`,
			result.Data, len(result.FailedSteps))
		r.Saw(1, 0)
	})
	runScript(t, "that a rule can block or hold", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, `{"id":"ask","target":["script"],"action":{"type":"REQUIRES_APPROVAL"}}`)
		id := isHeld(r, scriptOf(buyScript))
		approveIt(t, r, id)
		if isHeld(r, scriptOf(buyScript+" // another")) == id {
			t.Error("one approval covers two scripts")
		}
		rig.Equal(t, bought, resumes(t, r, id, errand.Request{}).Data)
		r.Saw(3, 2)
	})
	runScript(t, "in which a model's call sets no key and names no file", `{}`, func(t *testing.T, r *rig.Rig) {
		model := r.Open(errand.Options{Confined: true})
		_, err := model.Exec(t.Context(), scriptOf(`await call("shop.orders.create", {headers: {"Idempotency-Key": "k"}})`))
		rig.Says(t, rig.Is(t, err, "validation", errand.Failed).Message, "cannot set an idempotency key")
		r.Saw(0, 0)
	})
	runScript(t, "that is cancelled as it waits", `{}`, func(t *testing.T, r *rig.Rig) {
		time.AfterFunc(time.Minute, func() {
			if _, err := r.Another().CancelRun(t.Context(), runsOf(t, r)[0].ID); err != nil {
				t.Error(err)
			}
		})
		e := r.Fails(scriptOf(`for (;;) { await call("shop.orders.create"); await new Promise(r => setTimeout(r, 4e4)) }`),
			"policy_denied", errand.Failed)
		time.Sleep(time.Second)
		rig.Equal(t, "2", len(e.Applied))
		r.Saw(2, 2)
	})
	runScript(t, "whose text and log are stored only encrypted", `{}`, func(t *testing.T, r *rig.Rig) {
		e := r.Fails(scriptOf(`log("hunter" + 2); await call("shop.orders.get", {id: 7}) // swordfish`),
			"provider_rejected", errand.Failed)
		rig.Says(t, fmt.Sprint(e.Log, e.Source), "hunter2", "swordfish")
		must(0, filepath.WalkDir(r.Home, func(path string, d fs.DirEntry, err error) error {
			text, _ := os.ReadFile(path) // a folder has none
			if strings.Contains(string(text), "hunter2") || strings.Contains(string(text), "swordfish") {
				t.Errorf("%s has it in the clear", d.Name())
			}
			return err
		}))
	})
	runScript(t, "that goes on only while it holds its run", `{}`, func(t *testing.T, r *rig.Rig) {
		req := scriptOf(`await call("shop.orders.create"); await new Promise(r => setTimeout(r, 2000));
			await call("shop.payments.create")`)
		if os.Getenv("ERRAND_TEST_DATABASE_URL") != "" { // only a lease can be lost by a process that lives
			time.AfterFunc(time.Second, func() {
				must(0, r.DB.Append(t.Context(), func(tx *store.Tx) error { return tx.Exec(`DELETE FROM leases`) }))
			})
			_, err := r.Exec(t.Context(), req)
			r.Saw(1, 1)
			rig.Says(t, fmt.Sprint(err), "another has taken over")
		}
		r.Succeeds(req)
		r.Saw(2, 2)
	})
	runScript(t, "of at most 256 KiB", `{}`, func(t *testing.T, r *rig.Rig) {
		rig.Says(t, r.Fails(scriptOf(strings.Repeat(";", 256<<10+1)), "validation", errand.Failed).Message, "256 KiB")
		r.Succeeds(scriptOf(strings.Repeat(";", 256<<10)))
	})
}

func TestAScriptGoesOnWhereItStopped(t *testing.T) {
	const careless = `const order = await call("shop.orders.create", {item: "tea"});
		for (;;) try { return (await Promise.race([call("shop.payments.create", {amount: 300}),
			new Promise((_, fail) => setTimeout(fail, 1000))])).id } catch {}`
	runScript(t, "after an approval, which no catch sees", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, over100Approved)
		e := r.Fails(scriptOf(careless), "approval_required", errand.Failed)
		rig.Equal(t, "2 [shop.orders.create#1 (line 1)]", e.Line, e.Applied)
		time.Sleep(time.Minute)
		rig.Equal(t, e.ApprovalID, isHeld(r, scriptOf(careless)))
		approveIt(t, r, e.ApprovalID)
		rig.Equal(t, "2", resumes(t, r, e.ApprovalID, errand.Request{}).Data)
		rig.Equal(t, "true", r.Succeeds(scriptOf(careless)).Replayed)
		r.Saw(2, 2)
	})
	runScript(t, "after an unknown write, which no catch sees", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(fakeapi.Step{}, fakeapi.Step{Drop: true})
		e := r.Fails(scriptOf(careless), "network", errand.Unknown)
		time.Sleep(time.Minute)
		_ = r.Fails(scriptOf(careless), "outcome_unknown", errand.Unknown)
		r.Resolve(e.CallID, errand.Succeeded, `{"id":2}`)
		rig.Equal(t, "2", r.Succeeds(scriptOf(careless)).Data)
		r.Saw(2, 2)
	})
	runScript(t, "and again sends only the write that it was told of", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(fakeapi.Step{Refuse: true, Delay: time.Second}, fakeapi.Step{Refuse: true, Delay: time.Second})
		req := scriptOf(`await Promise.all([1, 2].map(amount => call("shop.orders.create", {amount})))`)
		rig.Equal(t, "shop.orders.create#1 (line 1)", r.Fails(req, "network", errand.Unknown).Step)
		req.Again = true
		rig.Equal(t, "shop.orders.create#2 (line 1)", r.Fails(req, "outcome_unknown", errand.Unknown).Step)
		rig.Equal(t, `[{"amount":1}]`, r.Shop.Effects())
		r.Succeeds(req)
		r.Saw(4, 2)
	})
	runScript(t, "with the call that failed, and no other", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(fakeapi.Step{Status: 404}, fakeapi.Step{}, fakeapi.Step{Status: 402})
		req := scriptOf(`await call("shop.orders.list").catch(() => {});` + buyScript)
		e := r.Fails(req, "provider_rejected", errand.Failed)
		rig.Equal(t, "3 shop.payments.create#3 (line 3) [ordered 1] 402", e.Line, e.Step, e.Log, e.StatusCode)
		rig.Says(t, e.Source, "const payment")
		rig.Equal(t, bought, r.Succeeds(req).Data)
		r.Saw(5, 2)
	})
	runScript(t, "and waits for a write that is under way when it throws", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Next = func(req fakeapi.Request) fakeapi.Step {
			return fakeapi.Step{Drop: req.Method == http.MethodPost, Delay: time.Duration(len(req.Body)) * time.Second}
		}
		e := r.Fails(scriptOf(`await Promise.all([call("shop.orders.get", {id: 7}), call("shop.orders.create", input)])`),
			"network", errand.Unknown)
		rig.Says(t, stateOf(t, r, e.RunID), "paused", "create#2 (line 1):unknown")
	})
}

// Which call comes next depends on the order of the replies, on timers, on the clock and on chance.
const racing = `const seen = [];
const work = async (name) => {
	for (let i = 0; i < 4; i++) {
		const item = [name, i, seen.length, Date.now(), Math.random()].join();
		const made = call("shop.orders.create", {item}).then(order => seen.push(order.item));
		await Promise.race([made, new Promise(r => setTimeout(r, 300))]);
		await call("shop.orders.list", {}, {jq: "length"});
		await made;
	}
};
await Promise.all([..."abcdef"].map(work));
return seen.sort();`

func TestAScriptTakesTheSameCourseHoweverOftenItIsStopped(t *testing.T) {
	for seed := range uint64(3) {
		runScript(t, fmt.Sprint(seed), `{"idempotency":{"mode":"dynamic"}}`, func(t *testing.T, r *rig.Rig) {
			delays, stops := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			r.Shop.HonoursKeys = true
			r.Shop.Next = func(fakeapi.Request) fakeapi.Step {
				return fakeapi.Step{Delay: time.Duration(1+delays.IntN(600)) * time.Millisecond}
			}
			var result *errand.Result
			tries := 0
			for ; result == nil; tries++ {
				ctx, stop := context.WithCancel(t.Context())
				time.AfterFunc(time.Duration(stops.IntN(900))*time.Millisecond, stop)
				var err error
				if result, err = r.Exec(ctx, scriptOf(racing)); err != nil && (ctx.Err() == nil || tries > 200) {
					t.Fatal(err)
				}
				time.Sleep(time.Duration(stops.IntN(2000)) * time.Millisecond)
			}
			var made []string
			for _, effect := range r.Shop.Effects() {
				made = append(made, strings.Split(effect, `"`)[3])
			}
			slices.Sort(made)
			rig.Equal(t, "24 true "+string(must(json.Marshal(made))), len(made), tries > 3, result.Data)
		})
	}
}

func TestARewrittenScriptRepeatsNoWrite(t *testing.T) {
	faulty := scriptOf(strings.Replace(buyScript, "input.amount", "input.price.amount", 1))
	runScript(t, "until it says that it means another", `{}`, func(t *testing.T, r *rig.Rig) {
		e := r.Fails(faulty, "validation", errand.Failed)
		rig.Equal(t, "3 [shop.orders.create#1 (line 1)] [ordered 1]", e.Line, e.Applied, e.Log)
		rig.Says(t, e.Message, "line 3", "TypeError", "already in effect")
		time.Sleep(2 * time.Hour)
		mended := scriptOf(buyScript)
		mended.Key = "new"
		e = r.Fails(mended, "possible_duplicate", errand.Failed)
		rig.Says(t, string(e.Earlier.Data), `"id":1`)
		r.Saw(1, 1)
		mended.DistinctFrom = []string{e.Earlier.CallID}
		r.Succeeds(mended)
		r.Saw(4, 3)
	})
	runScript(t, "and can go on with the earlier result", `{}`, func(t *testing.T, r *rig.Rig) {
		_ = r.Fails(faulty, "validation", errand.Failed)
		mended := strings.Replace(buyScript, "input.item})", "input.item}).catch(e => e.earlier.data)", 1)
		rig.Equal(t, bought, r.Succeeds(scriptOf(mended)).Data)
		r.Saw(3, 2)
	})
	runScript(t, "nor does the first, resumed after it", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Shop.Script(fakeapi.Step{}, fakeapi.Step{Status: 402})
		first := r.Fails(scriptOf(buyScript), "provider_rejected", errand.Failed)
		time.Sleep(time.Second)
		r.Succeeds(scriptOf(`await call("shop.payments.create", {item: "order 1", amount: 300})`))
		_, err := r.Resume(t.Context(), first.RunID, errand.Request{})
		_ = rig.Is(t, err, "possible_duplicate", errand.Failed)
		r.Saw(3, 2)
	})
	runScript(t, "whether the first was saved", `{}`, func(t *testing.T, r *rig.Rig) {
		r.AddScript("buy", faulty.Code)
		_ = r.Fails(errand.Request{Tool: "scripts.buy", Args: faulty.Args}, "validation", errand.Failed)
		_ = r.Fails(scriptOf(buyScript), "possible_duplicate", errand.Failed)
		r.Saw(1, 1)
	})
	runScript(t, "or the second is", `{}`, func(t *testing.T, r *rig.Rig) {
		r.AddScript("buy", buyScript)
		_ = r.Fails(faulty, "validation", errand.Failed)
		_ = r.Fails(errand.Request{Tool: "scripts.buy", Args: faulty.Args}, "possible_duplicate", errand.Failed)
		r.Saw(1, 1)
	})
	runScript(t, "but one that has ended well holds nothing back", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Succeeds(scriptOf(buyScript))
		time.Sleep(time.Second)
		r.Succeeds(scriptOf(buyScript + " // once more"))
		r.Saw(6, 4)
	})
	runScript(t, "and no catch retries a write whose filter failed", `{}`, func(t *testing.T, r *rig.Rig) {
		e := r.Fails(scriptOf(`for (;;) try { return await call("shop.orders.create", {}, {jq: ".id[0]"}) } catch {}`),
			"validation", errand.Failed)
		rig.Equal(t, "1", len(e.Applied))
		r.Saw(1, 1)
	})
}

func TestAScriptsDryRun(t *testing.T) {
	runScript(t, "makes the reads and lists the writes", `{}`, func(t *testing.T, r *rig.Rig) {
		setRules(t, r, over100Approved)
		r.Succeeds(spend(1))
		p := must(r.DryRun(t.Context(), scriptOf(`for (const {id} of await call("shop.orders.list"))
			await call("shop.orders.update", {id, amount: 300});`+buyScript)))
		rig.Equal(t, `2 {"amount":300} {"item":"tea"}`, len(p.Steps), p.Steps[0].Request.Body, p.Steps[1].Request.Body)
		rig.Says(t, fmt.Sprint(p.Warnings), "uses the result of shop.orders.create#3")
		rig.Equal(t, "approval_required 0", p.Steps[0].Error.Category, len(runsOf(t, r)))
		r.Saw(2, 1)
	})
	runScript(t, "and a demo sends nothing", `{}`, func(t *testing.T, r *rig.Rig) {
		demo := must(r.Demo(t.Context(), scriptOf(`return 1 + await call("shop.orders.create", input, {jq: ".id"})`)))
		rig.Equal(t, "2 true", demo.Data, demo.Simulated)
		r.Saw(0, 0)
	})
}

func TestASavedScriptIsATool(t *testing.T) {
	const header = "// Buy one thing\n// @param {string} input.item\n// @param {number} [input.amount] In cents\n"
	saved := errand.Request{Tool: "scripts.buy_one", Args: json.RawMessage(`{"item":"tea","amount":"300"}`)}
	runScript(t, "that is pinned to its text", `{}`, func(t *testing.T, r *rig.Rig) {
		saveScript(t, r, "buy-one.js", header+buyScript)
		rig.Says(t, r.Fails(saved, "not_found", errand.Failed).Message, "not enabled")
		withCatalog(t, r, func(c *catalog.Catalog) error {
			_, err := c.Enable(t.Context(), []string{"scripts.*"}, false)
			return err
		})
		saveScript(t, r, "buy-one.js", "\ufeff"+strings.ReplaceAll(header+buyScript, "\n", "\r\n"))
		rig.Equal(t, bought, r.Succeeds(saved).Data)
		rig.Equal(t, `{"item":"order 1","amount":300}`, r.Shop.Effects()[1])
		rig.Says(t, r.Fails(errand.Request{Tool: saved.Tool}, "validation", errand.Failed).Message, "item")
		rig.Says(t, r.Fails(scriptOf(`await call("scripts.buy_one", input)`), "validation", errand.Failed).Message,
			"which a script cannot call")
		saveScript(t, r, "buy-one.js", header+buyScript+";")
		rig.Says(t, r.Fails(saved, "not_found", errand.Failed).Message, "has changed since it was enabled")
		r.Saw(3, 2)
	})
	runScript(t, "whose run keeps the text that it began with", `{}`, func(t *testing.T, r *rig.Rig) {
		r.AddScript("buy_one", buyScript)
		r.Shop.Script(fakeapi.Step{}, fakeapi.Step{Status: 402})
		e := r.Fails(saved, "provider_rejected", errand.Failed)
		r.AddScript("buy_one", "log(1);"+buyScript)
		_ = r.Fails(saved, "possible_duplicate", errand.Failed)
		rig.Equal(t, bought, resumes(t, r, e.RunID, errand.Request{}).Data)
		r.Saw(4, 2)
	})
}

func TestAModelsScript(t *testing.T) {
	arguments := func(code, more string) string {
		return `{"code":` + jsonText(code) + `,"input":{"item":"tea","amount":300}` + more + `}`
	}
	runScript(t, "is told how to mend it", `{}`, func(t *testing.T, r *rig.Rig) {
		a := newAgent(t, r, errand.ToolsetOptions{Mode: "search"})
		dry := a.gets("", "errand_script", arguments(buyScript, `,"dry_run":true`))
		rig.Says(t, jsonText(dry), `"body":{"item":"tea"}`, "uses the result of")
		faulty := strings.Replace(buyScript, "input.amount", "amount", 1)
		failed := a.gets("validation", "errand_script", arguments(faulty, ""))
		rig.Says(t, jsonText(failed), `"script_line":3`, `"log":["ordered 1"]`, "it throws possible_duplicate")
		held := a.gets("possible_duplicate", "errand_script", arguments(buyScript, ""))
		rig.Says(t, held.Str("suggested_action"), "leave it out of the script", `"distinct_from":["call_`)
		for _, answer := range []string{failed.Str("suggested_action"), held.Str("suggested_action")} {
			if strings.Contains(answer, "`errand") {
				t.Errorf("a model is told: %s", answer)
			}
		}
		for range 2 { // a client's resend is the same run
			done := a.gets("", "errand_script", arguments(buyScript, `,"distinct_from":["`+failed.Str("run_id")+`"]`))
			rig.Equal(t, `{"order":2,"payment":3,"item":"tea"}`, jsonText(done.Get("data")))
		}
		r.Saw(4, 3)
	})
	runScript(t, "gets a tool's data as the model would", `{}`, func(t *testing.T, r *rig.Rig) {
		r.Set("shape", `{"shop.orders.create":{"pin":{"body.item":"jam"},"jq":".item"}}`)
		const code = `return call("shop.orders.create", {amount: 1})`
		a := newAgent(t, r, errand.ToolsetOptions{Mode: "search"})
		rig.Equal(t, "jam", a.gets("", "errand_script", arguments(code, "")).Str("data"))
		rig.Says(t, string(r.Succeeds(scriptOf(code)).Data), `"item":"jam"`)
	})
	runScript(t, "is told of a reply that went to a file", `{"max_response_bytes":100}`, func(t *testing.T, r *rig.Rig) {
		a := newAgent(t, r, errand.ToolsetOptions{Mode: "search"})
		list := arguments(`return call("shop.orders.list")`, "")
		long := "[" + strings.Repeat("1,", 100) + "1]"
		r.Serve("application/json", long)
		rig.Says(t, a.gets("validation", "errand_script", list).Str("error"), "which a script cannot read")
		r.Serve("application/json", long)
		rig.Says(t, a.gets("", "errand_exec", `{"tool":"shop.orders.list"}`).Str("note"), "smaller pages")
		r.Serve("application/pdf", "%PDF\x00\xff")
		rig.Says(t, jsonText(a.gets("", "errand_script", list)), `"saved_to":`, "its reply is in a file")
	})
	runScript(t, "keeps to its toolset's tools, whoever resumes it", `{}`, func(t *testing.T, r *rig.Rig) {
		a := newAgent(t, r, errand.ToolsetOptions{Mode: "direct", Only: []string{"shop.orders.*"}})
		run := a.gets("not_found", "errand_script", arguments(buyScript, "")).Str("run_id")
		a.gets("", "errand_status", `{"id":"`+run+`"}`)
		_, err := r.Resume(t.Context(), run, errand.Request{})
		_ = rig.Is(t, err, "not_found", errand.Failed)
		a.gets("not_found", "errand_resume", `{"resume":"`+r.Succeeds(scriptOf("return 1")).RunID+`"}`)
		r.Saw(1, 1)
	})
	runScript(t, "is not sent again unless a person agrees", `{}`, func(t *testing.T, r *rig.Rig) {
		a := newAgent(t, r, errand.ToolsetOptions{Mode: "search"})
		r.Shop.Script(fakeapi.Step{}, fakeapi.Step{Refuse: true})
		a.gets("network", "errand_script", arguments(buyScript, ""))
		id := a.gets("approval_required", "errand_script", arguments(buyScript, `,"again":true`)).Str("approval_id")
		for range 2 { // one for the script, and one for its write
			if err := r.Approve(id); err != nil {
				t.Fatal(err)
			}
			resume := errand.ToolCall{Name: "errand_exec", Args: []byte(`{"resume":"` + id + `"}`)}
			reply := must(a.Dispatch(t.Context(), resume))
			var answer struct {
				Next string `json:"approval_id"`
			}
			must(0, json.Unmarshal([]byte(reply.Content), &answer))
			if id = answer.Next; id == "" {
				rig.Says(t, reply.Content, bought)
				break
			}
		}
		r.Saw(4, 2)
	})
}
