package mcp

import (
	"context"
	"io"
	"net/http"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/api"
)

const (
	// Well above the limit on arguments, whose refusal leaves the connection usable.
	maxMessage = 2 * api.MaxArguments
	// From this revision on there are no sessions.
	firstSessionless = "2026-07-28"
	idleSession      = 24 * time.Hour
)

// Serve answers one client on a pair of streams, until in ends or ctx does.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	transport := &sdk.IOTransport{Reader: io.NopCloser(in), Writer: stream{out, &s.outbox}, MaxLineLength: maxMessage}
	ended := make(chan error, 1)
	go func() { ended <- s.protocol.Run(ctx, transport) }()
	select {
	case err := <-ended:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done(): // Run would wait for the calls, which only Close ends
	}
	return nil
}

type stream struct {
	out    io.Writer
	outbox *outbox
}

func (s stream) Write(p []byte) (n int, err error) {
	err = s.outbox.write(p, func() error {
		n, err = s.out.Write(p)
		return err
	})
	return n, err
}

func (stream) Close() error { return nil }

// Handler serves Streamable HTTP, at any path and to anyone who reaches it. It
// holds its clients' sessions, so keep it for as long as the server.
func (s *Server) Handler() http.Handler {
	handler := func(stateless bool) http.Handler {
		server := func(*http.Request) *sdk.Server { return s.protocol }
		return sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{
			Stateless: stateless, SessionTimeout: idleSession, MaxRequestBodyBytes: maxMessage,
			PropagateRequestCancellation: true,
			DisableLocalhostProtection:   true, // it would refuse a reverse proxy; Guard does this job
		})
	}
	// The SDK speaks the current revision only without sessions, and the earlier
	// ones need a session to cancel a call or to hear of a new list.
	current, earlier := handler(true), handler(false)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w = response{w, r.Context(), &s.outbox}
		version := r.Header.Get("Mcp-Protocol-Version")
		if version >= firstSessionless {
			current.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), sessionless{}, true)))
		} else {
			earlier.ServeHTTP(w, r)
		}
	})
}

// response counts a write as made only once it is flushed to a client that is still there.
type response struct {
	http.ResponseWriter
	request context.Context
	outbox  *outbox
}

func (w response) Write(p []byte) (n int, err error) {
	err = w.outbox.write(p, func() error {
		if err := w.request.Err(); err != nil {
			return err
		}
		if n, err = w.ResponseWriter.Write(p); err != nil {
			return err
		}
		return http.NewResponseController(w.ResponseWriter).Flush()
	})
	return n, err
}

func (w response) Unwrap() http.ResponseWriter { return w.ResponseWriter }
