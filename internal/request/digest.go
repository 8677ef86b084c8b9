package request

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// WireDigest returns the SHA-256, in hex, of the request as it would be sent to
// base, less the given places. Arguments that are spelt differently and give the
// same request have the same one. The order of fields does not count.
func (c *Call) WireDigest(base string, without ...Extra) (string, error) {
	// Each place gets one value, whatever the caller gave there or left out.
	var blanks []Extra
	bare := *c
	for _, e := range without {
		fields, _ := bare.body.(*doc.Object)
		if e.In != tool.InBody {
			blanks = append(blanks, Extra{In: e.In, Name: e.Name, Value: "-"})
		} else if fields.Has(e.Name) {
			fields = fields.Copy()
			fields.Delete(e.Name)
			bare.body, bare.hasBody = fields, fields.Len() > 0
		}
	}
	if fields, ok := bare.body.(*doc.Object); ok && c.media.kind == multipartBody {
		bare.body = sortedFields(fields)
	}
	w, err := bare.Encode(base, blanks...)
	if err != nil {
		return "", err
	}
	h := sha256.New()
	add := func(texts ...string) {
		for _, text := range texts {
			fmt.Fprintf(h, "%d:%s", len(text), text)
		}
	}
	add(w.Method, w.URL.Scheme, strings.ToLower(w.URL.Host), w.URL.EscapedPath(),
		pairsByName(w.URL.RawQuery, "&", tool.InQuery, blanks))
	add(pairsByName(w.Header.Get("Cookie"), "; ", tool.InCookie, blanks))
	unframed := func(text string) string { return strings.ReplaceAll(text, c.boundary, "") }
	for _, name := range slices.Sorted(maps.Keys(w.Header)) {
		if name != "Cookie" && !anyAt(blanks, tool.InHeader, name) &&
			(name != "User-Agent" || w.Header.Get(name) != "errand") {
			add(name, unframed(w.Header.Get(name)))
		}
	}
	if c.tool.GraphQL != nil { // the operation counts, and the selection does not: it changes only the reply
		add(c.tool.Path, c.tool.GraphQL.Document)
		fields, _ := bare.body.(*doc.Object)
		add(string(doc.Canonical(fields)))
		return hex.EncodeToString(h.Sum(nil)), nil
	}
	if c.media.kind == jsonBody {
		if w.json || len(w.body) > 0 {
			doc.WriteCanonical(h, bare.body)
		}
		return hex.EncodeToString(h.Sum(nil)), nil
	}
	for i, f := range w.parts() {
		switch {
		case c.media.kind == formBody:
			add(pairsByName(string(f.data), "&", "", nil))
		case c.media.kind == multipartBody && i%2 == 0: // framing and files take turns
			_, err = io.WriteString(h, unframed(string(f.data)))
		default:
			err = f.copyTo(h)
		}
		if err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(h.Sum(nil)), nil
}

func sortedFields(fields *doc.Object) *doc.Object {
	sorted := &doc.Object{}
	for _, name := range slices.Sorted(slices.Values(fields.Keys())) {
		sorted.Set(name, fields.Get(name))
	}
	return sorted
}

// pairsByName sorts a list of name=value by name, so that the values of one name keep their order.
func pairsByName(text, separator, place string, without []Extra) string {
	name := func(pair string) string {
		name, _, _ := strings.Cut(pair, "=")
		return name
	}
	pairs := slices.DeleteFunc(strings.Split(text, separator), func(pair string) bool {
		return pair == "" || anyAt(without, place, name(pair))
	})
	slices.SortStableFunc(pairs, func(a, b string) int { return strings.Compare(name(a), name(b)) })
	return strings.Join(pairs, separator)
}

func (f *file) copyTo(w io.Writer) error {
	r, err := f.reader()
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(w, r)
	return err
}
