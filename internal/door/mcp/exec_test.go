package mcp_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/internal/door/mcp"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/testing/rig"
)

func TestFindDescribeCall(t *testing.T) {
	everyWay(t, `{"base_delay_ms":1,"jitter":0}`, mcp.Options{}, func(t *testing.T, r *rig.Rig, c *client) {
		rig.Says(t, text(c.succeeds("errand_discover", `{"intent":"place an order","top":1}`)), `"canonical_id":"shop.orders.create"`)
		rig.Says(t, text(c.succeeds("errand_info", `{"tool":"shop.orders.create"}`).Get("input_schema")), `"amount":{"type":"number"}`)
		const exact = `{"amount":12345678901234567890.10}`
		rig.Equal(t, exact, text(c.succeeds("errand_exec", `{"tool":"shop.orders.create","args":{"body":`+exact+`},"dry_run":true}`).Get("body")))
		made := c.succeeds("errand_exec", `{"tool":"shop.orders.create","args":{"body":`+exact+`},"jq":".id"}`)
		rig.Equal(t, "succeeded 1 "+exact, made.Str("outcome"), made.Get("data"), r.Shop.Effects()[0])
		rig.Equal(t, "1", c.succeeds("errand_status", `{"id":"`+made.Str("call_id")+`"}`).Obj("data").Get("id"))

		r.Answer(2, 503)
		rig.Equal(t, "3", c.succeeds("errand_exec", `{"tool":"shop.orders.get","args":"{\"id\":1}"}`).Get("attempts"))
		rig.Equal(t, "Retry attempt 1/3 after 0.001s (503 Service Unavailable)", <-c.progress)
		rig.Says(t, <-c.progress, "Retry attempt 2/3")

		missing := c.fails("errand_exec", `{"tool":"shop.orders.get","args":{"id":9}}`, "provider_rejected")
		rig.Equal(t, "404 no such order", missing.Get("status_code"), missing.Obj("data").Str("message"))
		rig.Says(t, missing.Str("suggested_action"), "errand_info with shop.orders.get")
		r.Saw(5, 1)
	})
}

func TestTheListIsSmallInEveryRevision(t *testing.T) {
	s := open(t, rig.New(t, `{}`), mcp.Options{Files: t.TempDir()}).Server("")
	web := serveHTTP(t, s)
	for _, version := range []string{"2024-11-05", "2025-03-26", earlier, "2025-11-25", current} {
		for _, c := range []*client{overPipes(t, s, version, nil), overHTTP(t, web, version)} {
			if list, _ := json.Marshal(c.tools()); len(c.tools()) != 6 || len(list) >= 6000 {
				t.Errorf("%s: %d bytes: %s", version, len(list), list)
			}
		}
	}
}

func TestAModelCannotChooseWhatIsTheOwners(t *testing.T) {
	r := rig.New(t, `{}`)
	c := connect(t, r, mcp.Options{})
	for _, more := range []string{
		`"tenant":"other"`, `"no_validate":true`, `"output":"x.json"`, `"args":[]`, `"args":"{"`, `"key":7`, `"tool":"twice"`,
		`"args":{"headers":{"Authorization":"Bearer mine"}}`, `"args":{"headers":{"Idempotency-Key":"1"}}`,
		`"args":{"item":"` + strings.Repeat("x", 16<<20) + `"}`,
	} {
		c.fails("errand_exec", `{"tool":"shop.orders.create",`+more+`}`, "validation")
	}
	rig.Says(t, c.fails("errand_exec", `{}`, "validation").Str("error"), "tool is required")
	r.Saw(0, 0)
}

func TestEditsTakeEffectAndHintsSayWhoCanAct(t *testing.T) {
	r := rig.New(t, `{}`)
	c := connect(t, r, mcp.Options{})
	advice := func(args, category string) string {
		return c.fails("errand_exec", args, category).Str("suggested_action")
	}
	rig.Equal(t, "find the tool with errand_discover", advice(`{"tool":"shop.nothing"}`, "not_found"))
	rig.Equal(t, "call errand_info with shop.orders.get to see its inputs", advice(`{"tool":"shop.orders.get"}`, "validation"))
	c.succeeds("errand_exec", order)

	setRules(t, r, `{"id":"none","target":["shop.orders.create"],"action":{"type":"POLICY_BLOCKED"}}`)
	rig.Says(t, advice(order, "policy_denied"), "do not try to get round it")
	setRules(t, r, `{`)
	rig.Says(t, advice(order, "policy_error"), "only a person")
	setRules(t, r, ``)
	r.Set("auth", `{"type":"bearer"}`)
	rig.Says(t, advice(order, "auth"), "only a person")
	r.Set("execution_policy", `{"max_retrys":1}`)
	rig.Says(t, advice(order, "config"), "only a person")

	_, err := catalogOf(t, r).Disable(t.Context(), []string{"shop.orders.create"})
	check(t, err)
	rig.Says(t, advice(order, "not_found"), "only a person", "errand add shop.orders.create")
	found := c.succeeds("errand_discover", `{"intent":"place an order"}`)
	if strings.Contains(text(found.Get("capabilities")), "orders.create") || !strings.Contains(text(found.Get("not_enabled")), "orders.create") {
		t.Error(text(found))
	}
	r.Saw(1, 1)
}

