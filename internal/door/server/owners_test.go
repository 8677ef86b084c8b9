package server

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

// leaveOldResult makes a write whose result has waited two hours for its caller.
func (tm team) leaveOldResult() {
	unheard := order()
	unheard.Deliver = func(*errand.Result) error { return io.ErrClosedPipe }
	_ = tm.Fails(unheard, "internal", errand.Succeeded)
	check(tm.t, tm.DB.Write(tm.t.Context(), nil, func(tx *store.Tx) error {
		return tx.Exec(`UPDATE calls SET finished_at = finished_at - ?`, 2*time.Hour.Milliseconds())
	}))
}

func TestALostRefusalFreesNothing(t *testing.T) {
	for name, receipts := range map[string]bool{"with receipts": true, "a client that takes none": false} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t, `{}`)
			tm.signIn(access.Agent)
			r := tm.replica(Options{})
			tm.leaveOldResult()
			rt := tm.client(r.url, &network{carry: func(try int, req *http.Request) (*http.Response, error) {
				if !receipts {
					req.Header.Del(client.Receipts)
				}
				if try == 1 {
					return r.lose(req)
				}
				return r.RoundTrip(req)
			}})
			_, err := rt.Exec(t.Context(), order())
			rig.Says(t, string(rig.Is(t, err, "outcome_unknown", errand.Succeeded).Data), `"id":1`)
			tm.Saw(1, 1)
			_, err = rt.Exec(t.Context(), order())
			check(t, err)
			tm.Saw(2, 2)
		})
	}
}

func TestARefusalThatItsClientNeverPrintedIsGivenAgain(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.signIn(access.Agent)
	rt, killed := tm.client(tm.replica(Options{}).url, nil), order()
	killed.DeliverRefusal = func(*errand.Error) error { return io.ErrClosedPipe }
	tm.leaveOldResult()
	for _, req := range []errand.Request{killed, order()} {
		_, err := rt.Exec(t.Context(), req)
		_ = rig.Is(t, err, "outcome_unknown", errand.Succeeded)
	}
	tm.Saw(1, 1)
}

func TestAWriteByPUTIsDeliveredToEveryClient(t *testing.T) {
	tm := newTeam(t, `{"tools":{"shop.orders.replace":{"effect":"write"}}}`)
	token, r := tm.signIn(access.Agent), tm.replica(Options{})
	tm.Succeeds(order())
	replace, rt := rig.Call("orders.replace", `{"id":1,"item":"rice"}`), tm.client(r.url, nil)
	replace.Deliver = func(*errand.Result) error { return io.ErrClosedPipe }
	_, err := rt.Exec(t.Context(), replace)
	_ = rig.Is(t, err, "internal", errand.Succeeded)
	for _, replayed := range []bool{true, false} { // a program that acknowledges only a POST or a PATCH
		_, body := r.do(t, token, client.Exec, `{"tool":"shop.orders.replace","args":{"id":1,"item":"rice"}}`)
		rig.Equal(t, "true", strings.Contains(body, `"replayed":true`) == replayed)
	}
}

func TestAResumedRunIsStillItsCallers(t *testing.T) {
	tm := newTeam(t, `{"max_retries":0}`)
	tm.withWorkflow()
	token, r := tm.signIn(access.Admin), tm.replica(Options{})
	rt, req := tm.client(r.url, nil), errand.Request{Tool: "flows.order", Args: map[string]string{"item": "tea"}}
	tm.Shop.Script(fakeapi.Step{Drop: true})
	_, err := rt.Exec(t.Context(), req)
	lost := rig.Is(t, err, "network", errand.Unknown)
	tm.Resolve(lost.CallID, errand.Succeeded, `{}`)
	_, err = rt.Resume(t.Context(), lost.RunID, errand.Request{})
	check(t, err)
	status, _ := r.do(t, token, "POST /v1/calls/"+lost.RunID+"/acknowledge", "") // as an earlier release's client does
	result, err := rt.Exec(t.Context(), req)
	check(t, err)
	rig.Equal(t, "200 true", status, result.Replayed)
	tm.Saw(1, 1)
}

func TestAMovedLineIsRefusedThroughAServer(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.withWorkflow()
	tm.define("files", `{openapi: 3.1.0, info: {title: Files, version: "1"}, paths: {/orders: {post: {operationId: send,
		requestBody: {content: {application/octet-stream: {}}}, responses: {"200": {description: ok}}}}}}`, tm.URL)
	tm.Shop.Next = func(fakeapi.Request) fakeapi.Step { return fakeapi.Step{Status: 200, Body: `{}`} }
	tm.signIn(access.Agent)
	rt, file := tm.client(tm.replica(Options{}).url, nil), filepath.Join(t.TempDir(), "a.bin")
	check(t, os.WriteFile(file, []byte("contents"), 0o600))
	for i, line := range []string{
		`{"tool":"shop.orders.create","args":{"item":"rice"}}`,
		`{"tool":"flows.order","args":{"item":"tea"}}`,
		`{"tool":"files.send","args":{"body":{"$file":"` + filepath.ToSlash(file) + `"}}}`,
	} {
		first, err := rt.ExecBatch(t.Context(), errand.Batch{Lines: strings.NewReader(line)})
		check(t, err)
		_, err = rt.ExecBatch(t.Context(), errand.Batch{Lines: strings.NewReader("\n" + line), Resume: first.ID})
		rig.Says(t, rig.Is(t, err, "validation", "").Message, "line 2 is a write that was made from another line")
		_, err = rt.ExecBatch(t.Context(), errand.Batch{Lines: strings.NewReader(line + "\n" + `{"tool":"shop.nothing"}`), Resume: first.ID})
		rig.Says(t, rig.Is(t, err, "not_found", "").Message, "1 succeeded, 1 failed")
		rig.Equal(t, "true", len(tm.Shop.Requests()) == i+1)
	}
}
