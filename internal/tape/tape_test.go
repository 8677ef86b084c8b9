package tape_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/tape"
	"github.com/errand/errand/internal/text/doc"
)

const sample = `{
  "errand_tape": 1,
  "exchanges": [
    {
      "tool": "shop.pay",
      "request": {"method": "POST", "path": "/pay",
        "body": {"amount": 1.50, "note": "at {{any}} sharp", "id": "{{any}}"}},
      "redirects": [{"status": 303, "headers": {"location": "https://provider.invalid/pay/1"}}],
      "reply": {"status": 200, "text": "one\r\ntwo\n"}
    }
  ]
}
`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func asking(body string) *tape.Exchange {
	req := httptest.NewRequest(http.MethodPost, "/pay", strings.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	return &tape.Exchange{Tool: "shop.pay", Request: must(new(tape.Scrubber).Describe(req))}
}

func TestATapeSurvivesEditors(t *testing.T) {
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "BOM": "\ufeff" + sample,
		"sorted on one line": string(doc.Canonical(must(doc.ParseJSON("", []byte(sample))))),
	} {
		parsed := must(tape.Parse(name, []byte(text)))
		places := parsed.Find(asking(`{"note":"at noon sharp","amount":1.5}`))
		got := parsed.Exchanges[0].Messages("http://h:1", time.Time{})
		if len(places) != 1 || got[0].Header.Get("Location") != "http://h:1/pay/1" || string(got[1].Body) != "one\r\ntwo\n" {
			t.Errorf("%s: found %v, with %v", name, places, got)
		}
	}
}

var damaged = map[string]string{
	"":            "t.json",
	sample[:100]:  "t.json:6:",
	"[]":          "must be a JSON object",
	`{"a": true}`: "t.json is not a tape",

	`{"errand_tape": 1}`:                      "it has no exchanges",
	`{"errand_tape": 2, "reels": 7}`:          "has format 2",
	`{"errand_tape": 1, "exchanges": [null]}`: "exchanges[0]: it names no tool",

	strings.Replace(sample, "    {\n", "<<<<<<< HEAD\n    {\n", 1):       "t.json:4: it has a merge conflict",
	strings.Replace(sample, `"reply"`, `"replay"`, 1):                    "replay",
	strings.Replace(sample, `"body"`, `"bdy"`, 1):                        `has the unknown key "bdy"`,
	strings.Replace(sample, "200", `"200"`, 1):                           "reply.status must be a number",
	strings.Replace(sample, "200", "0", 1):                               "exchanges[0]: reply.status",
	strings.Replace(sample, "303", "200", 1):                             "exchanges[0]: redirects[0]",
	strings.Replace(sample, `"text"`, `"base64"`, 1):                     "exchanges[0]: reply.base64",
	strings.Replace(sample, `"text"`, `"json": 1, "text"`, 1):            "only one of",
	strings.Replace(sample, `"reply"`, `"no_reply": "lost", "reply"`, 1): "one of reply and no_reply",
}