func TestAnUnknownWriteIsSentAgainOnlyWithApproval(t *testing.T) {
	rig.Run(t, "shop", `{}`, func(t *testing.T, r *rig.Rig) {
		c := connect(t, r, mcp.Options{})
		r.Shop.Script(fakeapi.Step{Drop: true})
		first := c.fails("errand_exec", order, "network")
		for _, answer := range []string{text(first), text(c.fails("errand_exec", order, "outcome_unknown")), text(c.succeeds("errand_status", `{"id":"`+first.Str("call_id")+`"}`))} {
			rig.Says(t, answer, `"outcome":"unknown"`, `\"again\":true, which a person must approve`, "Only a person can settle")
			if strings.Contains(answer, "--again") {
				t.Error(answer)
			}
		}
		again := strings.Replace(order, "{", `{"again":true,`, 1)
		id := c.fails("errand_exec", again, "approval_required").Str("approval_id")
		waiting, start := `{"id":"`+id+`","wait_seconds":3600}`, time.Now()
		rig.Equal(t, "pending 50s", c.succeeds("errand_status", waiting).Str("status"), time.Since(start))
		r.Saw(1, 1)

		time.AfterFunc(10*time.Second, func() { approve(t, r, id) })
		rig.Equal(t, "approved", c.succeeds("errand_status", waiting).Str("status"))
		c.succeeds("errand_exec", again)
		c.fails("errand_exec", again, "approval_required")
		r.Saw(2, 2)
	})
}

func TestASlowCallKeepsItsClientWaiting(t *testing.T) {
	rig.Run(t, "shop", `{}`, func(t *testing.T, r *rig.Rig) {
		c := connect(t, r, mcp.Options{})
		r.Shop.Script(fakeapi.Step{Delay: 20 * time.Second})
		c.succeeds("errand_exec", order)
		rig.Equal(t, "still working", <-c.progress)
	})
}

func TestTenantsAreKeptApart(t *testing.T) {
	r := rig.New(t, `{}`)
	r.Set("auth", `{"type":"none"}`)
	setRules(t, r, `{"id":"ask","target":["shop.payments.create"],"action":{"type":"REQUIRES_APPROVAL"}}`)
	s := open(t, r, mcp.Options{})
	one, other := overPipes(t, s.Server("one"), current, nil), overPipes(t, s.Server("other"), current, nil)
	r.Serve("text/plain", strings.Repeat("x", 40_000))
	made := one.succeeds("errand_exec", order)
	asked := one.fails("errand_exec", `{"tool":"shop.payments.create"}`, "approval_required")
	for _, call := range [][2]string{
		{"errand_status", `{"id":"` + made.Str("call_id") + `"}`}, {"errand_status", `{"id":"` + asked.Str("approval_id") + `"}`},
		{"errand_result", `{"handle":"` + made.Str("handle") + `"}`},
	} {
		one.succeeds(call[0], call[1])
		other.fails(call[0], call[1], "not_found")
	}
	rig.Equal(t, "false", other.succeeds("errand_exec", order).Bool("replayed"))
	rig.Equal(t, "one other", r.Audit()[0].Tenant, r.Audit()[1].Tenant)
}

func TestOutputGoesToTheOwnersFolder(t *testing.T) {
	files := t.TempDir()
	c := connect(t, rig.New(t, `{}`), mcp.Options{Files: files})
	c.fails("errand_exec", `{"tool":"shop.orders.list","output":"../orders.json"}`, "validation")
	c.succeeds("errand_exec", `{"tool":"shop.orders.list","output":"orders.json"}`)
	saved, err := os.ReadFile(filepath.Join(files, "orders.json"))
	rig.Equal(t, "[] <nil>", string(saved), err)
}

