package mcp_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/door/mcp"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/text/doc"
)

const (
	current, earlier = "2026-07-28", "2025-06-18"
	order            = `{"tool":"shop.orders.create","args":{"body":{"item":"tea"}}}`
	// With no window, only the journal's word on delivery keeps a resend from being a new call.
	noWindow = `{"idempotency":{"dedupe_window_ms":0}}`
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, r *rig.Rig, opts mcp.Options) *mcp.Door {
	t.Helper()
	s, err := mcp.New(r.Service(r.Project, nil), opts)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// client is the SDK's, with what the server has told it unasked.
type client struct {
	*sdk.ClientSession
	t        *testing.T
	progress chan string
	changed  chan struct{}
}

func dial(t *testing.T, transport sdk.Transport, version string) *client {
	t.Helper()
	c := &client{t: t, progress: make(chan string, 100), changed: make(chan struct{}, 100)}
	var err error
	c.ClientSession, err = sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *sdk.ProgressNotificationClientRequest) { c.progress <- req.Params.Message },
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { c.changed <- struct{}{} },
	}).Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	check(t, err)
	t.Cleanup(func() { c.Close() })
	rig.Equal(t, version, c.InitializeResult().ProtocolVersion)
	return c
}

// overPipes connects as over standard input and output. wrap, if set, stands in the server's output.
func overPipes(t *testing.T, s *mcp.Server, version string, wrap func(io.Writer) io.Writer) *client {
	t.Helper()
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	go func() {
		var w io.Writer = out
		if wrap != nil {
			w = wrap(out)
		}
		_ = s.Serve(t.Context(), in, w)
		out.Close()
		in.Close()
	}()
	return dial(t, &sdk.IOTransport{Reader: fromServer, Writer: toServer}, version)
}

func serveHTTP(t *testing.T, s *mcp.Server) *httptest.Server {
	web := httptest.NewServer(s.Handler())
	t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	return web
}

func overHTTP(t *testing.T, web *httptest.Server, version string) *client {
	t.Helper()
	return dial(t, &sdk.StreamableClientTransport{Endpoint: web.URL, MaxRetries: -1}, version)
}

func connect(t *testing.T, r *rig.Rig, opts mcp.Options) *client {
	t.Helper()
	return overPipes(t, open(t, r, opts).Server(""), current, nil)
}

// everyWay runs a test over both transports, with and without sessions.
func everyWay(t *testing.T, policy string, opts mcp.Options, test func(*testing.T, *rig.Rig, *client)) {
	for _, way := range []string{"stdio " + current, "stdio " + earlier, "http " + current, "http " + earlier} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, policy)
			s := open(t, r, opts).Server("")
			if transport, version, _ := strings.Cut(way, " "); transport == "stdio" {
				test(t, r, overPipes(t, s, version, nil))
			} else {
				test(t, r, overHTTP(t, serveHTTP(t, s), version))
			}
		})
	}
}

func (c *client) try(ctx context.Context, tool, args string) (*sdk.CallToolResult, error) {
	params := &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(args)}
	params.SetProgressToken("p")
	return c.CallTool(ctx, params)
}

func (c *client) call(tool, args string, isError bool) *doc.Object {
	c.t.Helper()
	result, err := c.try(c.t.Context(), tool, args)
	check(c.t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError != isError || len([]rune(text)) > 30_000 {
		c.t.Fatalf("%s %.200s: isError is %v, with %d bytes: %.1000s", tool, args, result.IsError, len(text), text)
	}
	answer, err := doc.ParseObject("the answer", []byte(text))
	check(c.t, err)
	return answer
}

func (c *client) succeeds(tool, args string) *doc.Object {
	c.t.Helper()
	return c.call(tool, args, false)
}

func (c *client) fails(tool, args, category string) *doc.Object {
	c.t.Helper()
	answer := c.call(tool, args, true)
	if answer.Str("category") != category {
		c.t.Fatalf("got %s, want %s", doc.Marshal(answer), category)
	}
	return answer
}

func (c *client) tools() map[string]*sdk.Tool {
	c.t.Helper()
	tools := map[string]*sdk.Tool{}
	for tool, err := range c.Tools(c.t.Context(), nil) {
		check(c.t, err)
		tools[tool.Name] = tool
	}
	return tools
}

func text(v any) string { return string(doc.Marshal(v)) }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for late := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(late) {
			t.Fatal("it never came about that", what)
		}
	}
}

// ended waits for the only write to have an outcome.
func ended(t *testing.T, r *rig.Rig) (call *journal.Call) {
	t.Helper()
	eventually(t, "the write ended", func() bool {
		calls, err := r.Journal.List(t.Context(), journal.Filter{}, 1)
		check(t, err)
		if len(calls) > 0 {
			call = calls[0]
		}
		return call != nil && call.Outcome != journal.Running
	})
	return call
}

func approve(t *testing.T, r *rig.Rig, id string) {
	t.Helper()
	check(t, r.DB.Write(t.Context(), nil, func(tx *store.Tx) error {
		_, err := approval.Approve(tx, id, "the owner", "")
		return err
	}))
}

func setRules(t *testing.T, r *rig.Rig, rules string) {
	check(t, os.WriteFile(r.Project.Path("integrations/policies.json"), []byte(`{"policies":[`+rules+`]}`), 0o600))
}

func catalogOf(t *testing.T, r *rig.Rig) *catalog.Catalog {
	c := catalog.Open(r.Project, r.Home)
	t.Cleanup(c.Close)
	return c
}
