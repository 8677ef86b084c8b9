// Package remote is what errand-server and the SDKs' child process share, so that a program
// gets the same answers from either: when a call ends for want of a caller, its last frame, and toolsets.
package remote

import (
	"encoding/json"
	"io"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/text/doc"
)

// WriteResult writes the last frame of a call that succeeded, with no copy of its data.
// receipt is the id to acknowledge, if any.
func WriteResult(w io.Writer, r *api.Result, receipt string) error {
	return r.Write(w, `{"result":`, frameEnd(receipt))
}

// WriteText writes a last frame whose result, or if failed is set whose error, is JSON already.
func WriteText(w io.Writer, text json.RawMessage, failed bool, receipt string) error {
	start := `{"result":`
	if failed {
		start = `{"error":`
	}
	return doc.WriteAround(w, []byte(start), text, []byte(frameEnd(receipt)))
}

// The receipt comes last, since a client cuts the result's exact text out of the frame.
func frameEnd(receipt string) string {
	if receipt == "" {
		return "}\n"
	}
	return `,"acknowledge":` + string(doc.Marshal(receipt)) + "}\n"
}
