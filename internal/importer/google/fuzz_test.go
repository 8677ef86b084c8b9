package google

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

// FuzzCompile checks that any document is refused as a bad one, or gives tools that can be stored, and whose
// valid arguments make a request to the endpoint's host.
func FuzzCompile(f *testing.F) {
	seed, err := os.ReadFile("testdata/notes.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add([]byte(`{"methods":{"a":1,"b":{"httpMethod":"POST","path":"{",` +
		`"request":{"$ref":"a/b"},"response":{"$ref":"c"}}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		root, _ := doc.ParseObject("discovery", text)
		api, err := Compile(t.Context(), root)
		if err != nil {
			if fault.From(err, fault.Internal).Category != fault.Config {
				t.Fatal(err)
			}
			return
		}
		for _, one := range api.Tools {
			args := sample.Args(one)
			if _, err := json.Marshal([]any{one, one.Demo, args, request.InputSchema(one)}); err != nil ||
				one.ID == "" {
				t.Fatalf("%+v: %v", one, err)
			}
			call, err := request.Bind(one, args, request.Options{})
			if err != nil {
				continue
			}
			if wire, err := call.Encode("https://notes.test"); err != nil || wire.URL.Host != "notes.test" {
				t.Fatalf("%s: %+v, %v", one.ID, wire, err)
			}
		}
	})
}
