package curl

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

// FuzzCompile checks that, whatever follows it, a header's token is in nothing that is saved or shown.
func FuzzCompile(f *testing.F) {
	const token = "Zq81xK20pLm47Vb3Tn"
	for _, seed := range []string{
		`https://a.test/{a}?b=c -d 'e[f]=g'`, `"a.test/$(b)${c}" -F $'d=\x41\'' -sXPUT`, `^"a.test^" -d ^"^{^}^"`,
		"a.test/" + token + " -H 'x: " + token + "'",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		one, warnings, err := Compile(t.Context(), `curl -H "Authorization: Bearer `+token+`" `+rest)
		saved, _ := json.Marshal([]any{one, warnings, err})
		if strings.Contains(string(saved), token) && !strings.Contains(rest, token[2:]) {
			t.Fatalf("the token is in %s", saved)
		}
	})
}

// FuzzCommand checks that any text is refused as bad input, or gives a tool whose request can be built and sent.
func FuzzCommand(f *testing.F) {
	for _, seed := range []string{
		`$ curl -G "https://a.test/{a}/%B_C%?b=c" -d 'e[f]=g' -u a:b > out`,
		"```\ncurl a.test/:id \\\n> -H 'X-A: b' --json @- <<E\n{\"a\":[1]}\nE\n```",
		`C:\>curl ^"a.test^" -F f=@a -b c=d`, `curl $API/a -T f --aws-sigv4 aws:amz:r:s`,
		`curl 0%0`, `curl a.test -H "X A: b"`, `curl a.test -H $'Accept: a/\nb'`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		one, _, err := Compile(t.Context(), text)
		if err != nil {
			if fault.From(err, fault.Internal).Category != fault.Validation {
				t.Fatal(err)
			}
			return
		}
		endpoint := "https://endpoint.test"
		if !strings.HasPrefix(one.Server, "{") {
			endpoint = one.Server
		}
		if _, err := project.ParseEndpoint(endpoint); err != nil {
			t.Fatalf("%q %v", endpoint, err)
		}
		args, supplied := sample.Args(one), []request.Extra{}
		if one.Auth != nil {
			for _, a := range append(one.Auth.Also, *one.Auth) {
				if a.Name != "" {
					supplied = append(supplied, request.Extra{In: a.In, Name: a.Name, Value: "key"})
				}
			}
		}
		call, err := request.Bind(one, args, request.Options{Supplied: supplied})
		if err != nil {
			t.Fatalf("%s: %v", doc.Marshal(args), err)
		}
		wire, err := call.Encode(endpoint, supplied...)
		if err != nil {
			t.Fatal(err)
		}
		if req, err := wire.Request(t.Context()); err != nil || req.Write(io.Discard) != nil {
			t.Fatalf("net/http cannot write %s: %v", wire.URL, err)
		}
	})
}
