package tape

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// maxSpelt is the size of the largest body of a request that is written out. A larger one is known by its hash.
const maxSpelt = 1 << 20

var requestFields = []string{"method", "path", "query", "headers", "body"}

// Describe returns a request as a tape has it, and closes its body. The host is no part of it.
func (s *Scrubber) Describe(req *http.Request) (*doc.Object, error) {
	headers := &doc.Object{}
	for _, name := range slices.Sorted(maps.Keys(req.Header)) {
		value := strings.Join(req.Header[name], ", ")
		if secretHeader(name) {
			s.noteParts(value)
		} else if !strings.Contains(value, redact.Mark) && !incidentalHeader.MatchString(name) &&
			!slices.Contains([]string{"Accept", "Accept-Encoding", "Content-Type", "User-Agent"}, name) {
			headers.Set(strings.ToLower(name), value)
		}
	}
	request := present("method", req.Method, "path", req.URL.EscapedPath(), "query", fields(req.URL.RawQuery),
		"headers", headers)
	for name, value := range request.Obj("query").All() {
		if secretInURL(name) {
			request.Obj("query").Set(name, s.hide(value))
		}
	}
	if req.Body != nil {
		defer req.Body.Close()
		body, err := describeBody(req.Body, req.Header.Get("Content-Type"))
		if err != nil {
			return nil, err
		}
		request.Set("body", body)
	}
	return withoutDrawnIDs("", s.clean(request)).(*doc.Object), nil
}

// fields reads a query or a form. A name that comes more than once has a list.
func fields(encoded string) *doc.Object {
	o := &doc.Object{}
	for pair := range strings.SplitSeq(encoded, "&") {
		if name, value, _ := strings.Cut(pair, "="); pair != "" {
			addField(o, unescaped(name), unescaped(value))
		}
	}
	return o
}

func unescaped(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return text
}

func addField(o *doc.Object, name string, value any) {
	if earlier, repeated := o.Lookup(name); repeated {
		list, isList := earlier.([]any)
		if !isList {
			list = []any{earlier}
		}
		value = append(list, value)
	}
	o.Set(name, value)
}

func describeBody(body io.Reader, contentType string) (any, error) {
	mediaType, params, _ := mime.ParseMediaType(contentType) // one that cannot be read is taken for bytes
	if strings.HasPrefix(mediaType, "multipart/") && params["boundary"] != "" {
		return describeParts(multipart.NewReader(body, params["boundary"]))
	}
	start, err := io.ReadAll(io.LimitReader(body, maxSpelt+1))
	switch {
	case err != nil:
		return nil, err
	case len(start) > maxSpelt || !isText(start):
		return describeBytes(io.MultiReader(bytes.NewReader(start), body))
	case mediaType == "application/x-www-form-urlencoded":
		return fields(string(start)), nil
	}
	if tree := asTree(start); tree != nil && strings.HasSuffix(mediaType, "json") {
		return tree, nil
	}
	return string(start), nil
}

func describeParts(parts *multipart.Reader) (any, error) {
	all := &doc.Object{}
	for {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		var value any
		if name := part.FileName(); name == "" {
			value, err = describeBody(part, part.Header.Get("Content-Type"))
		} else if value, err = describeBytes(part); err == nil {
			value.(*doc.Object).Set("filename", name)
		}
		if err != nil {
			return nil, err
		}
		addField(all, part.FormName(), value)
	}
}

func describeBytes(r io.Reader) (*doc.Object, error) {
	sum := sha256.New()
	n, err := io.Copy(sum, r)
	return doc.Of("bytes", number(n), "sha256", hex.EncodeToString(sum.Sum(nil))), err
}

func isText(body []byte) bool { return utf8.Valid(body) && bytes.IndexByte(body, 0) < 0 }

// asTree returns nil for text that is not JSON which a tape can hold as it is.
func asTree(text []byte) any {
	const room = 16 // for the tape's own levels
	if doc.NestedDeeper(text, doc.MaxDepth-room) {
		return nil
	}
	tree, err := doc.ParseJSON("", text)
	if err != nil {
		return nil
	}
	return tree
}
