//go:build e2e

package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand/e2e/rig"
)

const bucketsDescription = `
openapi: 3.0.3
info: {title: Buckets, version: "1"}
security: [{hmac: []}]
components:
  securitySchemes: {hmac: {type: apiKey, in: header, name: Authorization, x-amazon-apigateway-authtype: awsSigv4}}
  responses: {ok: {description: Done}}
paths:
  /:
    post:
      operationId: assume
      requestBody: {content: {application/x-www-form-urlencoded: {schema: {type: object}}}}
      responses: {"200": {$ref: "#/components/responses/ok"}}
  /{bucket}:
    parameters: [{name: bucket, in: path, required: true, schema: {type: string}}]
    put: {operationId: make, responses: {"200": {$ref: "#/components/responses/ok"}}}
    get:
      operationId: list
      parameters: [{name: prefix, in: query, schema: {type: string}}]
      responses: {"200": {$ref: "#/components/responses/ok"}}
  /{bucket}/{key}:
    parameters:
      - {name: bucket, in: path, required: true, schema: {type: string}}
      - {name: key, in: path, required: true, schema: {type: string}}
    put:
      operationId: put
      parameters: [{name: x-amz-meta-note, in: header, schema: {type: string}}]
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses: {"200": {$ref: "#/components/responses/ok"}}
    get: {operationId: get, responses: {"200": {$ref: "#/components/responses/ok"}}}
`

// pipe runs errand with this on its standard input.
func (u user) pipe(text string, args ...string) {
	u.t.Helper()
	cmd := u.Command(u.t.Context(), args...)
	cmd.Stdin = strings.NewReader(text)
	if out, err := cmd.CombinedOutput(); err != nil {
		u.t.Fatalf("%v: %s", err, out)
	}
}

func fromXML[T any](t *testing.T, answer rig.Answer) (v T) {
	t.Helper()
	check(t, xml.Unmarshal([]byte(decode[string](t, answer.Data)), &v))
	return v
}

func startMinIO(t *testing.T, secret string) *url.URL {
	check(t, suite.Install(t.Context(), "minio"))
	addr, err := freeAddress()
	check(t, err)
	dir, err := os.MkdirTemp(suite.Dir, "minio-")
	check(t, err)
	cmd := exec.Command(suite.Program("minio"), "server", "--address", addr, filepath.Join(dir, "data"))
	cmd.Env = []string{"HOME=" + dir, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_SITE_REGION=eu-west-1",
		"MINIO_ROOT_USER=root-key", "MINIO_ROOT_PASSWORD=" + secret}
	check(t, suite.servers.start(cmd, "http://"+addr+"/minio/health/live"))
	return &url.URL{Scheme: "http", Host: addr}
}

