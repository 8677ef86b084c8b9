package policy

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// someTool returns a tool that takes an amount in some places, or in none.
func someTool(r *rand.Rand) *tool.Tool {
	schemas := []string{`{"type":"number"}`, `{"type":"string"}`, `{"type":"array","items":{"type":"number"}}`, `{}`}
	tl := &tool.Tool{ID: "t.call", Method: "POST", Path: "/x"}
	in := pick(r, "", tool.InPath, tool.InQuery, tool.InHeader, tool.InCookie)
	if in != "" {
		p := tool.Param{Name: "amount", In: in, Schema: []byte(pick(r, schemas...)),
			Default: []byte(pick(r, "", "", "", "700"))}
		if p.Style, p.Explode = "form", r.IntN(2) == 0; in == tool.InPath || in == tool.InHeader {
			p.Style = "simple"
		}
		if tl.Params = append(tl.Params, p); in == tool.InPath {
			tl.Path = "/x/{amount}"
		}
	}
	tl.Params = append(tl.Params, tool.Param{Name: "filter", In: tool.InQuery, Schema: []byte(`{"type":"object"}`),
		Encoding: tool.Encoding{Style: "form", Explode: true}})
	schema := pick(r, `{"type":"object"}`, `{"type":"object","properties":{"note":{}}}`,
		`{"type":"object","properties":{"amount":`+pick(r, schemas...)+`}}`)
	for _, i := range r.Perm(4)[:r.IntN(4)] {
		media := []string{"application/json", "application/x-www-form-urlencoded", "multipart/form-data", "*/*"}[i]
		tl.Bodies = append(tl.Bodies, tool.Body{ContentType: media, Schema: []byte(pick(r, schema, schema, `{}`))})
	}
	return tl
}

func someValue(r *rand.Rand) any {
	digits := pick(r, "5", "500", "600", "6e2", "500.01")
	switch r.IntN(12) {
	case 0:
		return pick(r, " ", "+", "00") + digits
	case 1:
		return []any{someValue(r), someValue(r)}
	case 2:
		return pick[any](r, "["+digits+"]", "1,"+digits, []any{"1," + digits}, []any{}, nil)
	case 3:
		return pick(r, doc.Of("$text", digits), doc.Of("$text", digits, "filename", "a"),
			doc.Of("$base64", base64.StdEncoding.EncodeToString([]byte(digits))))
	case 4, 5, 6:
		return digits
	}
	return json.Number(digits)
}

// someArguments puts an amount in one or two places, in any spelling.
func someArguments(r *rand.Rand) *doc.Object {
	args := &doc.Object{}
	for range 1 + r.IntN(2) {
		key, v := pick(r, "amount", "amount", "amount", "Amount", "amount[]", "amount[0]", "other"), someValue(r)
		object := string(doc.Marshal(doc.Of(key, v)))
		switch r.IntN(10) {
		case 0:
			args.Set(key, v)
		case 1:
			args.Ensure("params").Set(key, v)
		case 2:
			args.Ensure("params").Set("filter", pick[any](r, doc.Of(key, v), object))
		case 3:
			args.Ensure("params").Set("filter["+key+"]", v)
		case 4:
			args.Ensure("headers").Set(key, v)
		case 5:
			args.Ensure("headers").Set("cookie", "a=1; "+key+"="+text(v))
		case 6:
			args.Set("body", pick[any](r, object, key+"="+text(v), "%61mount="+text(v), doc.Of("$text", object),
				`{"\u0061mount":`+string(doc.Marshal(v))+`}`))
		case 7:
			args.Set("params", object)
		default:
			args.Ensure("body").Set(key, v)
		}
	}
	if r.IntN(3) == 0 {
		args.Ensure("headers").Set("content-type",
			pick(r, "application/json", "application/x-www-form-urlencoded", "multipart/form-data", "text/plain"))
	}
	return args
}

