package request

import (
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// pinned gives a tool pins, as a glob does.
func pinned(t *testing.T, to *tool.Tool, pins string) *tool.Tool {
	for field, value := range object(t, pins).All() {
		p, _ := NewPin(to, field, value, false)
		to.Pins = append(to.Pins, p)
	}
	return to
}

func TestAPinIsFilledInAndTakesNoOtherValue(t *testing.T) {
	const fields = `{"type":"object","required":["team"],"properties":{"team":{"type":"integer"},"title":{"type":"string"},
		"meta":{"type":"object","properties":{"org_id":{"type":"string"}}}}}`
	const bodyPins, sent = `{"body.team":7,"body.meta.org_id":"acme"}`, `"body":{"meta":{"org_id":"acme"},"team":7}`
	for _, c := range []struct {
		tool              *tool.Tool
		pins, want        string
		accepted, refused []string
	}{
		{
			op("GET /repos/{owner}", param("query tags form*", `{"type":"array"}`), param("query filter form*", `{"type":"object"}`)),
			`{"params.owner":"acme","params.tags":["a","b"],"headers.x-team":"7"}`,
			`{"headers":{"X-Team":"7"},"params":{"owner":"acme","tags":["a","b"]}}`,
			[]string{`{}`, `{"owner":"acme","tags":["a","b"]}`, `{"params":{"owner":null},"headers":{"X-TEAM":"7"}}`},
			[]string{
				`{"owner":"evil"}`, `{"params":{"owner":"Acme"}}`, `{"params":"{\"owner\":\"evil\"}"}`, `{"owner":["acme","evil"]}`,
				`{"Owner":"evil"}`, `{"owner[]":"evil"}`, `{"filter":{"owner":"evil"}}`, `{"filter":{"OWNER":"evil"}}`,
				`{"tags":["a"]}`, `{"tags[]":"c"}`, `{"tags":[]}`, `{"headers":{"x-team":"8"}}`, `{"headers":{"X_Team":"8"}}`,
			},
		},
		{
			op("POST /issues", body(jsonType, fields), body("text/plain", `{"type":"string"}`)), bodyPins, sent,
			[]string{`{}`, `{"team":"7"}`, `{"body":{"team":null,"meta":{}}}`, `{"body":"{\"team\":7}"}`, `{"meta":{"org_id":"acme"}}`},
			[]string{
				`{"team":8}`, `{"body":{"team":8}}`, `{"body":"{\"team\":8}"}`, `{"body":{"Team":8}}`, `{"body":{"meta":"x"}}`,
				`{"body":{"meta":{"orgId":"evil"}}}`, `{"body":{"META":{"org_id":"evil"}}}`, `{"body":[1]}`, `{"params":{"team":8}}`,
				`{"params":{"meta[org_id]":"evil"}}`, `{"body":{"$text":"{\"team\":8}"}}`, `{"team":7,"body":{"team":8}}`,
				`{"headers":{"Content-Type":"text/plain"},"body":"{\"team\":8}"}`,
			},
		},
		{
			op("POST /issues", body(formType, fields)), bodyPins, sent,
			[]string{`{}`, `{"body":"team=7"}`, `{"body":{"meta[org_id]":"acme"}}`},
			[]string{`{"body":"team=8"}`, `{"body":"team=7&team=8"}`, `{"body":{"meta[org_id]":"evil"}}`, `{"body":{"team[]":8}}`},
		},
		{ // a glob's pin, for a tool that lacks the input
			op("GET /user"), `{"params.owner":"acme"}`, `{"headers":{},"params":{}}`, []string{`{}`}, []string{`{"owner":"evil"}`},
		},
		{ // the address of a next page
			op("GET /issues?org=evil", param("path org simple", `{}`)), `{"params.org":"acme"}`, "", nil, []string{`{}`},
		},
	} {
		pinned(t, c.tool, c.pins)
		for _, opts := range []Options{{}, {NoValidate: true}} {
			for _, args := range c.accepted {
				call, err := Bind(c.tool, object(t, args), opts)
				if err == nil { // as a kept request is
					call, err = Bind(c.tool, call.Args(), opts)
				}
				if err != nil {
					t.Errorf("%s with %s: %v", c.pins, args, err)
				} else if got := string(doc.Canonical(call.Args())); !strings.Contains(got, c.want) {
					t.Errorf("%s with %s gave %s", c.pins, args, got)
				}
			}
			for _, args := range c.refused {
				if call, err := Bind(c.tool, object(t, args), opts); err == nil {
					t.Errorf("%s took %s as %s", c.pins, args, doc.Marshal(call.Args()))
				}
			}
		}
	}
}

func TestAPinLeavesTheSchema(t *testing.T) {
	create := op("POST /repos/{owner}/{repo}", body(jsonType, `{"$ref":"#/$defs/Issue"}`))
	create.Defs = []byte(`{"Issue":{"allOf":[{"$ref":"#/$defs/Team"}],"properties":{"in":{"$ref":"#/$defs/Team"},"tag":{"$ref":"#/$defs/Tag"}}},
		"Team":{"required":["team"],"properties":{"team":{},"name":{}}},"Tag":{"type":"string"}}`)
	shown := string(doc.Marshal(InputSchema(pinned(t, create, `{"params.owner":"acme","body.team":7,"body.in.team":7}`))))
	if strings.Contains(shown, "owner") || strings.Contains(shown, "team") || strings.Count(shown, `"name"`) != 2 ||
		!strings.Contains(shown, `"required":["repo"]`) || !strings.Contains(shown, `"$defs":{"Tag":{"type":"string"}}`) {
		t.Errorf("the schema is %s", shown)
	}
}
