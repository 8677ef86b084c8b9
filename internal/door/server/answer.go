package server

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/remote"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

const chunk = 48 << 10

// answer writes the reply to a call: as frames if the client accepts them, and else as one JSON object.
type answer struct {
	w      http.ResponseWriter
	frames bool
	beat   *time.Timer

	mu    sync.Mutex
	ended bool
}

func newAnswer(w http.ResponseWriter, r *http.Request) *answer {
	a := &answer{w: w, frames: strings.Contains(r.Header.Get("Accept"), client.Stream)}
	if a.frames {
		w.Header().Set("Content-Type", client.Stream)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Accel-Buffering", "no") // nginx would hold the frames back
		a.mu.Lock()
		defer a.mu.Unlock()
		a.beat = time.AfterFunc(client.Heartbeat, func() { _ = a.send(client.Frame{}) })
	}
	return a
}

func (a *answer) send(f client.Frame) error {
	text, err := doc.Encode(f)
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil || a.ended || !a.frames {
		return err
	}
	a.beat.Reset(client.Heartbeat)
	// The last frame leaves with the end of the reply, in one packet.
	a.ended = f.Result != nil || f.Error != nil
	if _, err := a.w.Write(text); err != nil || a.ended {
		return err
	}
	return http.NewResponseController(a.w).Flush()
}

// close must be called before the handler returns.
func (a *answer) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended = true; a.beat != nil {
		a.beat.Stop()
	}
}

// Write sends part of a provider's body.
func (a *answer) Write(p []byte) (int, error) {
	for part := range slices.Chunk(p, chunk) {
		if err := a.send(client.Frame{Body: part}); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// succeed sends a result, and a body if it is not nil. receipt is the id to acknowledge, if any.
func (a *answer) succeed(result any, body io.Reader, receipt string) error {
	if r, ok := result.(*api.Result); ok && body == nil {
		return a.sendResult(r, receipt)
	}
	text, err := doc.Encode(result)
	switch {
	case err != nil:
		return err
	case a.frames && body != nil:
		if _, err := io.Copy(a, body); err != nil {
			return err
		}
		fallthrough
	case a.frames:
		return a.send(client.Frame{Result: text, Acknowledge: receipt})
	}
	a.w.Header().Set("Content-Type", "application/json")
	if body != nil { // a body of any length becomes the object's first field
		_, _ = io.WriteString(a.w, `{"body":"`) // the last write reports a failure
		encoder := base64.NewEncoder(base64.StdEncoding, a.w)
		if _, err := io.Copy(encoder, body); err != nil || encoder.Close() != nil {
			panic(http.ErrAbortHandler)
		}
		text = append([]byte(`",`), text[1:]...)
	}
	_, err = a.w.Write(text)
	return err
}

// sendResult is succeed for a result whose data may be long.
func (a *answer) sendResult(r *api.Result, receipt string) error {
	a.close()
	if a.frames {
		return remote.WriteResult(a.w, r, receipt)
	}
	a.w.Header().Set("Content-Type", "application/json")
	return r.Write(a.w, "", "\n")
}

// fail sends a last frame that has an error, or in the error's place its wording for a model if that is not nil.
func (a *answer) fail(f client.Frame, worded json.RawMessage) {
	switch {
	case a.frames && worded != nil:
		a.close()
		_ = remote.WriteText(a.w, worded, true, f.Acknowledge) // the client has gone
	case a.frames:
		_ = a.send(f) // likewise
	case worded != nil:
		reply(a.w, statusOf(f.Error), worded)
	default:
		reply(a.w, statusOf(f.Error), struct {
			*fault.Error
			MissingFiles []string     `json:"missing_files,omitempty"`
			StopBatch    *fault.Error `json:"stop_batch,omitempty"`
		}{f.Error, f.MissingFiles, f.StopBatch})
	}
}
