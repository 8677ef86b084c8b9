//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/errand/errand/e2e/rig"
	"github.com/errand/errand/internal/fakeapi"
)

// served starts a server on the owner's project, and returns a user who has only its address and a token.
func served(owner user, role string, log io.Writer, flags ...string) (user, *rig.Replica) {
	t, team := owner.t, teamOf(owner)
	token, err := team.Token(t.Context(), "remote", role)
	check(t, err)
	r, err := team.Serve(t.Context(), log, flags...)
	check(t, err)
	t.Cleanup(func() { r.Stop(os.Kill) })
	return newUser(t, "ERRAND_URL="+r.URL, "ERRAND_TOKEN="+token), r
}

const mixedDescription = `
openapi: 3.1.0
info: {title: Mixed, version: "1"}
paths:
  /say/{what}:
    get:
      operationId: say
      summary: Say <something> & more
      parameters: [{name: what, in: path, required: true, schema: {type: string}}, {name: page, in: query, schema: {type: integer}}]
      responses: {"200": {description: It, content: {application/json: {example: {said: "<hello>"}}}}}
    post:
      operationId: tell
      parameters: [{name: what, in: path, required: true, schema: {type: string}}]
      requestBody: {content: {application/json: {schema: {type: object, properties: {amount: {type: number}}}}}}
      responses: {"200": {description: It}}
  /upload:
    post:
      operationId: upload
      requestBody: {content: {multipart/form-data: {schema: {type: object, properties: {file: {type: string, format: binary}}}}}}
      responses: {"200": {description: It}}
`

func mixedProvider() http.HandlerFunc {
	var flaky atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch what := strings.TrimPrefix(r.URL.Path, "/say/"); {
		case what == "/upload":
			file, header, _ := r.FormFile("file")
			contents, _ := io.ReadAll(file)
			fmt.Fprintf(w, `{"name":%q,"contents":%q}`, header.Filename, contents)
		case what == "picture":
			w.Header().Set("Content-Type", "image/png")
			fmt.Fprint(w, "\x89PNG\x00\xff")
		case what == "pages" && r.FormValue("page") == "":
			w.Header().Set("Link", `</say/pages?page=2>; rel="next"`)
			fmt.Fprint(w, `[1,2]`)
		case what == "pages":
			fmt.Fprint(w, `[3]`)
		case what == "flaky" && flaky.Add(1)%2 == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case what == "no":
			http.Error(w, `{"message":"<no>"}`, http.StatusUnprocessableEntity)
		case what == "drop":
			panic(http.ErrAbortHandler)
		case what == "empty":
			w.WriteHeader(http.StatusNoContent)
		default:
			fmt.Fprint(w, `{"text":"<é> & \u2028","big":12345678901234567890.10}`)
		}
	}
}