func TestALongResultIsReadInPages(t *testing.T) {
	r := rig.New(t, `{}`)
	c := connect(t, r, mcp.Options{})
	items := func(n, size int) string {
		list := make([]string, n)
		for i := range list {
			list[i] = fmt.Sprintf(`{"id":%d,"long":9007199254740993,"text":%q}`, i, strings.Repeat("é", size))
		}
		return "[" + strings.Join(list, ",") + "]"
	}
	bodies := []string{items(900, 40), items(5, 10_000), items(2, 40_000), `{"items":` + items(900, 40) + `}`, strings.Repeat("\"語\x01😀\n", 9000)}
	for i, body := range bodies {
		r.Serve("text/plain", body)
		page := c.succeeds("errand_exec", `{"tool":"shop.orders.list"}`)
		if !page.Bool("truncated") || page.Has("data") || len(text(page.Get("preview"))) < 1000 {
			t.Fatalf("body %d: %.500s", i, text(page))
		}
		handle, list, whole := page.Str("handle"), page.List("preview"), page.Str("preview")
		for page.Has("next_offset") {
			page = c.succeeds("errand_result", fmt.Sprintf(`{"handle":%q,"offset":%s}`, handle, page.Get("next_offset")))
			list, whole = append(list, page.List("data")...), whole+page.Str("data")
		}
		if page.Str("unit") == "items" {
			whole = text(list)
		}
		if whole != body {
			t.Errorf("body %d: the pages make %d bytes of %d", i, len(whole), len(body))
		}
		if i == 0 {
			rig.Equal(t, `{"data":9007199254740993}`, text(c.succeeds("errand_result", `{"handle":"`+handle+`","jq":".[899].long"}`)))
			rig.Equal(t, `[]`, text(c.succeeds("errand_result", `{"handle":"`+handle+`","offset":5000}`).Get("data")))
			c.fails("errand_result", `{"handle":"`+handle+`","jq":".["}`, "validation")
		}
	}
	r.Saw(len(bodies), 0)

	r.Shop.Script(fakeapi.Step{Status: 400, Body: bodies[0]})
	rig.Equal(t, `["id","long","text"]`, text(c.fails("errand_exec", order, "provider_rejected").Get("keys")))
	r.Serve("text/plain", strings.Repeat("x", 29_000))
	rig.Equal(t, "29000", len(c.succeeds("errand_exec", `{"tool":"shop.orders.list"}`).Str("data")))
	c.succeeds("errand_exec", `{"tool":"shop.orders.list","args":{"item":"`+strings.Repeat("x", 50_000)+`"}}`)
}

func TestAPageIsNotShownAsTheList(t *testing.T) {
	r := rig.New(t, `{}`)
	c := connect(t, r, mcp.Options{})
	issue := `{"text":"` + strings.Repeat("x", 2000) + `"}`
	r.Shop.Script(fakeapi.Step{Status: 200, Body: "[" + strings.Repeat(issue+",", 29) + issue + "]",
		Header: map[string]string{"Link": `<?page=2>; rel="next"`}})
	preview := c.succeeds("errand_exec", `{"tool":"shop.orders.list"}`)
	rig.Equal(t, `{"params":{"page":2}}`, text(preview.Get("next")))
	rest := c.succeeds("errand_result", `{"handle":"`+preview.Str("handle")+`","offset":3}`)
	rig.Equal(t, "true 30 false", preview.Get("more"), preview.Get("in_this_page"), preview.Has("total"))
	rig.Equal(t, "true 30 false", rest.Get("more"), rest.Get("in_this_page"), rest.Has("total"))

	last := fakeapi.Step{Status: 200, Body: "[" + strings.Repeat(issue+",", 29) + issue + "]"}
	r.Shop.Script(last)
	preview = c.succeeds("errand_exec", `{"tool":"shop.orders.list","args":{"page":2}}`)
	rig.Says(t, preview.Str("note"), "total counts this reply's items")
}

func TestAModelCanPollAndSeeHeaders(t *testing.T) {
	rig.Run(t, "shop", `{}`, func(t *testing.T, r *rig.Rig) {
		c := connect(t, r, mcp.Options{})
		r.Shop.Script(fakeapi.Step{Status: 202, Header: map[string]string{"Location": "/jobs/1"}},
			fakeapi.Step{Status: 200, Body: `[7]`, Header: map[string]string{"Etag": "a"}})
		result := c.succeeds("errand_exec", `{"tool":"shop.orders.create","args":{},"poll":true,"include":true}`)
		rig.Equal(t, "[7] /jobs/1 a", text(result.Get("data")), result.Str("location"), result.Obj("headers").Str("etag"))
	})
}

func TestAHandleExpires(t *testing.T) {
	rig.Run(t, "shop", `{}`, func(t *testing.T, r *rig.Rig) {
		c := connect(t, r, mcp.Options{})
		r.Serve("text/plain", strings.Repeat("x", 40_000))
		read := `{"handle":"` + c.succeeds("errand_exec", `{"tool":"shop.orders.list"}`).Str("handle") + `"}`
		for range 2 {
			time.Sleep(59 * time.Minute)
			c.succeeds("errand_result", read)
		}
		time.Sleep(61 * time.Minute)
		c.fails("errand_result", read, "not_found")
	})
}
