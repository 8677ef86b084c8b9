package arazzo

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/text/doc"
)

// shelf is a Library of one small API, and of other documents by name.
type shelf map[string]*Document

func (l shelf) Open(_ *Document, s Source) (*Document, error) {
	if s.Name == "lost" {
		return nil, errors.New("there is no file")
	}
	return l[s.Name], nil
}

func (shelf) Tools(Source, Locator) ([]*tool.Tool, error) {
	bodies := []tool.Body{{ContentType: "application/json"}, {ContentType: "application/x-www-form-urlencoded"},
		{ContentType: "application/xml"}}
	return []*tool.Tool{
		{ID: "api.list", OperationID: "list", Method: "GET", Path: "/things",
			Params: []tool.Param{{Name: "page", In: "query"}}},
		{ID: "api.get", OperationID: "get", Method: "GET", Path: "/things/{id}",
			Params: []tool.Param{{Name: "id", In: "path", Required: true}}},
		{ID: "api.make", OperationID: "make", Method: "POST", Path: "/things", Bodies: bodies},
		{ID: "api.pay", OperationID: "pay", Method: "POST", Path: "/pay",
			Bodies: []tool.Body{{ContentType: "application/json", Schema: []byte(`{"required":["sum"]}`)}}},
	}, nil
}

const head = "arazzo: 1.1.0\ninfo: {title: T, version: '1'}\nsourceDescriptions: [{name: api, url: api.yaml}]\n"

func document(t *testing.T, name, text string) *Document {
	t.Helper()
	v, err := doc.Parse("t.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return &Document{Name: name, Root: v.(*doc.Object)}
}

// program compiles a document's first workflow, and passes it through JSON as a store would.
func program(t *testing.T, workflows string) *Program {
	t.Helper()
	return first(t, Compile(document(t, "t", head+"workflows:\n"+workflows), shelf{}))
}

func first(t *testing.T, c *Compiled) *Program {
	t.Helper()
	if len(c.Problems) > 0 {
		t.Fatal(c.Problems)
	}
	text, err := json.Marshal(c.Program(c.Workflows[0]))
	p := &Program{}
	if err != nil || json.Unmarshal(text, p) != nil {
		t.Fatal(err)
	}
	return p
}

// script is a Host that gives its replies in turn, the last one for ever, and notes what it is asked.
type script struct {
	replies []interp.Reply
	calls   []Call
	log     []string
}

func (s *script) Step(c Call) (interp.Reply, error) {
	if s.calls = append(s.calls, c); c.N != len(s.calls) {
		return interp.Reply{}, fmt.Errorf("call %d is numbered %d", len(s.calls), c.N)
	}
	s.log = append(s.log, strings.TrimSuffix(c.Step+" "+string(c.Args), " {}"))
	return s.replies[min(c.N, len(s.replies))-1], nil
}

func (s *script) Sleep(d time.Duration) error {
	s.log = append(s.log, "sleep "+d.String())
	return nil
}

func ok(body string) interp.Reply { return interp.Reply{Status: 200, Body: json.RawMessage(body)} }

func made(body string) interp.Reply {
	return interp.Reply{Status: 201, Body: json.RawMessage(body), Applied: true}
}

func refused(status int) interp.Reply {
	return interp.Reply{Status: status, Failure: &fault.Error{Category: fault.ProviderRejected,
		Message: fmt.Sprint("answered ", status), StatusCode: status}}
}

// trace runs a program, and returns its calls and its end on one line.
func trace(t *testing.T, p *Program, inputs string, replies ...interp.Reply) string {
	t.Helper()
	host := &script{replies: replies}
	outcome, err := Run(p, json.RawMessage(inputs), host)
	switch {
	case err != nil:
		host.log = append(host.log, "stopped: "+err.Error())
	case outcome.Failure != nil:
		host.log = append(host.log, "failed at "+outcome.Failure.Step+": "+outcome.Failure.Message)
	default:
		host.log = append(host.log, string(outcome.Outputs))
	}
	return strings.Join(host.log, "; ")
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("\ngot  %s\nwant %s", got, want)
	}
}