func TestMinIOAcceptsOurSignatures(t *testing.T) {
	t.Parallel()
	const secret = "a/secret+of=the.root"
	forward := httputil.NewSingleHostReverseProxy(startMinIO(t, secret))
	// The front sends a bucket's old name on to its new one, and can turn a request away.
	var refuseNext atomic.Bool
	dates := make(chan string, 100)
	front := serve(t, func(w http.ResponseWriter, r *http.Request) {
		dates <- r.Header.Get("X-Amz-Date")
		if rest, moved := strings.CutPrefix(r.RequestURI, "/former/"); moved {
			http.Redirect(w, r, "/files/"+rest, http.StatusTemporaryRedirect)
		} else if refuseNext.Swap(false) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	u := newUser(t, "AWS_ACCESS_KEY_ID=root-key", "AWS_SECRET_ACCESS_KEY="+secret)
	for _, service := range []string{"s3", "sts"} {
		check(t, u.Define(t.Context(), service, bucketsDescription, front))
		check(t, u.Configure(service, `{"auth": {"type": "aws_sigv4", "region": "eu-west-1", "service": "`+service+`"},
			"execution_policy": {"max_retries": 10}}`)) // MinIO answers 503 until it has started
	}
	object := func(bucket, key string) []string {
		args, _ := json.Marshal(map[string]any{"params": map[string]string{"bucket": bucket, "key": key}})
		return []string{"--args", string(args)}
	}
	put := func(bucket, key string, more ...string) rig.Answer {
		body, _ := json.Marshal(map[string]string{"key": key})
		return u.exec(slices.Concat([]string{"s3.put", "--body", string(body)}, object(bucket, key), more)...)
	}
	u.exec("s3.make", "--param", "bucket=files")

	for _, key := range []string{"plain", "a b+c", "dir/sub/é 日本.txt", "100%25 & =?#", "!$'()*,;:@[]~", `"<>^{}|`} {
		put("files", key, "--header", "x-amz-meta-note=two  spaces")
		got := decode[struct{ Key string }](t, u.exec(append([]string{"s3.get"}, object("files", key)...)...).Data)
		listed := fromXML[struct {
			Keys []string `xml:"Contents>Key"`
		}](t, u.exec("s3.list", "--param", "bucket=files", "--param", "prefix="+key))
		if got.Key != key || !slices.Equal(listed.Keys, []string{key}) {
			t.Errorf("%q was read back as %q, and is listed as %q", key, got.Key, listed.Keys)
		}
	}

	for len(dates) > 0 {
		<-dates
	}
	refuseNext.Store(true)
	if answer, first, second := put("files", "retried"), <-dates, <-dates; answer.Attempts != 2 || first == second {
		t.Errorf("want a second attempt with a new signature, got %d, dated %s and %s", answer.Attempts, first, second)
	}
	put("former", "moved")

	// A tenant's key is one that MinIO has issued, with a session token.
	issued := fromXML[struct {
		Credentials struct {
			AccessKeyID                   string `xml:"AccessKeyId" json:"AccessKeyId"`
			SecretAccessKey, SessionToken string
		} `xml:"AssumeRoleResult>Credentials"`
	}](t, u.exec("sts.assume", "--body", `{"Action": "AssumeRole", "Version": "2011-06-15"}`))
	text, _ := json.Marshal(issued)
	u.pipe(string(text), "auth", "connect", "s3", "--tenant", "acme", "--stdin")
	put("files", "acme's own", "--tenant", "acme")

	// Its acceptance means something only if it checks.
	u.pipe(`{"access_key_id": "root-key", "secret_access_key": "another"}`, "auth", "connect", "s3", "--tenant", "wrong", "--stdin")
	refusal := u.execFails("provider_rejected", "failed", "s3.list", "--param", "bucket=files", "--tenant", "wrong")
	if !bytes.Contains(refusal.Data, []byte("SignatureDoesNotMatch")) {
		t.Errorf("want a refused signature: %s", refusal.Data)
	}
}

func TestEachTenantShowsItsOwnCertificate(t *testing.T) {
	t.Parallel()
	authority, settings, err := rig.Certify()
	check(t, err)
	clients, err := rig.NewClientAuthority()
	check(t, err)
	listen := func(asks tls.ClientAuthType, handler http.HandlerFunc) string {
		server := httptest.NewUnstartedServer(handler)
		server.TLS, server.EnableHTTP2 = settings.Clone(), true
		server.TLS.ClientAuth, server.TLS.ClientCAs = asks, clients.Pool()
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		return server.URL
	}
	elsewhere := listen(tls.RequestClientCert, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, len(r.TLS.PeerCertificates))
	})
	var redirects atomic.Bool
	bank := listen(tls.RequireAndVerifyClientCert, func(w http.ResponseWriter, r *http.Request) {
		name := r.TLS.PeerCertificates[0].Subject.CommonName
		w.Header().Set("Content-Type", "application/json")
		switch {
		case redirects.Load():
			http.Redirect(w, r, elsewhere, http.StatusFound)
		case r.URL.Path == "/token":
			fmt.Fprintf(w, `{"access_token": "bound-to-%s", "expires_in": 3600}`, name)
		case r.Header.Get("Authorization") != "Bearer bound-to-"+name:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			fmt.Fprintf(w, "%q", name)
		}
	})
	roots := filepath.Join(t.TempDir(), "roots.pem")
	check(t, os.WriteFile(roots, authority, 0o600))
	u := withThings(t, bank, "SSL_CERT_FILE="+roots)

	check(t, u.Configure("things", `{"auth": {"type": "oauth2", "token_url": "/token", "tls": true}}`))
	tenants := []string{"acme", "bolt", "cove"}
	for _, tenant := range tenants {
		certificate, key, err := clients.Issue(tenant)
		check(t, err)
		offer, _ := json.Marshal(map[string]any{"client_id": tenant, "client_secret": "secret-of-" + tenant,
			"tls": map[string]string{"certificate": certificate, "key": key}})
		u.pipe(string(offer), "auth", "connect", "things", "--tenant", tenant, "--stdin")
	}

	// One process serves them all at once, so that a shared pool of connections would show.
	team, err := suite.BuildServer(t.Context())
	check(t, err)
	token, err := team(u.Project).Token(t.Context(), "agent", "agent")
	check(t, err)
	replica, err := team(u.Project).Serve(t.Context(), io.Discard)
	check(t, err)
	defer replica.Stop(os.Kill)
	remote := newUser(t, "ERRAND_URL="+replica.URL, "ERRAND_TOKEN="+token)
	var calls []*rig.Process
	for i := range 18 {
		calls = append(calls, remote.start("exec", "things.list", "--tenant", tenants[i%3], "--json"))
	}
	for i, call := range calls {
		if seen := decode[string](t, remote.finish(call, 0, "", "succeeded").Data); seen != tenants[i%3] {
			t.Errorf("%s was seen as %s", tenants[i%3], seen)
		}
	}

	// The owner's comes from a file, and no tenant borrows it.
	certificate, key, err := clients.Issue("owner")
	check(t, err)
	check(t, os.WriteFile(filepath.Join(u.Dir, "owner.pem"), []byte(key+certificate), 0o600))
	u.Env = append(u.Env, "THINGS_TLS_CERTIFICATE=owner.pem", "THINGS_TOKEN=bound-to-owner")
	if seen := decode[string](t, u.exec("things.list").Data); seen != "owner" {
		t.Errorf("the owner was seen as %s", seen)
	}
	u.pipe("bound-to-owner", "auth", "connect", "things", "--tenant", "dune", "--stdin")
	u.finish(u.start("exec", "things.list", "--tenant", "dune"), 3, "auth", "failed")
	u.pipe(certificate+key, "auth", "connect", "things", "--stdin")
	u.Env = slices.DeleteFunc(u.Env, func(v string) bool { return strings.HasPrefix(v, "THINGS_TLS") })
	u.exec("things.list")

	redirects.Store(true)
	if shown := decode[int](t, u.exec("things.list").Data); shown != 0 {
		t.Errorf("another origin was shown %d certificates", shown)
	}
}

