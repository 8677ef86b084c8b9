package tape

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/payload"
)

// Message is a reply as it comes off the wire.
type Message struct {
	Status int
	Header http.Header
	Body   []byte
}

// idleHeader matches those of a reply that say nothing about the call, or change at every one.
var idleHeader = regexp.MustCompile(`(?i)^(access-control-.*|age|alt-svc|cache-control|cf-.*|connection|` +
	`content-length|content-security-policy.*|expires|keep-alive|nel|pragma|referrer-policy|report-to|` +
	`server|server-timing|strict-transport-security|transfer-encoding|vary|via|x-cache.*|x-content-type-options|` +
	`x-frame-options|x-runtime|x-served-by|x-xss-protection)$`)

// quotaHeader matches the counts that fall with each request. Only a refusal needs them.
var quotaHeader = regexp.MustCompile(`(?i)rate-?limit`)

// Keep returns a reply as a tape has it. JSON is laid out for reading, unless the caller wants the very bytes.
func (s *Scrubber) Keep(m Message, exact bool) *Reply {
	r := &Reply{Status: m.Status, Headers: &doc.Object{}}
	body := payload.Reply{ContentType: m.Header.Get("Content-Type"), Body: m.Body}
	if decoded := body; decoded.Decode() && (!exact || s.holdsSecret(decoded.Body)) {
		body = decoded
	}
	for _, name := range slices.Sorted(maps.Keys(m.Header)) {
		switch value := strings.Join(m.Header[name], ", "); {
		case secretHeader(name):
			s.noteParts(value)
		case name == "Content-Type":
			r.Headers.Set("content-type", body.ContentType)
		case idleHeader.MatchString(name), incidentalHeader.MatchString(name):
		case m.Status >= http.StatusBadRequest || !quotaHeader.MatchString(name):
			r.Headers.Set(strings.ToLower(name), strings.ToValidUTF8(value, "\ufffd"))
		}
	}
	if !isText(body.Body) {
		r.Base64 = base64.StdEncoding.EncodeToString(s.Secrets.Bytes(body.Body))
	} else if tree := asTree(body.Body); tree != nil && !exact && strings.HasSuffix(body.MediaType(), "json") {
		r.JSON = s.clean(tree)
	} else {
		r.Text, _ = s.clean(string(body.Body)).(string)
	}
	r.Headers, _ = s.clean(r.Headers).(*doc.Object)
	return r
}

// Messages returns the exchange's redirects and its reply, as the provider at an origin would send them now.
// writeBegan is when the write began that this read is to confirm, or zero.
func (x *Exchange) Messages(origin string, writeBegan time.Time) (all []Message) {
	then, _ := time.Parse(time.RFC3339, x.WriteBegan) // Parse has checked any that is there
	restore := func(text string) string {
		if !then.IsZero() && !writeBegan.IsZero() {
			text = moveTimes(text, then, writeBegan)
		}
		return strings.ReplaceAll(text, ownOrigin, origin)
	}
	for _, r := range append(slices.Clip(x.Redirects), x.Reply) {
		if r != nil {
			all = append(all, r.message(restore))
		}
	}
	return all
}

func (r *Reply) message(restore func(string) string) Message {
	m := Message{Status: r.Status, Header: http.Header{}, Body: []byte(restore(r.Text))}
	for name := range r.Headers.All() {
		m.Header.Set(name, restore(r.Headers.Str(name)))
	}
	if r.Base64 != "" {
		m.Body, _ = base64.StdEncoding.DecodeString(r.Base64) // Parse has checked it
	} else if r.JSON != nil {
		m.Body = doc.Marshal(mapLeaves(r.JSON, func(text string, isNumber bool) any {
			if isNumber {
				return json.Number(restore(text))
			}
			return restore(text)
		}))
		if m.Header.Get("Content-Type") == "" { // as in a tape that was written by hand
			m.Header.Set("Content-Type", "application/json")
		}
	}
	return m
}
