package simcall_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/text/doc"
)

// Each secret holds this word, which no tape may.
const hush = "hush"

const bankSettings = `{
	"auth": {"type": "login", "token_url": "/session", "name": "X-Session",
		"login": {"body": {"key": "{key}"}, "token": ".token"}},
	"execution_policy": {"base_delay_ms": 1, "poll": {"interval_ms": 1},
		"tools": {"bank.pay": {"confirm": {"tool": "bank.payments", "args": "{params: {since: $started_at}}",
			"found": ".[] | select(.made - $started_at_unix | 0 <= . and . < 600)"}}}}}`

var picture = []byte("\x89PNG\r\n\x00\xff")

// bank echoes every secret that it can, and makes some more.
func bank(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Set-Cookie", "sid="+hush+"-cookie-from-the-bank; Path=/")
	session := r.Header.Get("X-Session")
	switch r.Method + " " + r.URL.Path {
	case "POST /session":
		fmt.Fprintf(w, `{"token":"%s-minted"}`, hush)
	case "POST /users":
		w.Header().Set("X-Seen", session)
		fmt.Fprintf(w, `{"name":%q,"echo":%q,"api_key":"%s-new"}`, r.FormValue("name"),
			fmt.Sprint(r.FormValue("pin"), session, r.Header["Cookie"], w.Header()["Set-Cookie"]), hush)
	case "POST /files":
		file, _, _ := r.FormFile("file")
		w.Header().Set("Content-Type", "image/png")
		_, _ = io.Copy(w, file)
	case "GET /large":
		fmt.Fprintf(w, `"%s"`, strings.Repeat("x", 4<<20))
	case "POST /jobs":
		w.Header().Set("Location", "http://"+r.Host+"/jobs/1?sig="+hush+"-signed")
		w.WriteHeader(http.StatusAccepted)
	case "GET /jobs/1":
		fmt.Fprint(w, `{"status":"succeeded"}`)
	case "GET /entries":
		if r.FormValue("page") == "" {
			w.Header().Set("Link", `<http://`+r.Host+`/entries?page=2>; rel="next"`)
		}
		fmt.Fprintf(w, `[{"id":"e%s"}]`, r.FormValue("page"))
	case "POST /payments":
		fmt.Fprint(w, `{"id":"p1"}`)
	case "GET /payments":
		fmt.Fprintf(w, `[{"id":"p1","made":%d}]`, time.Now().Unix())
	default:
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte("mutation")) {
			fmt.Fprint(w, `{"data":{"cancel":{"userErrors":[{"message":"too late"}]}}}`)
		} else {
			fmt.Fprint(w, `{"data":{"order":{"id":"7"}}}`)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type user struct {
	*errand.Runtime
	t *testing.T
}

// newUser opens a new project and home in sandbox mode, under only these of a test's variables.
func newUser(t *testing.T, url string, env map[string]string) user {
	for _, name := range []string{"ERRAND_DEMO", "ERRAND_RECORD", "ERRAND_REPLAY", "ERRAND_FAULTS", "BANK_KEY"} {
		t.Setenv(name, env[name])
	}
	t.Setenv("ERRAND_KEYRING", "off")
	home := t.TempDir()
	p, err := project.At(t.TempDir())
	must(t, err)
	_, err = p.Init(t.Context(), project.Sandbox)
	must(t, err)
	c := catalog.Open(p, home)
	defer c.Close()
	for _, file := range []string{"bank.yaml", "store.graphql"} {
		name, _, _ := strings.Cut(file, ".")
		_, err = c.Import(t.Context(), catalog.ImportOptions{Source: "testdata/" + file, Name: name, BaseURL: url,
			SandboxURL: url})
		must(t, err)
		_, err = c.Enable(t.Context(), []string{name + ".*"}, false)
		must(t, err)
	}
	settings, err := doc.ParseObject("", []byte(bankSettings))
	must(t, err)
	must(t, p.Edit(t.Context(), func(e *project.Edit) error {
		manifest, err := e.Object(project.ManifestFile)
		for name, value := range settings.All() {
			manifest.Obj("bank.bank").Set(name, value)
		}
		return err
	}))
	rt, err := errand.Open(errand.Options{Project: p.Root, Home: home})
	must(t, err)
	t.Cleanup(func() { rt.Close() })
	return user{rt, t}
}

func call(tool, args string) errand.Request {
	return errand.Request{Tool: tool, Args: json.RawMessage(args)}
}

func (u user) gets(req errand.Request, want string) *errand.Result {
	u.t.Helper()
	result, err := u.Exec(u.t.Context(), req)
	if err != nil || want != "" && string(result.Data) != want {
		u.t.Fatalf("%s gives %+v, %v; want %s", req.Tool, result, err, want)
	}
	return result
}

func upload(t *testing.T, contents []byte) errand.Request {
	file := filepath.Join(t.TempDir(), "logo.png")
	must(t, os.WriteFile(file, contents, 0o600))
	return call("bank.upload", fmt.Sprintf(`{"body":{"file":{"$file":%q},"note":"new"}}`, file))
}

const losePayment = "bank.pay=lose-reply"

// story makes one call of each kind. testdata/format-1.json is its tape, so add to it only in a new function.
func (u user) story(secret string) {
	join := call("bank.join", `{"body":{"name":"Zoë","pin":"`+secret+`-pin"},`+
		`"headers":{"Cookie":"a=`+secret+`-cookie-of-the-user"}}`)
	join.JQ = ".name"
	u.gets(join, `"Zoë"`)

	echoed, err := os.ReadFile(u.gets(upload(u.t, picture), "").SavedTo)
	if !bytes.Equal(echoed, picture) {
		u.t.Errorf("the picture came back as %q, %v", echoed, err)
	}

	list, job := call("bank.entries", `{}`), call("bank.start", `{}`)
	list.Paginate, job.Poll = true, true
	u.gets(list, `[{"id":"e"},{"id":"e2"}]`)
	u.gets(job, `{"status":"succeeded"}`)

	pay := call("bank.pay", fmt.Sprintf(`{"body":{"amount":5,"sent":%q}}`, time.Now().Format(time.RFC3339)))
	pay.JQ = ".id"
	rig.Equal(u.t, "confirm", u.gets(pay, `"p1"`).SettledBy)

	u.gets(call("store.query.order", `{"body":{"id":"7"}}`), `{"data":{"order":{"id":"7"}}}`)
	_, err = u.Exec(u.t.Context(), call("store.mutation.cancel", `{"body":{"id":"7"}}`))
	_ = rig.Is(u.t, err, "provider_rejected", "failed")
}

func TestEveryKindOfCallIsRecordedWithNoSecretAndReplayed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tape.json")
	u := newUser(t, rig.Listen(t, http.HandlerFunc(bank)),
		map[string]string{"ERRAND_RECORD": path, "ERRAND_FAULTS": losePayment, "BANK_KEY": hush + "-key"})
	u.story(hush)
	text, err := os.ReadFile(path)
	if err != nil || bytes.Contains(text, []byte(hush)) || bytes.Contains(text, []byte("127.0.0.1")) {
		t.Fatalf("%v: %s", err, text)
	}
	rig.Equal(t, "[the reply is not on the tape, since it is over the limit of 4 MiB]",
		u.gets(call("bank.large", `{}`), "").Warnings)

	u = newUser(t, "https://bank.invalid", map[string]string{"ERRAND_REPLAY": path, "ERRAND_FAULTS": losePayment})
	u.story("another")
	for want, req := range map[string]errand.Request{
		"body.file.sha256 is": upload(t, bytes.ToLower(picture)), "limit of 4 MiB": call("bank.large", `{}`),
	} {
		_, err = u.Exec(t.Context(), req)
		if e := rig.Is(t, err, "config", "failed"); !strings.Contains(e.Message, want) {
			t.Errorf("%s does not say %q", e.Message, want)
		}
	}
}

func TestATapeOfFormat1Replays(t *testing.T) {
	newUser(t, "https://bank.invalid",
		map[string]string{"ERRAND_REPLAY": "testdata/format-1.json", "ERRAND_FAULTS": losePayment}).story("another")
}

func TestAnExampleConfirmsNothing(t *testing.T) {
	u := newUser(t, "https://bank.invalid", map[string]string{"ERRAND_DEMO": "1", "ERRAND_FAULTS": "bank.pay=reset"})
	_, err := u.Exec(t.Context(), call("bank.pay", `{"body":{"amount":1}}`))
	if e := rig.Is(t, err, "network", "unknown"); !e.Simulated || !strings.Contains(e.Message, "only an example") {
		t.Errorf("got %#v", e)
	}
}

func TestADemoMintsNoTokenAndSendsNothing(t *testing.T) {
	url := rig.Listen(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Error("sent", r.URL) }))
	u := newUser(t, url, map[string]string{"ERRAND_DEMO": "1", "BANK_KEY": "a-real-key",
		"ERRAND_FAULTS": "bank.entries=401,store.query.*=503"})
	_, err := u.Exec(t.Context(), call("bank.entries", `{}`))
	_ = rig.Is(t, err, "auth", "failed")
	for _, req := range []errand.Request{call("store.mutation.cancel", `{"body":{"id":"7"}}`), call("bank.start", `{}`)} {
		flagged, err := u.Demo(t.Context(), req)
		must(t, err)
		if result := u.gets(req, string(flagged.Data)); !result.Simulated || result.CallID == "" {
			t.Errorf("got %+v", result)
		}
	}
}
