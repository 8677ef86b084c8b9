// Package payload reads the body of a provider's reply.
package payload

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

// Reply is what a caller is given and the journal keeps. It holds no credential.
type Reply struct {
	Status      int    `json:"status,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	Body        []byte `json:"body,omitempty"`
	Location    string `json:"location,omitempty"`
	// Headers are kept only where a replay may need them.
	Headers map[string]string `json:"headers,omitempty"`
	// File holds the body instead, when it was too long.
	File string `json:"file,omitempty"`
	// Lost says why there is no body, when it could not be read.
	Lost string `json:"lost,omitempty"`
	// Parts says where the store has the body, if that is not in the journal's record.
	Parts *Parts `json:"parts,omitempty"`
}

// Parts names a body that package longresult has stored.
type Parts struct {
	ID    string `json:"id"`
	Bytes int64  `json:"bytes"`
}

// MediaType returns the content type without its parameters.
func (r *Reply) MediaType() string { return httptext.MediaType(r.ContentType) }

// Stream reports whether the body is a series of events or JSON lines.
func (r *Reply) Stream() bool {
	return slices.Contains([]string{
		"text/event-stream", "application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonl",
		"application/jsonlines", "application/x-jsonlines", "application/json-seq",
	}, r.MediaType())
}

// Binary reports whether the body would not survive as a JSON string, or is a file by its type.
func (r *Reply) Binary() bool {
	return len(r.Body) > 0 && (r.isFile() || !isText(r.Body))
}

func (r *Reply) isFile() bool {
	t := r.MediaType()
	family, _, _ := strings.Cut(t, "/")
	return slices.Contains([]string{"image", "audio", "video", "font"}, family) && !strings.HasSuffix(t, "+xml") ||
		slices.Contains([]string{"application/octet-stream", "application/pdf", "application/zip"}, t)
}

// Data returns the body as JSON: itself if it is that and not too deep, or else
// its text. It is nil for a body that is empty, binary or in a file.
func (r *Reply) Data() json.RawMessage {
	if len(r.Body) == 0 || r.Binary() {
		return nil
	}
	if text := r.likelyJSON(); text != nil && doc.Valid(text) && !r.TooDeep() {
		return text
	}
	return doc.Quote(r.Body)
}

// TooDeep reports whether the body looks like JSON of more than doc.MaxReplyDepth levels.
func (r *Reply) TooDeep() bool {
	return doc.NestedDeeper(r.likelyJSON(), doc.MaxReplyDepth) && !r.Binary()
}

func (r *Reply) likelyJSON() []byte {
	text := bytes.TrimSpace(bytes.TrimPrefix(r.Body, []byte("\ufeff")))
	if len(text) == 0 || r.Stream() {
		return nil
	}
	// Plenty of servers label JSON as text, but "42" as text/plain is text.
	if strings.HasSuffix(r.MediaType(), "json") || text[0] == '{' || text[0] == '[' {
		return text
	}
	return nil
}
