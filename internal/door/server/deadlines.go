package server

import (
	"io"
	"net/http"
	"time"
)

// A client that sends or reads nothing for this long is cut off.
const idleTimeout = time.Minute

// deadlineBody gives each read of a body its own deadline, so that a long upload is fine and a stalled one is not.
type deadlineBody struct {
	io.ReadCloser
	control *http.ResponseController
}

func (b deadlineBody) Read(p []byte) (int, error) {
	_ = b.control.SetReadDeadline(time.Now().Add(idleTimeout)) // a test's recorder has none
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		_ = b.control.SetReadDeadline(time.Time{}) // or it would look like a client that has gone
	}
	return n, err
}

// response notes the status, and gives each write a deadline.
type response struct {
	http.ResponseWriter
	control *http.ResponseController
	status  int
}

func (w *response) WriteHeader(status int) {
	w.status = status
	_ = w.control.SetWriteDeadline(time.Now().Add(idleTimeout))
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(p []byte) (int, error) {
	if w.status == 0 {
		w.status = http.StatusOK
	}
	_ = w.control.SetWriteDeadline(time.Now().Add(idleTimeout))
	return w.ResponseWriter.Write(p)
}

// FlushError lifts the deadline afterwards, since over HTTP/2 it would end a stream that is only quiet.
func (w *response) FlushError() error {
	defer w.control.SetWriteDeadline(time.Time{}) //nolint:errcheck // as above
	return w.control.Flush()
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }
