package request

import (
	"testing"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// FuzzShape checks that a manifest's shape is refused, or that every call sends its pinned inputs, and the pinned id.
func FuzzShape(f *testing.F) {
	f.Add(`{"*":{"pin":{"params.id":"a","body.in.team":7,"headers.x-a":"b"},"jq":"."}}`, `{"in":{"team":"7"},"n":1}`)
	f.Add(`{"a":{"pin":{"params.where":{"a":[1]},"body.n":2}}}`, `{"id":1,"where[a][0]":1,"body":"{\"N\":2}"}`)
	const fields = `{"type":"object","properties":{"n":{"type":"number"},"in":{"properties":{"team":{}}}}}`
	f.Fuzz(func(t *testing.T, shape, given string) {
		entry, err := doc.ParseObject("entry", []byte(`{"version":"1","shape":`+shape+`}`))
		args, badArgs := doc.ParseObject("args", []byte(given))
		if err != nil || badArgs != nil {
			return
		}
		i, err := project.ParseIntegration("manifest.json", "a.a", entry)
		if err != nil || len(i.Shapes) == 0 {
			return
		}
		tl := op("POST /things/{id}", param("path id! simple", `{}`),
			param("query where deepObject*", `{"type":"object"}`), body("application/json", fields))
		for field, value := range i.Shapes[0].Pin.All() {
			pin, _ := NewPin(tl, field, value, i.Shapes[0].Exact())
			tl.Pins = append(tl.Pins, pin)
		}
		doc.Marshal(InputSchema(tl))
		call, err := Bind(tl, args, Options{})
		if err != nil {
			if fault.From(err, fault.Internal).Category != fault.Validation {
				t.Fatal(err)
			}
			return
		}
		for _, p := range pinsOf(tl) {
			sent := valueAt(call.Args().Get(p.section), p.names)
			if pinned, isText := p.value.(string); !p.Undeclared && isText && p.section == "params" &&
				p.names[0] == "id" && text(sent) != pinned {
				t.Fatalf("%s is pinned to %s, and is sent as %s", p.Field, p.Value, doc.Marshal(sent))
			} else if !p.Undeclared && sent == nil {
				t.Fatalf("%s is pinned to %s, and is not sent", p.Field, p.Value)
			}
		}
	})
}
