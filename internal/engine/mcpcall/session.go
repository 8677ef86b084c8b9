package mcpcall

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer/mcp"
	"github.com/errand/errand/internal/text/doc"
)

const (
	// lastHandshake is the last revision that begins with initialize.
	lastHandshake = "2025-11-25"
	// listLife is how long a list of tools is believed, for a server that does not say when it changes.
	listLife = time.Minute
	maxTools = 10_000
)

// session is one connection to a server.
type session struct {
	pool   *Pool
	server Server
	lease

	// busy is held to open the session and to list its tools. It is a channel so that a waiter can give up.
	busy    chan struct{}
	client  *sdk.ClientSession
	child   *child // nil for a server that has a URL
	web     web
	digests map[string]string // by the tool's name
	listed  time.Time

	// changed means that the server has said that its tools have, and broken that the connection has ended.
	changed, broken atomic.Bool
	tokens          atomic.Int64
	progress        sync.Map // token → chan *sdk.ProgressNotificationParams
}

// open starts or reaches the server, and agrees on a revision.
func (s *session) open(ctx context.Context) *engine.AttemptFailure {
	t := &postResult{opening: true}
	var err error
	if s.server.starts() {
		// Some older servers crash at the newer greeting, or never answer it. A newer one refuses the older plainly.
		err = s.start(ctx, lastHandshake)
		if isAnswer(err) {
			s.child.stop()
			err = s.start(ctx, "")
		}
	} else {
		err = s.reach(t.in(ctx))
	}
	if err != nil {
		return s.judge(ctx, err, t.result())
	}
	go func() {
		_ = s.client.Wait() // the calls that it ends say why
		s.broken.Store(true)
	}()
	return nil
}

func (s *session) start(ctx context.Context, revision string) (err error) {
	s.child, err = startChild(s.server.command(s.pool.Root))
	if err != nil {
		return fault.Hinted(fault.New(fault.Subprocess, "%s could not be started: %w", s.name(), err),
			"install its program, or mend mcp.command in manifest.json")
	}
	defer context.AfterFunc(ctx, s.child.group.kill)()
	return s.connect(ctx, &sdk.IOTransport{Reader: s.child, Writer: s.child, MaxLineLength: -1}, revision)
}

func (s *session) reach(ctx context.Context) error {
	address, _, err := s.server.Address()
	if err != nil {
		return err
	}
	// With no OAuthHandler the SDK sends no request again.
	// Its retries only read a broken stream on from where it broke.
	return s.connect(ctx, &sdk.StreamableClientTransport{
		Endpoint: address.String(), MaxRetries: 2, DisableStandaloneSSE: true, MaxEventSize: maxMessage,
		HTTPClient: &http.Client{
			Transport:     &s.web,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, "")
}

func (s *session) connect(ctx context.Context, transport sdk.Transport, revision string) (err error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "errand", Version: "1"}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		MultiRoundTrip:         &sdk.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { s.changed.Store(true) },
		ProgressNotificationHandler: func(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
			if to, ok := s.progress.Load(fmt.Sprint(req.Params.ProgressToken)); ok {
				select {
				case to.(chan *sdk.ProgressNotificationParams) <- req.Params:
				default: // the caller is still busy with the last
				}
			}
		},
	})
	s.client, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: revision})
	return err
}

func (s *session) name() string { return "the MCP server " + s.server.Integration.Provider }

// list returns the tools' definitions, and notes their digests.
func (s *session) list(ctx context.Context) (definitions []any, _ *engine.AttemptFailure) {
	s.changed.Store(false)
	t, digests, seen := &postResult{}, map[string]string{}, 0
	for params := (&sdk.ListToolsParams{}); ; {
		page, err := s.client.ListTools(t.in(ctx), params)
		if err == nil {
			if seen += len(page.Tools) + 1; seen > maxTools { // empty pages must end too
				err = fault.New(fault.Config, "%s lists more than the limit of %d tools", s.name(), maxTools)
			}
		}
		if err != nil {
			s.changed.Store(true)
			return nil, s.judge(ctx, err, t.result())
		}
		for _, listed := range page.Tools {
			definition := definitionOf(listed)
			if digests[listed.Name] == "" {
				definitions = append(definitions, definition)
			}
			// A name that is listed twice is not surely the tool that was imported.
			if digest := mcp.Digest(definition); digests[listed.Name] != digest {
				digests[listed.Name] += digest
			}
		}
		if page.NextCursor == "" {
			s.digests, s.listed = digests, time.Now()
			return definitions, nil
		}
		params = &sdk.ListToolsParams{Cursor: page.NextCursor}
	}
}

// definitionOf returns all of a tool that a model or errand acts on. It names each field itself, so that
// a new version of the SDK cannot change a digest.
func definitionOf(t *sdk.Tool) *doc.Object {
	definition := doc.Of("name", t.Name, "title", t.Title, "description", t.Description)
	if a := t.Annotations; a != nil {
		definition.Set("annotations", doc.Of("title", a.Title, "readOnlyHint", a.ReadOnlyHint,
			"destructiveHint", a.DestructiveHint == nil || *a.DestructiveHint, "idempotentHint", a.IdempotentHint,
			"openWorldHint", a.OpenWorldHint == nil || *a.OpenWorldHint))
	}
	input, _ := doc.From(t.InputSchema) // it was read from JSON
	definition.Set("inputSchema", input)
	if output, _ := doc.From(t.OutputSchema); output != nil {
		definition.Set("outputSchema", output)
	}
	return definition
}

// call sends one tools/call and waits for its end, passing on the server's progress.
func (s *session) call(
	ctx context.Context, params *sdk.CallToolParams, report func(*sdk.ProgressNotificationParams),
) (result *sdk.CallToolResult, _ outcome, err error) {
	token, progress := strconv.FormatInt(s.tokens.Add(1), 10), make(chan *sdk.ProgressNotificationParams, 1)
	params.SetProgressToken(token)
	s.progress.Store(token, progress)
	defer s.progress.Delete(token)
	var before int64
	if s.child != nil {
		before = s.child.written.Load()
	}
	t, done := &postResult{call: true}, make(chan struct{})
	go func() {
		defer close(done)
		result, err = s.client.CallTool(t.in(ctx), params)
	}()
	var stuck <-chan time.Time
	for ended := ctx.Done(); ; {
		select {
		case p := <-progress:
			report(p)
		case <-ended:
			ended, stuck = nil, time.After(exitWait)
		case <-stuck: // only a write to a child that no longer reads outlasts its context
			if s.child != nil {
				s.child.group.kill()
			}
		case <-done:
			if s.child != nil {
				return result, outcome{sent: s.child.written.Load() != before}, err
			}
			return result, t.result(), err
		}
	}
}

// end closes the connection. Nothing may be using it.
func (s *session) end() {
	if s.child != nil {
		s.child.stop()
	}
	if s.client != nil {
		_ = s.client.Close() // nothing rests on a farewell
	}
}
