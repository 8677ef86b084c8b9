package postman_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer/postman"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func reduce(t *testing.T) (*doc.Object, []string) {
	t.Helper()
	text, err := os.ReadFile("testdata/collection.json")
	check(t, err)
	root, err := doc.ParseObject("collection", text)
	check(t, err)
	warnings, err := postman.Reduce(t.Context(), root)
	check(t, err)
	return root, warnings
}

func compile(t *testing.T) (*tool.API, map[string]*tool.Tool) {
	t.Helper()
	root, _ := reduce(t)
	api, err := postman.Compile(root, map[string]string{"region": "eu"})
	check(t, err)
	tools := map[string]*tool.Tool{}
	for _, one := range api.Tools {
		tools[one.ID] = one
	}
	return api, tools
}

func TestNoSecretIsKept(t *testing.T) {
	root, warnings := reduce(t)
	said := strings.Join(warnings, "\n")
	kept := strings.ToLower(string(doc.Marshal(root)) + said)
	if at := strings.Index(kept, "leak"); at >= 0 {
		t.Errorf("a secret is kept: %.120s", kept[max(at-60, 0):])
	}
	for _, want := range []string{"scripts are not run, and the collection has 1", `"Draft" is left out: it has no URL`, "X-Loop, X-Mood, X-Odd, X-Session, query, segment1, sig"} {
		if !strings.Contains(said, want) {
			t.Errorf("want %q in:\n%s", want, said)
		}
	}
}

func TestServersAndAuth(t *testing.T) {
	api, tools := compile(t)
	if api.Server != "https://eu.shop.test/api" || api.Auth.Type != tool.AuthBearer {
		t.Errorf("the API is at %s with %+v", api.Server, api.Auth)
	}
	for id, want := range map[string]string{
		"orders.create": ` null`,
		"get_ping":      ` null`,
		"files.upload":  ` {"type":"api_key","in":"query","name":"k"}`,
		"health":        ` {"type":"none"}`,
		"own_header":    ` {"type":"api_key","in":"header","name":"Authorization","prefix":"Token "}`,
		"old":           `https://old.shop.test {"type":"basic"}`,
		"hook":          `https://hooks.other.test {"type":"aws_sigv4"}`,
		"o_auth":        ` {"type":"oauth2","token_url":"https://id.shop.test/token","scopes":["read","write"]}`,
	} {
		if tools[id] == nil {
			t.Fatalf("there is no %s", id)
		}
		if auth, _ := json.Marshal(tools[id].Auth); tools[id].Server+" "+string(auth) != want {
			t.Errorf("%s has %s %s, want %s", id, tools[id].Server, auth, want)
		}
	}
	root, _ := reduce(t)
	if _, err := postman.Compile(root, map[string]string{"t": "a secret"}); err == nil || !strings.Contains(err.Error(), "no request's server") {
		t.Errorf("a --var that would save a secret gave %v", err)
	}
}

func TestExamplesAreOnlyHints(t *testing.T) {
	_, tools := compile(t)
	for _, c := range []struct{ tool, args, want string }{
		{"orders.get_a_users_order", `{"userId":1,"id":"o","sig":null,"X-Loop":null}`, `/v2/users/1/orders/o?view=full 2024-01-01  null`},
		{"orders.get_a_users_order", `{"userId":1,"id":"o","view":"short","limit":"many","expand":["a"],"new":1,"sig":null,"X-Loop":null}`, `/v2/users/1/orders/o?view=short&limit=many&expand%5B0%5D=a&new=1 2024-01-01  null`},
		{"orders.create", `{}`, `/orders   null`},
		{"orders.create", `{"count":"3","new":true,"params":{"q":1},"body":{"url":5,"lines":"none"}}`, `/orders?q=1  application/json {"url":5,"lines":"none","new":true,"count":3}`},
		{"orders.create", `{"body":[1]}`, `/orders  application/json [1]`},
		{"orders.create_2", `{"tags":["a"],"meta":{"z":1}}`, `/orders  application/x-www-form-urlencoded "tags%5B0%5D=a&meta%5Bz%5D=1"`},
		{"graph", `{"variables":{"n":2}}`, `/graphql  application/json {"query":"query($n: Int) { orders(n: $n) }","variables":{"n":2}}`},
		{"soap", `{"body":"<b/>"}`, `/soap  application/xml "<b/>"`},
	} {
		args, err := doc.ParseObject("args", []byte(c.args))
		check(t, err)
		call, err := request.Bind(tools[c.tool], args, request.Options{})
		check(t, err)
		w, err := call.Encode("http://127.0.0.1")
		check(t, err)
		if got := strings.Join([]string{w.URL.RequestURI(), w.Header.Get("Shop-Version"), w.Header.Get("Content-Type"), string(doc.Marshal(w.Preview()))}, " "); got != c.want {
			t.Errorf("%s %s\n got %s\nwant %s", c.tool, c.args, got, c.want)
		}
	}
	want := `{"type":"object","properties":{"url":{"type":"string"},"count":{"type":"number"},"user":{},"password":{"type":"string"},` +
		`"lines":{"type":"array","items":{"type":"object","properties":{"sku":{"type":"string"},"gift":{"type":"boolean"}}}}},"x-hint":true}`
	if got := string(tools["orders.create"].Bodies[0].Schema); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if demo := tools["orders.get_a_users_order"].Demo; demo.Status != 200 || !strings.Contains(string(demo.Data), `"total":`) {
		t.Errorf("the demo is %d %s", demo.Status, demo.Data)
	}
}

func TestOtherFilesOfPostmanAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`{"requests":[],"order":[]}`:                                 "reads 2.0 and 2.1",
		`{"values":[],"_postman_variable_scope":"environment"}`:      "Postman environment",
		`{"collection":{"info":{},"item":[{"request":"a.test"},3]}}`: "",
		`{"info":{},"item":[{"name":"a","request":{}}]}`:             "no usable requests: the request \"a\" is left out",
	} {
		root, err := doc.ParseObject("file", []byte(text))
		check(t, err)
		if !postman.Is(root) {
			t.Errorf("%s is not claimed", text)
		}
		if _, err := postman.Reduce(t.Context(), root); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