func TestRemoteCommandPrintsWhatTheLocalOneDoes(t *testing.T) {
	t.Parallel()
	url := serve(t, mixedProvider())
	local, owner := newUser(t), newUser(t)
	for _, u := range []user{local, owner} {
		check(t, u.Define(t.Context(), "mixed", mixedDescription, url))
		check(t, u.Configure("mixed", `{"execution_policy": {"base_delay_ms": 1, "jitter": 0}}`))
		check(t, os.WriteFile(filepath.Join(u.Dir, ".errand/integrations/policies.json"), []byte(`{"policies": [
			{"id": "big", "target": ["mixed.tell"], "when": {"field": "body.amount", "operator": ">", "value": 500}, "action": {"type": "REQUIRES_APPROVAL"}},
			{"id": "never", "target": ["mixed.say"], "when": {"field": "params.what", "operator": "==", "value": "never"}, "action": {"type": "POLICY_BLOCKED"}}]}`), 0o600))
	}
	remote, _ := served(owner, "admin", io.Discard)
	ids := regexp.MustCompile(`(call|apr|nw|pol|batch)_[0-9a-v]{24}(_\d)?`)
	varying := regexp.MustCompile(`\d{4}-\d\d-\d\d[T ][\d:.]+Z?|"(duration|mean|max|queued)_ms":\d+,?|boundary=\w+|"requested_at":\d+|"(decided_by|requested_by|settled_by_name)":"[^"]+"|` + regexp.QuoteMeta(suite.Dir) + `/user-\d+`)
	// In a table too, the asker is the system's user here, and the token there.
	asker := regexp.MustCompile(`(ASKED BY|pending  )[\w.-]* +`)
	latest := map[*rig.Project]map[string]string{local.Project: {}, remote.Project: {}}
	run := func(u user, line string) string {
		args := strings.Fields(line)
		for i, arg := range args {
			if kind, ok := strings.CutSuffix(arg, "_ID"); ok {
				args[i] = latest[u.Project][kind]
			}
		}
		ran := u.start(args...).Wait()
		text := fmt.Sprintf("exit %d\n%s\nstderr: %s", ran.Exit, ran.Stdout, ran.Stderr)
		if saved := regexp.MustCompile(`"saved_to":"([^"]+)"`).FindStringSubmatch(text); saved != nil {
			contents, err := os.ReadFile(saved[1])
			if check(t, err); !strings.HasPrefix(saved[1], filepath.Dir(u.Dir)) {
				t.Errorf("%s is not on the user's machine", saved[1])
			}
			text += fmt.Sprintf("\nsaved: %q", contents)
		}
		for _, id := range ids.FindAllStringSubmatch(text, -1) {
			latest[u.Project][id[1]] = id[0]
		}
		text = asker.ReplaceAllString(text, "$1 ")
		return varying.ReplaceAllString(ids.ReplaceAllString(text, "${1}_ID"), "")
	}
	for _, u := range []user{local, remote} {
		check(t, os.WriteFile(filepath.Join(u.Dir, "note.txt"), []byte("from the client"), 0o600))
		check(t, os.WriteFile(filepath.Join(u.Dir, "calls.jsonl"), []byte(`{"tool":"mixed.tell","args":{"what":"b"}}
			{"tool":"mixed.tell","args":{"what":"b"}}
			{"tool":"mixed.upload","args":{"body":{"file":"note.txt"}}}
			{"tool":"mixed.sya"}
			{"tool":"mixed.say","args":{"what":"b"}}`), 0o600))
	}
	for line := range strings.Lines(`0 list
		0 list methods up --json
		0 list integrations
		2 list nonsense
		0 info mixed.say
		0 info mixed.upload --json
		5 info mixed.sya
		0 discover upload a file --top 1
		0 discover say --json
		0 tools list --only mixed.s* --files . --json
		2 tools call mixed_say
		0 exec mixed.say -p what=hello
		0 exec mixed.say -p what=hello --raw
		0 exec mixed.say -p what=hello --jq .big
		0 exec mixed.say -p what=hello --output out.json
		0 exec mixed.say -p what=empty --output empty.json
		0 exec mixed.say -p what=picture
		0 exec mixed.say -p what=picture --raw
		0 exec mixed.say -p what=pages --paginate
		0 exec mixed.say -p what=flaky -v
		0 exec mixed.say -p what=flaky --events
		1 exec mixed.say -p what=no
		4 exec mixed.say -p what=never
		2 exec mixed.say -p whit=hello -p page=x
		5 exec mixed.sya
		0 exec mixed.say -p what=hello --demo
		0 exec mixed.tell -p what=x --body {"amount":1.50} --dry-run
		0 exec mixed.tell -p what=x --explain
		0 exec mixed.upload -i file=note.txt
		0 exec mixed.upload -i file=note.txt --dry-run
		2 exec mixed.upload -i file=absent.txt
		2 exec mixed.upload -i file=note.txt --confined
		0 exec mixed.tell -p what=x
		0 exec mixed.tell -p what=x
		2 exec mixed.tell -p what=x --jq .text.x
		0 exec mixed.tell -p what=x
		0 exec mixed.tell -p what=y --key k1 --tenant ada
		0 exec mixed.tell -p what=y --key k1 --tenant ada
		2 exec mixed.tell -p what=z --key k1 --tenant ada
		1 exec mixed.tell -p what=drop
		1 exec mixed.tell -p what=drop
		0 calls list --outcome unknown --json
		0 calls resolve call_ID --succeeded --data {"n":1.0}
		0 exec mixed.tell -p what=drop
		0 calls show call_ID --json
		5 calls show call_none
		4 exec mixed.tell -p what=x -i amount=900
		0 approvals list
		0 approvals approve apr_ID --note fine --json
		0 exec mixed.tell -p what=x -i amount=900
		0 approvals show apr_ID --json
		5 exec --batch calls.jsonl --concurrency 1 -v
		5 exec --batch calls.jsonl --resume batch_ID
		0 audit network --json --tool mixed.say --since 1h
		0 audit network --info nw_ID --json
		0 audit policy --json
		0 audit stats --json
		0 runs list
		0 limits --json
		0 limits reset
		2 exec mixed.say -p what=hello --output no/folder`) { // last: a client refuses it, so no server has its record
		exit, line, _ := strings.Cut(strings.TrimSpace(line), " ")
		if here, there := run(local, line), run(remote, line); here != there || !strings.HasPrefix(here, "exit "+exit+"\n") {
			t.Errorf("errand %s, which should exit with %s\nhere: %s\nthere: %s", line, exit, here, there)
		}
	}
	for _, line := range []string{"init", "add mixed.say", "audit prune", "auth allow mixed", "policy list", "mcp serve", "ui", "list --project ."} {
		if got := run(remote, line); !strings.HasPrefix(got, "exit 2\n") || !strings.Contains(got, "ERRAND_URL") {
			t.Errorf("errand %s: %s", line, got)
		}
	}
	for _, state := range []string{filepath.Join(remote.Dir, ".errand"), filepath.Join(remote.Home, "errand.db")} {
		if _, err := os.Stat(state); err == nil {
			t.Errorf("the remote command made %s", state)
		}
	}
}

