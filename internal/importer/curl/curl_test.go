package curl

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/internal/request"
)

// secret is plain words, so that only its place can give it away.
const secret = "opensesame"

// outline describes the tool of a command, or gives its error.
func outline(t *testing.T, command string) string {
	one, warnings, err := Compile(t.Context(), command)
	saved, _ := json.Marshal(one)
	if all := fmt.Sprint(string(saved), warnings, err); strings.Contains(all, secret) {
		t.Errorf("the secret is kept: %s", all)
	}
	if err != nil {
		return err.Error()
	}
	parts := []string{one.Method, one.Server + one.Path}
	for _, p := range one.Params {
		parts = append(parts, fmt.Sprintf("%s:%s%s", p.In, p.Name, p.Default))
	}
	for _, b := range one.Bodies {
		parts = append(parts, fmt.Sprint(b.ContentType,
			request.InputSchema(one).Obj("properties").Obj("body").Obj("properties").Keys()))
	}
	if one.Auth != nil {
		auth, _ := json.Marshal(one.Auth)
		parts = append(parts, strings.ReplaceAll(string(auth), `"`, ""))
	}
	return strings.Join(parts, " ")
}

func TestCommands(t *testing.T) {
	const order = "POST https://a.test/orders application/json[item n] {type:bearer}"
	for _, c := range [][2]string{
		{`curl 'https://a.test/orders/{id}?expand=lines&api_key=opensesame'`,
			`GET https://a.test/orders/{id} query:expand"lines" path:id {type:api_key,in:query,name:api_key}`},
		{"$ curl -sSL -XPOST https://a.test/orders \\\r\n -H 'Authorization: Bearer opensesame' \\\n" +
			` --json '{"item":"opensesame","n":1}' | jq .`, order},
		{`curl --request POST --url "https://a.test/orders" -H "Authorization: Bearer ${TOKEN:-opensesame}" ` +
			`-d "{\"item\":\"$(cat x)\",\"n\":1}" # a comment`, order},
		// Chrome's, for bash and for cmd.exe.
		{`curl 'https://a.test/orders' -H 'accept-language: en' -H 'authorization: Bearer opensesame' ` +
			`-b 'ga=opensesame' ` +
			`-H 'content-type: application/json' -H 'sec-ch-ua: "Chromium";v="140"' ` +
			`-H 'user-agent: Mozilla/5.0 (X11)' ` +
			`--data-raw $'{"item":"it\'s\u0021","n":1}' --compressed`, order},
		{"curl ^\"https://a.test/orders^\" ^\r\n  -H ^\"authorization: Bearer opensesame^\" ^\r\n" +
			`  --data-raw ^"^{^\^"item^\^":^\^"a^&b^\^",^\^"n^\^":1^}^"`, order},
		{`curl https://a.test/me -H 'X-CSRF-Token: opensesame' -H 'Cookie: s=opensesame'`, "GET https://a.test/me " +
			"{type:api_key,in:header,name:Cookie,also:[{type:api_key,in:header,name:X-CSRF-Token}]}"},
		{`curl https://a.test/v1/charges -u opensesame: -d amount=5 -d 'metadata[a]=b' --data-urlencode 'note=a&b=c'`,
			"POST https://a.test/v1/charges application/x-www-form-urlencoded[amount metadata note] {type:basic}"},
		{`curl -G a.test/find -d q=tea -H 'X-Version: 2' -H 'X-Api-Key: opensesame'`,
			`GET https://a.test/find header:X-Version"2" query:q"tea" {type:api_key,in:header,name:X-Api-Key}`},
		{`curl https://me:opensesame@a.test/up -F file=@a.pdf -F password=opensesame`,
			"POST https://a.test/up multipart/form-data[file password] {type:basic}"},
		{`curl https://a.test/up -H 'content-type: multipart/form-data; boundary=-B' --data-raw ` +
			`$'---B\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n\r\n---B--\r\n'`,
			"POST https://a.test/up multipart/form-data[f]"},
		{`curl -T a.bin http://127.0.0.1:9/files/$NAME`,
			"PUT http://127.0.0.1:9/files/{NAME} path:NAME application/octet-stream[]"},
		{"T=opensesame curl https://a.test/orders -H \"Authorization: Bearer $T\" --json @- <<'EOF' | jq\r\n" +
			"{\"item\":\"opensesame\",\r\n\"n\":1}\r\nEOF", order},
		{`curl 'https://a.test/<kind>/:id'`, "GET https://a.test/{kind}/{id} path:kind path:id"},
		{`curl https://{shop}.a.test`, "write the host out"},
		{`curl ftp://a.test/x`, "must start with https://"},
		{`curl “https://a.test”`, "curled quotes"},
		{"curl.exe https://a.test `\r\n -X POST", "PowerShell"},
		{"curl https://a.test/x \\\r -I", "HEAD https://a.test/x"},
		{`wget https://a.test`, "must start with curl"},
		{`curl -H 'Authorization: opensesame`, "a quote is not closed"},
		{`curl https://a.test --passwd=opensesame`, `"--passwd" is not known`},
		{`curl https://a.test -H Authorization: opensesame`, "more than one request"},
		{`curl https://a.test/1 ; curl https://a.test/2`, "more than one request"},
		{`curl -s`, "no URL"},
		{`curl https://a.test -d`, "--data needs a value"},
	} {
		got := outline(t, c[0])
		if !isWanted(got, c[1]) {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestACommandAsPeoplePasteIt(t *testing.T) {
	const (
		order     = "POST https://a.test/orders application/json[item] {type:bearer}"
		key, body = `-H "Authorization: Bearer opensesame"`, `-d '{"item":"tea"}'`
		line      = "curl https://a.test/orders " + key + " " + body
	)
	for command, want := range map[string]string{
		"% " + line:               order,
		"❯ " + line:               order,
		"ada@box:~/shop$ " + line: order,
		`PS C:\Users\ada> ` + strings.Replace(line, "curl", "curl.exe --ssl-no-revoke", 1): order,
		"```bash\r\n# Make an order\r\n" + line + "\r\n```\r\n":                            order,
		"$ curl \\\n> https://a.test/orders \\\n> " + key + " -d '{\n> \"item\":\"tea\"}'": order,
		"curl https://a.test/orders \\\n> " + key + " \\\n> " + body:                       order,
		line + " \\\n> out.json": order,
		"curl https://a.test/orders >> out.json 2>/dev/null " + key + " " + body + " 2>&1":    order,
		"curl https://a.test/orders \\ \n" + key + " \\\t\n" + body:                           order,
		`C:\>curl https://a.test/orders ^ ` + "\r\nMore? " + key + ` -d "{\"item\":\"tea\"}"`: order,
		`curl "https://a.test/orders" ` + key + ` --data-raw "{""item"":""tea""}"`:            order,

		`curl "https://a.test/%A_B%/%BA_C%/%C3%A9"`:  "GET https://a.test/{A_B}/{BA_C}/%C3%A9 path:A_B path:BA_C",
		`curl.exe "https://a.test/$env:A/${env:ID}"`: "GET https://a.test/{A}/{ID} path:A path:ID",
		`curl -XGET a.test/find -d '{"query":{}}'`:   "GET https://a.test/find application/json[query]",
		`curl -XDELETE 'a.test/bucket?policy'`:       "DELETE https://a.test/bucket?policy query:policy",
		`curl 'a.test/hook?7opensesame'`:             "GET https://a.test/hook",

		`curl https://a.test -d ‘{"item":"tea"}’`:                      "curled quotes",
		`curl https://a.test -H “X-Api-Key:opensesame”`:                "curled quotes",
		"curl.exe https://a.test -d \"{`\"a`\":1}\"":                   "PowerShell",
		"curl https://a.test" + strings.Repeat("/{a}", maxLine):        "limit of 32 KiB",
		"curl https://a.test -H X-A:" + strings.Repeat("a", maxLine+1): "limit of 32 KiB",
		"curl -Uri https://a.test -Method Post":                        "PowerShell",
		"curl https://a.test −X POST":                                  "long dashes",
		"curl.exe https://a.test ` \r\n " + key + " ` \r\n " + body:    "PowerShell",
		"curl https://a.test" + strings.Repeat(" -s", maxParts):        "limit of 1000",
		"curl https://a.test -" + strings.Repeat("s", 2*maxParts):      "limit of 1000",
		"curl https://a.test?" + strings.Repeat("a=b&", 2*maxParts):    "limit of 1000",
	} {
		if got := outline(t, command); !isWanted(got, want) {
			t.Errorf("%.200s\n got %s\nwant %s", command, got, want)
		}
	}
}

// isWanted takes a part of an error for the whole.
func isWanted(got, want string) bool {
	return got == want || strings.Contains(got, "curl command") && strings.Contains(got, want)
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for options, want := range map[string]string{
		`-d '{“item”:“tea”}'`:     "starts like JSON",
		`--json "{"item":"tea"}"`: "starts like JSON",
		"-H @headers.txt":         "in a file or a variable",
		`-X GET -d a=1`:           "the body is left out",
		`--url-query 7abc`:        "has no =",
		`-H "$AUTH"`:              "in a file or a variable",
		`-H ":authority: a.test"`: "",
		`--json '{}'`:             "",
		`--json @order.json`:      "",
		`--json "$ORDER"`:         "",
		`-d '{"n": '$N'}'`:        "",
	} {
		_, warnings, err := Compile(t.Context(), "curl https://a.test "+options)
		if got := strings.Join(warnings, ""); err != nil || !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: %q, %v", options, warnings, err)
		}
	}
}

func TestAGraphQLRequestWarnsOfItsOutcomes(t *testing.T) {
	for body, want := range map[string]bool{`{"query":"mutation { a }"}`: true, `{"query":"tea"}`: false} {
		_, warnings, err := Compile(t.Context(), "curl https://h.test/graphql --json '"+body+"'")
		if err != nil || strings.Contains(strings.Join(warnings, ""), "--graphql") != want {
			t.Errorf("%s: %q, %v", body, warnings, err)
		}
	}
}