func TestTwentyProcessesMintOneToken(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"variables", "store"} {
		t.Run(source, func(t *testing.T) {
			var mu sync.Mutex
			minted, life := 0, 3600
			api := serve(t, func(w http.ResponseWriter, r *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				if r.URL.Path == "/login" {
					minted++
					time.Sleep(200 * time.Millisecond) // for the others to queue up
					fmt.Fprintf(w, `{"session": "session-%d", "ttl": %d}`, minted, life)
				} else if r.Header.Get("Authorization") == fmt.Sprint("Bearer session-", minted) {
					answerOK(w, r)
				} else {
					w.WriteHeader(http.StatusUnauthorized)
				}
			})
			u := withThings(t, api)
			check(t, u.Configure("things", `{"auth": {"type": "login", "token_url": "/login",
				"login": {"body": {"key": "{secret}"}, "token": ".session", "expires_in": ".ttl"}}}`))
			want := 1
			if source == "variables" {
				u.Env = append(u.Env, "THINGS_SECRET=the-secret")
			} else {
				set := func(seconds int) { mu.Lock(); life = seconds; mu.Unlock() }
				set(1)
				u.pipe("the-secret", "auth", "connect", "things", "--stdin")
				set(3600)
				time.Sleep(time.Second) // the token that connecting got runs out
				want++
			}
			var calls []*rig.Process
			for range 20 {
				calls = append(calls, u.start("exec", "things.list", "--json"))
			}
			for _, call := range calls {
				u.finish(call, 0, "", "succeeded")
			}
			mu.Lock()
			defer mu.Unlock()
			if minted != want {
				t.Errorf("%d tokens were minted, want %d", minted, want)
			}
		})
	}
}