func TestRemoteCommandThatIsKilledOrInterrupted(t *testing.T) {
	t.Parallel()
	shop := &fakeapi.Provider{}
	agent, server := served(withThings(t, serve(t, shop.ServeHTTP)), "agent", io.Discard)
	inFlight := func(n string) (*rig.Process, chan struct{}) {
		release, before := make(chan struct{}), len(shop.Requests())
		shop.Script(fakeapi.Step{Until: release})
		p := agent.start("exec", "things.create", "--input", "n="+n)
		awaitRequests(t, shop, before+1)
		return p, release
	}

	killed, release := inFlight("1")
	check(t, killed.Kill())
	killed.Wait()
	close(release)
	if again := agent.exec("things.create", "--input", "n=1"); !again.Replayed {
		t.Errorf("after a kill: %+v", again)
	}

	interrupted, _ := inFlight("2")
	check(t, interrupted.Signal(os.Interrupt))
	if told, recorded := agent.finish(interrupted, 130, "cancelled", "unknown"), agent.calls()[0]; recorded.ID != told.CallID || recorded.Outcome != "unknown" {
		t.Errorf("the caller was told %+v, and the journal has %+v", told, recorded)
	}

	abandoned, _ := inFlight("3")
	server.Stop(os.Kill)
	if told := agent.finish(abandoned, 1, "network", "unknown"); told.Retryable || len(shop.Effects()) != 3 {
		t.Errorf("after %d writes, giving up gave %+v", len(shop.Effects()), told)
	}
}

func TestServerOverTLSStreamsAndDrains(t *testing.T) {
	t.Parallel()
	release, spans := make(chan struct{}), make(chan []byte, 16)
	collector := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		spans <- body
	})
	owner := withThings(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: 1\n")
		w.(http.Flusher).Flush()
		select {
		case <-release:
		case <-r.Context().Done():
		}
		fmt.Fprint(w, "data: 2\n")
	}), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector)
	files := certify(t)
	var log bytes.Buffer
	agent, server := served(owner, "agent", &log, "--tls-cert", files.certificate, "--tls-key", files.key)
	agent.Env = append(agent.Env, "SSL_CERT_FILE="+files.authority)

	stream := agent.Command(t.Context(), "exec", "things.list", "--raw")
	stdout, err := stream.StdoutPipe()
	check(t, err)
	check(t, stream.Start())
	lines := bufio.NewReader(stdout)
	first, _ := lines.ReadString('\n')
	check(t, server.Signal(syscall.SIGTERM))
	agent.run("list")
	if refused := agent.execFails("network", "failed", "things.create"); !strings.Contains(refused.Error, "shutting down") {
		t.Errorf("during the drain: %+v", refused)
	}
	close(release)
	rest, _ := io.ReadAll(lines)
	if err := stream.Wait(); err != nil || first+string(rest) != "data: 1\ndata: 2\n" {
		t.Errorf("the stream gave %q, %q and %v", first, rest, err)
	}
	if exit := server.Stop(syscall.Signal(0)); exit != 0 || len(spans) == 0 || !bytes.Contains(<-spans, []byte("errand.attempt")) {
		t.Errorf("it exited with %d, or exported no span:\n%s", exit, &log)
	}
	for line := range bytes.Lines(log.Bytes()) {
		if decode[struct{ Msg string }](t, line).Msg == "" || bytes.Contains(line, []byte(strings.TrimPrefix(agent.Env[1], "ERRAND_TOKEN="))) {
			t.Errorf("the log has %s", line)
		}
	}
}
