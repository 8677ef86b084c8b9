package server

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// maxJSON is the limit on arguments, and room for the rest of a call.
const maxJSON = 17 << 20

// decodeRequest sets the JSON fields of *into from the path, and from the query of a GET or the body of a POST or PUT.
func decodeRequest(r *http.Request, into any) (err error) {
	var fields *doc.Object
	if r.Method == http.MethodPost || r.Method == http.MethodPut {
		fields, err = jsonBody(r)
	} else {
		fields, err = queryFields(r.URL.RawQuery, reflect.TypeOf(into).Elem())
	}
	if err == nil {
		err = addPathFields(r, fields)
	}
	if err == nil {
		err = doc.Decode(fields, into, "the request")
	}
	if err != nil {
		return fault.From(err, fault.Validation)
	}
	return nil
}

func addPathFields(r *http.Request, fields *doc.Object) error {
	for _, name := range client.PathFields() {
		value := r.PathValue(name)
		if value == "" {
			continue
		} else if name != "id" && fields.Has(name) && fields.Str(name) != value {
			return fault.New(fault.Validation, "the request gives another %s than its path does", name)
		}
		fields.Set(name, value)
	}
	return nil
}

// jsonBody insists on the media type, which another site's form cannot send.
func jsonBody(r *http.Request) (*doc.Object, error) {
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if media != "application/json" && r.ContentLength != 0 {
		return nil, fault.New(fault.Validation, "the body must be sent as application/json")
	}
	return readObject(r.Body)
}

func readObject(body io.Reader) (*doc.Object, error) {
	text, err := doc.ReadAll("the request", body, maxJSON)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return &doc.Object{}, err
	}
	return doc.ParseObject("the request", text)
}

// queryFields gives each value the type of its field. What does not fit stays text, for Decode to name.
func queryFields(rawQuery string, of reflect.Type) (*doc.Object, error) {
	query, err := url.ParseQuery(rawQuery)
	kinds, fields := map[string]reflect.Kind{}, &doc.Object{}
	for _, f := range reflect.VisibleFields(of) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if kinds[name] = f.Type.Kind(); f.Type.Kind() == reflect.Pointer {
			kinds[name] = f.Type.Elem().Kind()
		}
	}
	for name, texts := range query {
		values := make([]any, len(texts))
		for i, text := range texts {
			values[i] = text
			isInt := kinds[name] == reflect.Int || kinds[name] == reflect.Int64
			if _, err := strconv.ParseInt(text, 10, 64); err == nil && isInt {
				values[i] = json.Number(text)
			} else if yes, err := strconv.ParseBool(text); err == nil && kinds[name] == reflect.Bool {
				values[i] = yes
			}
		}
		if fields.Set(name, values); len(values) == 1 {
			fields.Set(name, values[0])
		}
	}
	return fields, err
}

func reply(w http.ResponseWriter, status int, v any) {
	text, err := doc.Encode(v)
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(text) // the client has gone
}

func fail(w http.ResponseWriter, err error) {
	e := fault.From(err, fault.Internal)
	reply(w, statusOf(e), e)
}

// statusOf keeps 401 for the server's own token, and 503 for a request that had no effect.
func statusOf(e *fault.Error) int {
	switch e.Category {
	case fault.Validation:
		return http.StatusBadRequest
	case fault.PolicyDenied, fault.ApprovalRequired, fault.PolicyError:
		return http.StatusForbidden
	case fault.NotFound:
		return http.StatusNotFound
	case fault.OutcomeUnknown, fault.PossibleDuplicate, fault.Cancelled:
		return http.StatusConflict
	case fault.RateLimit:
		return http.StatusTooManyRequests
	case fault.Timeout:
		return http.StatusGatewayTimeout
	case fault.Internal, fault.Config:
		if e.Retryable && e.Outcome != fault.Unknown && e.Outcome != fault.Succeeded {
			return http.StatusServiceUnavailable
		}
		return http.StatusInternalServerError
	}
	return http.StatusBadGateway
}
