package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// ask makes a request of a route such as "GET /v1/calls/{id}". The JSON fields of in fill the path, and then
// the query of a GET or DELETE, or the body. Unless it is repeatable, one that may have arrived is not sent again.
func (c *Client) ask(ctx context.Context, route string, in, out any, repeatable bool, limit time.Duration) error {
	method, path, body, err := encode(route, in)
	if err != nil {
		return err
	}
	for n, until := 0, time.Now().Add(limit); ; n++ {
		s := c.askOnce(ctx, method, path, body, out)
		switch {
		case s == nil:
			return nil
		case s.doubt && !repeatable:
			return fault.Hinted(s.Error, "the server may have done it; look before you try again")
		case !s.final && pause(ctx, n, until):
		case ctx.Err() != nil:
			return fault.From(ctx.Err(), fault.Timeout)
		default:
			return s.Error
		}
	}
}

func (c *Client) askOnce(ctx context.Context, method, path string, body []byte, out any) *tryFailure {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	resp, s := c.send(ctx, method, path, http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}},
		bytes.NewReader(body))
	if s != nil {
		return s
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return c.broken(err, true)
	}
	if err := json.Unmarshal(text, out); err != nil {
		return final(fault.New(fault.Internal, "the server's answer cannot be read: %w", err))
	}
	return nil
}

// PathFields lists the fields of a request that a route's path can hold.
func PathFields() []string { return []string{"id", "tenant", "name"} }

func encode(route string, in any) (method, path string, body []byte, err error) {
	method, path, _ = strings.Cut(route, " ")
	v, err := doc.From(in)
	fields, ok := v.(*doc.Object)
	if !ok {
		return "", "", nil, errors.Join(err, errors.New("a request must be an object"))
	}
	for _, name := range PathFields() {
		if value := fields.Str(name); strings.Contains(path, "{"+name+"}") {
			if strings.Trim(value, ".") == "" { // it would name another route
				return "", "", nil, fault.New(fault.NotFound, "nothing has the %s %q", name, value)
			}
			path = strings.Replace(path, "{"+name+"}", url.PathEscape(value), 1)
			fields.Delete(name)
		}
	}
	if method != http.MethodGet && method != http.MethodDelete {
		return method, path, doc.Marshal(fields), nil
	}
	query := url.Values{}
	for name, value := range fields.All() {
		values, isList := value.([]any)
		if !isList && value != nil {
			values = []any{value}
		}
		for _, v := range values {
			query.Add(name, fmt.Sprint(v))
		}
	}
	return method, path + "?" + query.Encode(), nil, nil
}
