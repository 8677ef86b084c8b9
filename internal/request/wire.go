package request

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Wire is a request that can be sent any number of times.
type Wire struct {
	Method string
	URL    *url.URL
	Header http.Header
	// Sign and Transport are the credential's, and may be nil. Sign is the last thing done to a request before it
	// leaves. Neither is for a request that a redirect has taken to another origin.
	Sign      func(*http.Request) error
	Transport http.RoundTripper

	body    []*file
	preview any
	// json means that the body is the preview's JSON. It is written only for a request that is sent.
	json    bool
	marshal sync.Once
}

func (w *Wire) parts() []*file {
	if w.json {
		w.marshal.Do(func() { w.body = []*file{{data: doc.Marshal(w.preview)}} })
	}
	return w.body
}

// Request returns a fresh request with the same bytes as every other. It fails,
// as does a read of its body, with a fault.Validation error if a file has changed
// since Bind. No file is held open until the body is read.
func (w *Wire) Request(ctx context.Context) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, w.Method, "", nil)
	if err != nil {
		return nil, fault.From(err, fault.Config)
	}
	u := *w.URL
	req.URL, req.Host, req.Header = &u, u.Host, w.Header.Clone()
	for _, f := range w.parts() {
		r, err := f.reader()
		if err != nil {
			return nil, err
		}
		r.Close()
		req.ContentLength += f.size()
	}
	if req.ContentLength > 0 {
		req.Body = w.open()
		req.GetBody = func() (io.ReadCloser, error) { return w.open(), nil }
	}
	return req, nil
}

func (w *Wire) open() io.ReadCloser {
	// net/http knows this type, and sends it in one write with the headers.
	if len(w.body) == 1 && w.body[0].info == nil {
		return io.NopCloser(bytes.NewReader(w.body[0].data))
	}
	return &bodyReader{rest: w.body}
}

// Preview returns the body for showing: JSON as its tree, a form or text as a
// string, multipart as an object of parts, a file by name and size, or nil.
func (w *Wire) Preview() any { return doc.Clone(w.preview) }

func (f *file) preview() any {
	shown := doc.Clone(f.spec).(*doc.Object)
	shown.Set("bytes", json.Number(strconv.FormatInt(f.size(), 10)))
	return shown
}

// bodyReader reads files in turn, with one open at a time.
type bodyReader struct {
	mu      sync.Mutex // net/http may close a body during a read
	rest    []*file
	current io.ReadCloser
	closed  bool
}

func (r *bodyReader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return 0, fs.ErrClosed
	}
	for len(r.rest) > 0 {
		if r.current == nil {
			if r.current, err = r.rest[0].reader(); err != nil {
				return 0, err
			}
		}
		// Both kinds of reader give io.EOF only with no bytes.
		if n, err = r.current.Read(p); !errors.Is(err, io.EOF) {
			return n, err
		}
		r.current.Close()
		r.current, r.rest = nil, r.rest[1:]
	}
	return 0, io.EOF
}

func (r *bodyReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	current := r.current
	r.closed, r.current = true, nil
	if current == nil {
		return nil
	}
	return current.Close()
}
