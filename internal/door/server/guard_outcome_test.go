package server

import (
	"strings"
	"testing"

	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/testing/rig"
)

func TestARefusedCallHasATrueOutcome(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.withWorkflow()
	r, token := tm.replica(Options{MaxCalls: 1}), tm.token("ann", access.Admin, "")
	order := func(id string) string {
		return `{"tool":"shop.orders.create","args":{"item":"` + id + `"},"request_id":"` + id + `"}`
	}
	const run = `{"tool":"flows.order","args":{"item":"jam"},"request_id":"run"}`
	// The place is given up just after the answer.
	call := func(body string) {
		r.do(t, token, "POST /v1/exec", body)
		eventually(t, "the call left", func() bool { return r.calls.count() == 0 })
	}
	call(order("made"))
	call(run)
	tm.Answer(1, 400)
	call(order("refused"))
	tm.Answer(1, 500)
	call(order("lost"))

	if r.calls.enter("another") != nil {
		t.Fatal("the server is full already")
	}
	defer r.calls.leave("another")
	form := "--b\r\nContent-Disposition: form-data; name=\"call\"\r\n\r\n" + order("made") + "\r\n--b--\r\n"
	for _, c := range []struct{ want, token, route, body string }{
		{"503 failed", token, "POST /v1/exec", order("")},
		{"503 failed", token, "POST /v1/exec", order("new")},
		{"503 failed", token, "POST /v1/exec", order("refused")},
		{"503 succeeded", token, "POST /v1/exec", order("made")},
		{"503 succeeded", token, "POST /v1/exec", form},
		{"503 succeeded", token, "POST /v1/exec", run},
		{"503 unknown", token, "POST /v1/exec", order("lost")},
		{"503 failed", tm.token("bob", access.Agent, "acme"), "POST /v1/exec", order("made")},
		{"503 failed", token, client.DryRun, order("made")},
		{"503 failed", token, "POST /mcp", `{}`},
		{"401 failed", "", "POST /v1/exec", order("")},
		{"401 unknown", "", "POST /v1/exec", order("made")},
		{"401 ", "", "GET /v1/calls", ""},
	} {
		contentType := "application/json"
		if strings.HasPrefix(c.body, "--b") {
			contentType = "multipart/form-data; boundary=b"
		}
		status, answer := r.do(t, c.token, c.route, c.body, "Content-Type", contentType)
		t.Run(c.route+" "+c.body, func(t *testing.T) { rig.Equal(t, c.want, status, field(t, answer, "outcome")) })
	}
	rig.Equal(t, "4", len(tm.Shop.Requests()))
}
