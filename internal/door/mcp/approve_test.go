package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/door/mcp"
	"github.com/errand/errand/internal/testing/rig"
)

const askAlways = `{"id":"ask","target":["shop.*"],"action":{"type":"REQUIRES_APPROVAL","message":"Orders cost money"}}`

// person is a client whose user gives the answers that are queued. With none, the client fails to ask.
type person struct {
	*client
	answers chan *sdk.ElicitResult
	shown   chan string
}

func ticked(approve bool) *sdk.ElicitResult {
	return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"approve": approve, "note": "my note"}}
}

func seatPerson(t *testing.T, s *mcp.Server, way string, options sdk.ClientOptions) person {
	p := person{&client{t: t}, make(chan *sdk.ElicitResult, 10), make(chan string, 10)}
	options.ElicitationHandler = func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		if p.shown <- req.Params.Message; len(p.answers) == 0 {
			return nil, errors.New("nobody is there")
		}
		return <-p.answers, nil
	}
	over, version, _ := strings.Cut(way, " ")
	var transport sdk.Transport
	if over == "http" {
		transport = &sdk.StreamableClientTransport{Endpoint: serveHTTP(t, s).URL, MaxRetries: -1}
	} else {
		in, toServer := io.Pipe()
		fromServer, out := io.Pipe()
		go func() { out.CloseWithError(s.Serve(t.Context(), in, out)); in.Close() }()
		transport = &sdk.IOTransport{Reader: fromServer, Writer: toServer}
	}
	var err error
	p.ClientSession, err = sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &options).
		Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	check(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

func itemOrder(item string) string { return strings.Replace(order, "tea", item, 1) }

func TestThePersonAtTheClientAnswers(t *testing.T) {
	t.Parallel()
	for _, version := range []string{current, "2025-11-25", earlier} {
		for _, way := range []string{"stdio " + version, "http " + version} {
			t.Run(way, func(t *testing.T) {
				t.Parallel()
				r := rig.New(t, `{}`)
				setRules(t, r, askAlways)
				p := seatPerson(t, open(t, r, mcp.Options{ApproveInClient: true}).Server(""), way, sdk.ClientOptions{})

				p.answers <- ticked(true)
				p.succeeds("errand_exec", itemOrder("tea\\n```\u202e\U000e0041"))
				rig.Says(t, <-p.shown, "shop.orders.create", "Orders cost money", `"method": "POST"`, r.URL+"/orders",
					`"item": "tea\n`+"```"+`\u202e\udb40\udc41"`)
				r.Saw(1, 1)

				p.answers <- ticked(false)
				rig.Says(t, p.fails("errand_exec", itemOrder("gin"), "policy_denied").Str("error"),
					"(at the MCP client) denied this request: my note")
				p.answers <- &sdk.ElicitResult{Action: "decline"}
				p.fails("errand_exec", itemOrder("rum"), "policy_denied")

				p.answers <- &sdk.ElicitResult{Action: "cancel"}
				id := p.fails("errand_exec", itemOrder("ale"), "approval_required").Str("approval_id")
				r.Saw(1, 1)
				p.answers <- ticked(true)
				p.succeeds("errand_exec", `{"resume":"`+id+`"}`)
				rig.Equal(t, "4", len(p.shown))

				p.fails("errand_exec", itemOrder(strings.Repeat("long ", 2000)), "approval_required")
				rig.Equal(t, "4", len(p.shown))
				if version != current { // there the failure is the client's own, and it does not call again
					p.fails("errand_exec", itemOrder("port"), "approval_required")
				}
				r.Saw(2, 2)
			})
		}
	}
}

func TestNobodyElseAnswersAtTheClient(t *testing.T) {
	t.Parallel()
	r := rig.New(t, `{}`)
	setRules(t, r, askAlways)
	off := seatPerson(t, open(t, r, mcp.Options{}).Server(""), "stdio "+current, sdk.ClientOptions{})
	off.answers <- ticked(true)
	id := off.fails("errand_exec", order, "approval_required").Str("approval_id")
	rig.Equal(t, "0", len(off.shown))

	on := open(t, r, mcp.Options{ApproveInClient: true}).Server("")
	overPipes(t, on, current, nil).fails("errand_exec", order, "approval_required") // it shows no forms
	byHand := sdk.ClientOptions{MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true}}
	p := seatPerson(t, on, "stdio "+current, byHand)
	call := func(args, state string) *sdk.CallToolResult {
		result, err := p.CallTool(t.Context(), &sdk.CallToolParams{
			Name: "errand_exec", Arguments: json.RawMessage(args),
			RequestState: state, InputResponses: sdk.InputResponseMap{"approval": ticked(true)},
		})
		check(t, err)
		return result
	}
	state := call(order, "").RequestState
	rig.Equal(t, "true true", call(order, id).IsError, call(order, id+".00").IsError)
	p.fails("errand_exec", `{"requestState":"`+state+`","inputResponses":{"approval":{"action":"accept"}},`+order[1:],
		"validation")
	rig.Equal(t, "true", call(itemOrder("gin"), state).NeedsInput()) // a yes to tea is none to gin
	r.Saw(0, 0)
}

func TestEachStepOfARunIsPutToThePerson(t *testing.T) {
	t.Parallel()
	for _, version := range []string{current, earlier} {
		r := rig.New(t, `{}`)
		r.AddWorkflows("flow", `{"arazzo":"1.0.1","info":{"title":"Flow","version":"1"},
			"sourceDescriptions":[{"name":"shop","url":"shop.yaml"}],"workflows":[{"workflowId":"two","steps":[
			{"stepId":"a","operationPath":"{$sourceDescriptions.shop.url}#/paths/~1orders/post",
				"requestBody":{"payload":{"item":"tea"}}},
			{"stepId":"b","operationPath":"{$sourceDescriptions.shop.url}#/paths/~1orders/post",
				"requestBody":{"payload":{"item":"gin"}}}]}]}`)
		setRules(t, r, askAlways)
		s := open(t, r, mcp.Options{ApproveInClient: true}).Server("")
		p := seatPerson(t, s, "stdio "+version, sdk.ClientOptions{})
		p.answers <- ticked(true)
		p.answers <- ticked(true)
		p.succeeds("errand_exec", `{"tool":"flow.two"}`)
		rig.Says(t, <-p.shown, "tea")
		rig.Says(t, <-p.shown, "gin")
		r.Saw(2, 2)

		p.answers <- ticked(true)
		p.answers <- ticked(true)
		p.succeeds("errand_script",
			`{"code":"for (const item of ['ale', 'rum']) await call('shop.orders.create', {body: {item}})"}`)
		rig.Says(t, <-p.shown, "ale")
		rig.Says(t, <-p.shown, "rum")
		r.Saw(4, 4)
	}
}