func TestADamagedTapeNamesThePlaceAndTheCause(t *testing.T) {
	for text, want := range damaged {
		_, err := tape.Parse("t.json", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || fault.From(err, "").Category != fault.Config {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAMissSaysWhatDiffers(t *testing.T) {
	parsed := must(tape.Parse("", []byte(sample)))
	for body, want := range map[string]string{
		`{"amount":2,"note":"at noon sharp"}`:              `body.amount is 2, and on the tape 1.50`,
		`{"amount":"1.5","note":"at noon sharp"}`:          `body.amount is "1.5", and on the tape 1.50`,
		`{"amount":1.5,"note":"at sharp"}`:                 `body.note is "at sharp", and on the tape "at {{any}} sharp"`,
		`{"amount":1.5,"note":"at one sharp","to":null}`:   `body.to is null, and on the tape absent`,
		`{"note":"at one sharp","id":{"anything":["at"]}}`: `body.amount is absent, and on the tape 1.50`,
	} {
		x := asking(body)
		const nearest = "the nearest is exchanges[0], shop.pay (POST /pay): "
		if got := parsed.Nearest(x); parsed.Find(x) != nil || got != nearest+want {
			t.Errorf("%s: found %v; %s", body, parsed.Find(x), got)
		}
	}
}

func TestAMissNamesADifferenceThatCannotBeSeen(t *testing.T) {
	composed := &tape.Tape{Exchanges: []*tape.Exchange{asking(`"Zo\u00eb"`)}}
	if got := composed.Nearest(asking(`"Zoe\u0308"`)); !strings.Contains(got, "another Unicode form") {
		t.Errorf("got %s", got)
	}
}

func TestTheClosestRequestsWin(t *testing.T) {
	pages := &tape.Tape{Exchanges: []*tape.Exchange{
		asking(`{"token":"a"}`), asking(`{"token":"b"}`), asking(`{}`), asking(`{"token":"c","n":1}`),
	}}
	if got := fmt.Sprint(pages.Find(asking(`{}`)), pages.Find(asking(`{"token":"z"}`))); got != "[2] [0 1]" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyTheClockAndDrawnIDsAreLeftOpen(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	x := asking(fmt.Sprintf(`{"at":"2030-01-02T04:00:00.5+01:00","q":"after:%d is:open","ms":%d,`+
		`"due":"2030-02-01T00:00:00Z","amount":1000000000,"request_id":"4f9c2d1e-aaaa-4bbb-8ccc-0123456789ab",`+
		`"customer":"4f9c2d1e-aaaa-4bbb-8ccc-0123456789ab","trace_id":"7"}`, now.Unix()-5, now.UnixMilli()))
	const want = `{"at":"{{any}}","q":"after:{{any}} is:open","ms":"{{any}}","due":"2030-02-01T00:00:00Z",` +
		`"amount":1000000000,"request_id":"{{any}}","customer":"4f9c2d1e-aaaa-4bbb-8ccc-0123456789ab","trace_id":"7"}`
	if got := string(doc.Marshal(tape.WithoutClock(x.Request, now).Get("body"))); got != want {
		t.Errorf("got %s", got)
	}
}

func TestTheTimesOfAConfirmMoveWithItsWrite(t *testing.T) {
	x := &tape.Exchange{WriteBegan: "2030-01-02T03:04:05Z", Reply: &tape.Reply{Status: 200,
		JSON: must(doc.ParseJSON("", []byte(`["2030-01-02T05:04:06.25+02:00",1893553446,"2029-01-01T00:00:00Z",12]`)))}}
	got := x.Messages("", time.Date(2030, 1, 3, 3, 4, 5, 999, time.UTC))[0].Body
	if string(got) != `["2030-01-03T05:04:06.25+02:00",1893639846,"2029-01-01T00:00:00Z",12]` {
		t.Errorf("got %s", got)
	}
}

func TestWhatIsKeptOfAReply(t *testing.T) {
	const long = "a-secret-of-some-length"
	for body, want := range map[string]string{
		`{"echo":"x ` + long + `","accessToken":"` + long + `"}`: `{"echo":"x [REDACTED]","accessToken":"[REDACTED]"}`,
		`{"next_page_token":"p2","password":null,"tokens":3}`:    `{"next_page_token":"p2","password":null,"tokens":3}`,
		`["data: {\"client_secret\": \"x\"}"]`:                   `["data: {\"client_secret\": \"[REDACTED]\"}"]`,
		`"https://s3/x?a=1&X-Amz-Signature=f0&b=2"`:              `"https://s3/x?a=1&X-Amz-Signature=REDACTED&b=2"`,
		`"postgres://ada:hunter2@db/x"`:                          `"postgres://ada:REDACTED@db/x"`,
		`["http://h:80/a","http://h:8080/a","see http://h:80."]`: `["http://new/a","http://h:8080/a","see http://new."]`,
		`{"b":1.0,"a":9007199254740993,"a":1}`:                   `{"b":1.0,"a":9007199254740993,"a":1}`,
		`null`:                                                   `null`,
		strings.Repeat("[", 5000):                                strings.Repeat("[", 5000),
	} {
		scrubber := &tape.Scrubber{Origin: "http://h:80"}
		m := tape.Message{Status: 200, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(body)}
		x := asking(`{}`)
		x.Reply = scrubber.Keep(m, false)
		if got := saved(t, x).Messages("http://new", time.Time{})[0].Body; string(got) != want {
			t.Errorf("%s is replayed as %s", body, got)
		}
	}
}

func TestASecretIsMaskedHoweverItIsNamed(t *testing.T) {
	for _, shape := range []string{
		`{"client_secret":{"value":"%s","expires_at":1},"value":"kept"}`,
		`[{"Value":"%s","Name":"DB_PASSWORD"},{"name":"region","value":"kept"},{"name":"cookie","value":3}]`,
		`{"key":"Authorization","value":"%s"}`,
		`<Credentials><SecretAccessKey>%s</SecretAccessKey><NextToken>kept</NextToken></Credentials>`,
		`<a><wsse:Password Type="http://h/text"> %s </wsse:Password><token />kept</a>`,
		`<secret><id>kept</id><api_key><![CDATA[%s]]></api_key></secret>`,
	} {
		x := asking(fmt.Sprintf(shape, "hunter2"))
		x.Reply = new(tape.Scrubber).Keep(tape.Message{Status: 200, Header: http.Header{"Content-Type": {"application/json"}},
			Body: fmt.Appendf(nil, shape, "hunter2")}, false)
		x = saved(t, x)
		if got := x.Messages("", time.Time{})[0].Body; string(got) != fmt.Sprintf(shape, "[REDACTED]") {
			t.Errorf("%s is replayed as %s", shape, got)
		}
		found := (&tape.Tape{Exchanges: []*tape.Exchange{x}}).Find(asking(fmt.Sprintf(shape, "another")))
		if request := string(doc.Marshal(x.Request)); len(found) != 1 || strings.Contains(request, "hunter2") {
			t.Errorf("%s is found at %v", request, found)
		}
	}
}

// saved returns an exchange as it is read back from a file.
func saved(t *testing.T, x *tape.Exchange) *tape.Exchange {
	file := &tape.File{Path: filepath.Join(t.TempDir(), "t.json")}
	if err := file.Add(t.Context(), x); err != nil {
		t.Fatal(err)
	}
	read, _, err := (&tape.File{Path: file.Path}).Load()
	if err != nil {
		t.Fatal(err)
	}
	return read.Exchanges[0]
}

func TestRecordersLoseNothingAndLeaveNothing(t *testing.T) {
	const recorders, each = 8, 5
	path := filepath.Join(t.TempDir(), "t.json")
	var wg sync.WaitGroup
	for r := range recorders {
		wg.Go(func() {
			file := &tape.File{Path: path}
			for n := range each {
				x := asking(fmt.Sprint(r))
				x.Reply = &tape.Reply{Status: 200 + n}
				if err := file.Add(t.Context(), x); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	all := must(tape.Parse(path, must(os.ReadFile(path)))).Exchanges
	for i, x := range all {
		if fmt.Sprint(x.Request.Get("body")) != fmt.Sprint(i/each) || x.Reply.Status != 200+i%each {
			t.Errorf("exchanges[%d] is %v with %d", i, x.Request.Get("body"), x.Reply.Status)
		}
	}
	if files := must(os.ReadDir(filepath.Dir(path))); len(all) != recorders*each || len(files) != 1 {
		t.Errorf("%d exchanges, and the files %v", len(all), files)
	}
}

func TestALargeTapeIsRefusedUnread(t *testing.T) {
	file := &tape.File{Path: filepath.Join(t.TempDir(), "t.json")}
	f := must(os.Create(file.Path))
	defer f.Close()
	if err := f.Truncate(32<<20 + 1); err != nil {
		t.Fatal(err)
	}
	if err := file.CheckWritable(); err == nil || !strings.Contains(err.Error(), "limit of 32 MiB") {
		t.Errorf("got %v", err)
	}
}