// amountsIn reads a request with the standard library alone, as a server that
// takes an amount from anywhere, in any case, alone or in a list.
func amountsIn(t *testing.T, req *http.Request) (amounts []float64, named bool) {
	var take func(key string, v any)
	take = func(key string, v any) {
		key, _, _ = strings.Cut(key, "[")
		if !strings.EqualFold(key, "amount") {
			return
		}
		named = true
		if list, ok := v.([]any); ok {
			for _, e := range list {
				take(key, e)
			}
			return
		}
		for item := range strings.SplitSeq(fmt.Sprint(v), ",") {
			if n, err := strconv.ParseFloat(strings.TrimSpace(item), 64); err == nil {
				amounts = append(amounts, n)
			}
		}
	}
	var body []byte
	if req.Body != nil {
		body, _ = io.ReadAll(req.Body)
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	_ = req.ParseMultipartForm(1 << 20) // any other body is left to the lines below
	for _, values := range []map[string][]string{req.Form, req.Header} {
		for key, list := range values {
			for _, v := range list {
				take(key, v)
			}
		}
	}
	for _, c := range req.Cookies() {
		name, _ := url.PathUnescape(c.Name)
		value, _ := url.PathUnescape(c.Value)
		take(name, value)
	}
	if segment, ok := strings.CutPrefix(req.URL.Path, "/x/"); ok {
		take("amount", segment)
	}
	if req.MultipartForm != nil {
		for key, files := range req.MultipartForm.File {
			for _, header := range files {
				f, err := header.Open()
				if err != nil {
					t.Fatal(err)
				}
				content, _ := io.ReadAll(f)
				take(key, string(content))
			}
		}
	}
	var fields map[string]any
	if media, _, _ := mime.ParseMediaType(req.Header.Get("Content-Type")); media != "application/x-www-form-urlencoded" && json.Unmarshal(body, &fields) == nil {
		for key, v := range fields {
			take(key, v)
		}
	}
	return amounts, named
}

func TestNoArgumentFormChangesTheWireUnseen(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	over, notUnder := ruleWith(t, `"when":`+when("amount > 500")),
		ruleWith(t, `"when":`+group("not", when("amount <= 500")))
	required, summed := ruleWith(t, `"when":`+when("amount not_exists")),
		ruleWith(t, `"limit":{"max":1,"per":"1h","sum":"amount"}`)
	seen := map[string]int{}
	for range 20_000 {
		tl, args := someTool(r), someArguments(r)
		call, err := request.Bind(tl, args, request.Options{NoValidate: r.IntN(2) == 0})
		if err != nil {
			continue // refused, so nothing is sent
		}
		wire, err := call.Encode("https://api.example.com")
		if err != nil {
			continue
		}
		req, err := wire.Request(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		amounts, named := amountsIn(t, req)
		largest := slices.Max(append(amounts, 0))
		judge := func(s *Set) Finding { return s.Judge(Call{Tool: tl.ID, Args: call})[0] }
		fail := func(why string) {
			described, _ := json.Marshal(tl)
			t.Fatalf("%s\ntool %s\nargs %s\nwire %s %v %s", why, described, doc.Marshal(args), req.URL, req.Header,
				doc.Marshal(wire.Preview()))
		}
		got, sum := resultOf(judge(over)), judge(summed)
		switch {
		case largest > 500 && (got == "passes" || resultOf(judge(notUnder)) == "passes"):
			fail("a large amount is sent, and a rule against it passes")
		case !named && resultOf(judge(required)) == "passes":
			fail("no amount is sent, and a rule that requires one passes")
		case sum.Err == nil:
			if counted, _ := sum.Amount.Float64(); counted < largest {
				fail("a limit counts less than is sent")
			}
		}
		seen[fmt.Sprint(largest > 500, " ", got)]++
	}
	// A rule that always failed, or arguments that were always refused, would pass the above.
	if seen["true fires"] < 2000 || seen["false passes"] < 2000 || seen["false fires"]*20 > seen["true fires"] {
		t.Errorf("too few cases were decided rightly: %v", seen)
	}
}

// seenOf writes all that a rule can learn of a value.
func seenOf(v any) string {
	switch v := v.(type) {
	case *request.Blob:
		content, _ := v.Text()
		return fmt.Sprintf("file(%q %q %q)", v.Filename, v.ContentType, content)
	case []any:
		seen := ""
		for _, e := range v {
			seen += seenOf(e) + ","
		}
		return "[" + seen + "]"
	case *doc.Object:
		seen := ""
		for key, e := range v.All() {
			seen += strconv.Quote(key) + ":" + seenOf(e) + ","
		}
		return "{" + seen + "}"
	}
	return string(doc.Marshal(v))
}

func TestCallsThatRulesCannotTellApartSendTheSameRequest(t *testing.T) {
	r, compared := rand.New(rand.NewPCG(9, 9)), 0
	for range 40 {
		tl, first := someTool(r), map[string][2]string{}
		for range 300 {
			args := someArguments(r)
			call, err := request.Bind(tl, args, request.Options{NoValidate: true})
			if err != nil {
				continue
			}
			wire, err := call.Encode("https://api.example.com")
			if err != nil {
				continue
			}
			req, err := wire.Request(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			amounts, named := amountsIn(t, req)
			slices.Sort(amounts)
			media, _, _ := strings.Cut(req.Header.Get("Content-Type"), ";")
			req.Header.Set("Content-Type", media) // less a multipart body's random boundary
			sent := fmt.Sprint(req.URL.Path, req.Form, req.Header, amounts, named)
			view := call.View()
			seen := seenOf([]any{view.Params, view.Headers, view.Body, view.HasBody})
			earlier, ok := first[seen]
			if !ok {
				first[seen] = [2]string{sent, string(doc.Marshal(args))}
			} else if compared++; earlier[0] != sent {
				t.Fatalf("rules see %s in both of\n%s, sent as %s\n%s, sent as %s", seen, earlier[1], earlier[0],
					doc.Marshal(args), sent)
			}
		}
	}
	if compared < 500 {
		t.Errorf("only %d pairs were compared", compared)
	}
}
