package suite_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/text/redact"
)

// keeper stores credentials for the shop, as `auth connect` does.
type keeper struct {
	*rig.Rig
	t *testing.T
	*auth.Resolver
}

// ownCredentials keeps the machine's variables and keyring out of a test.
func ownCredentials(t *testing.T) {
	t.Setenv("ERRAND_KEYRING", "off")
	for _, name := range []string{"ERRAND_VAULT_KEY", "ERRAND_WORKSPACE", "SHOP_API_KEY", "SHOP_TOKEN"} {
		t.Setenv(name, "")
	}
	if os.Getenv("ERRAND_TEST_DATABASE_URL") != "" { // a team's store has no other place for its key
		t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 40))
	}
}

func keeperOf(t *testing.T, r *rig.Rig) keeper {
	r.Set("auth", `{"type":"bearer"}`)
	return keeper{r, t, auth.New(r.DB, r.Home, r.Project.Root)}
}

func (k keeper) must(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatal(err)
	}
}

func (k keeper) store(tenant string, c auth.Connection) {
	k.t.Helper()
	c.Mode, c.Origins = project.Production, []string{k.URL}
	owner, err := k.Owner(k.t.Context(), "shop", tenant)
	k.must(err)
	k.must(k.Connect(k.t.Context(), owner, &c))
}

func (k keeper) storeKey(tenant, key string) {
	k.store(tenant, auth.Connection{Token: oauth.Token{Access: redact.Sealed(key)}})
}

func (k keeper) write(name, text string) {
	k.must(os.WriteFile(filepath.Join(k.Project.Root, name), []byte(text), 0o700))
}

// sends makes a call for a tenant, and checks the token that arrived.
func (k keeper) sends(tenant, want string) {
	k.t.Helper()
	k.Succeeds(ordersOf(tenant))
	if sent := k.Sent("Authorization"); sent[len(sent)-1] != "Bearer "+want {
		k.t.Fatalf("the shop got %q, want %q", sent[len(sent)-1], want)
	}
}

// refuses makes a call that must send nothing.
func (k keeper) refuses(tenant, category string, says ...string) {
	k.t.Helper()
	before := len(k.Sent("Authorization"))
	e := k.Fails(ordersOf(tenant), category, errand.Failed)
	rig.Says(k.t, e.Message+"; "+e.Hint, says...)
	if len(k.Sent("Authorization")) != before {
		k.t.Fatal("a request was sent")
	}
}

func ordersOf(tenant string) errand.Request {
	return errand.Request{Tool: "shop.orders.list", Tenant: tenant}
}

func TestCredentialSourcesInOrder(t *testing.T) {
	ownCredentials(t)
	both.OnSocket(t, `{}`, func(t *testing.T, r *rig.Rig) {
		k := keeperOf(t, r)
		k.refuses("", "auth", "SHOP_API_KEY or SHOP_TOKEN", "errand auth connect shop")
		k.write(".env", "SHOP_TOKEN=from-dotenv")
		k.sends("", "from-dotenv")
		k.storeKey("", "from-store")
		k.sends("", "from-store")
		t.Setenv("SHOP_TOKEN", "from-environment")
		k.sends("", "from-environment")

		// One runtime sees each change on its next call.
		t.Setenv("SHOP_TOKEN", " ")
		k.storeKey("", "stored-again")
		k.sends("", "stored-again")
		_, _, err := k.Disconnect(t.Context(), auth.Owner{Workspace: "default", Name: "shop"})
		k.must(err)
		k.write(".env", "SHOP_TOKEN=edited-file")
		k.sends("", "edited-file")
		k.write(".env", "\nSHOP_TOKEN='open")
		k.refuses("", "config", ".env:2", "SHOP_TOKEN")

		// A Python environment of that name is no fault.
		k.must(os.Remove(filepath.Join(k.Project.Root, ".env")))
		k.must(os.Mkdir(filepath.Join(k.Project.Root, ".env"), 0o700))
		k.refuses("", "auth", "there is no credential")
	})
}

func TestATenantUsesOnlyItsOwnCredential(t *testing.T) {
	ownCredentials(t)
	t.Setenv("SHOP_API_KEY", "owners-variable")
	both.OnSocket(t, `{}`, func(t *testing.T, r *rig.Rig) {
		k := keeperOf(t, r)
		k.write(".env", "SHOP_TOKEN=owners-file")
		k.Set("auth", `{"type":"bearer","command":"echo owners-helper"}`)
		k.allow()
		k.storeKey("", "owners-stored")
		k.storeKey("ada", "adas-key")
		k.storeKey("../Ada", "another-key")
		k.sends("ada", "adas-key")
		k.sends("../Ada", "another-key")
		k.refuses("Ada", "auth", "errand auth connect shop --tenant Ada")
		k.refuses("o'neil; x", "auth", `--tenant 'o'\''neil; x'`)

		k.Set("auth", `{"type":"bearer","also":[{"type":"api_key","name":"X-App","env":["SHOP_API_KEY"]}]}`)
		k.refuses("ada", "auth", "no credential")
		k.store("ada", auth.Connection{Token: oauth.Token{Access: "adas-key"}, Also: map[string]redact.Sealed{"SHOP_API_KEY": "adas-app"}})
		k.sends("ada", "adas-key")
		rig.Equal(t, "adas-app", k.Sent("X-App")[2])
	})
}

func TestAStoredCredentialStaysWithItsOriginAndMode(t *testing.T) {
	ownCredentials(t)
	both.Each(t, func(t *testing.T, w way) {
		k, other := keeperOf(t, w.newRig(t, `{}`)), w.newRig(t, `{}`)
		k.storeKey("", "live-key")
		k.Set("production_endpoint", `"`+other.URL+`"`)
		k.refuses("", "auth", "connected for "+k.URL, "not sent to "+other.URL)
		other.Saw(0, 0)
		k.Set("production_endpoint", `"`+k.URL+`/v2"`)
		k.sends("", "live-key")

		k.Set("sandbox_endpoint", `"`+k.URL+`"`)
		_, err := k.Project.Init(t.Context(), project.Sandbox)
		k.must(err)
		k.refuses("", "auth", "(production)", "(sandbox)")
		k.must(k.Connect(t.Context(), auth.Owner{Workspace: "default", Name: "shop"},
			&auth.Connection{Mode: project.Sandbox, Origins: []string{k.URL}, Token: oauth.Token{Access: "test-key"}}))
		k.sends("", "test-key")
		_, err = k.Project.Init(t.Context(), project.Production)
		k.must(err)
		k.sends("", "live-key")
	})
}

func TestACredentialIsNotSentForAReplyThatCannotBeMasked(t *testing.T) {
	t.Setenv("SHOP_API_KEY", "a-secret-key")
	both.OnSocket(t, `{}`, func(t *testing.T, r *rig.Rig) {
		k := keeperOf(t, r)
		_ = k.Fails(rig.Call("orders.list", `{"headers":{"accept-encoding":"gzip"}}`), "validation", errand.Failed)
		k.Succeeds(rig.Call("orders.list", `{"headers":{"Accept-Encoding":"identity"}}`))
		k.Saw(1, 0)
	})
}

func (k keeper) allow() {
	k.t.Helper()
	m, err := k.Project.Manifest()
	k.must(err)
	i, err := m.Integration("shop.shop")
	k.must(err)
	k.must(k.Allow(k.t.Context(), &auth.Target{Name: "shop", Integration: i, Origins: []string{k.URL}}))
}

// withHelper names a script that counts its runs, and returns the count.
func withHelper(t *testing.T, w way, policy, script string) (keeper, func() int) {
	if runtime.GOOS == "windows" {
		t.Skip("the helpers here are shell scripts")
	}
	ownCredentials(t)
	k := keeperOf(t, w.newRig(t, policy))
	k.write("helper.sh", "echo >> runs\n"+script)
	k.Set("auth", `{"type":"bearer","command":["sh","helper.sh","$HOME; x"]}`)
	return k, func() int {
		text, _ := os.ReadFile(filepath.Join(k.Project.Root, "runs"))
		return len(text)
	}
}

func TestAHelperRunsOnceItIsAllowed(t *testing.T) {
	both.Each(t, func(t *testing.T, w way) {
		k, runs := withHelper(t, w, `{}`, `echo "got:$1$ERRAND_TOKEN"`)
		t.Setenv("ERRAND_TOKEN", "the-service-token")
		k.refuses("", "auth", "not allowed", "errand auth allow shop")
		k.allow()
		explained, err := k.Explain(t.Context(), ordersOf(""))
		k.must(err)
		rig.Says(t, explained.Credential, "sh helper.sh")
		rig.Equal(t, "0", runs())

		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() { _, _ = k.Exec(t.Context(), ordersOf("")) })
		}
		wg.Wait()
		k.sends("", "got:$HOME; x")
		rig.Equal(t, "1 9", runs(), len(k.Shop.Requests()))

		k.Set("production_endpoint", `"`+strings.Replace(k.URL, "127.0.0.1", "localhost", 1)+`"`)
		k.refuses("", "auth", "not allowed")
		k.Set("production_endpoint", `"`+k.URL+`"`)
		k.Set("auth", `{"type":"bearer","command":"sh helper.sh other"}`)
		k.refuses("", "auth", "not allowed")
		rig.Equal(t, "1", runs())
	})
}

func TestAHelperIsAskedAgainAfterA401(t *testing.T) {
	both.Each(t, func(t *testing.T, w way) {
		k, _ := withHelper(t, w, `{"on_401":"refresh_and_retry"}`, `echo token-$(grep -c '' runs)`)
		k.allow()
		k.Answer(1, 401)
		k.sends("", "token-2")
		k.Set("execution_policy", `{}`)
		k.Answer(1, 401)
		_ = k.Fails(ordersOf(""), "auth", errand.Failed)
		k.sends("", "token-3")

		// The new token may be another account's, to which the key means nothing.
		k.Set("execution_policy", `{"on_401":"refresh_and_retry","base_delay_ms":0,"idempotency":{"mode":"dynamic"}}`)
		k.Shop.Script(fakeapi.Step{Drop: true}, fakeapi.Step{Status: 401})
		_ = k.Fails(rig.Call("orders.create", `{"item":"tea"}`), "auth", errand.Unknown)
		k.Saw(6, 1)
	})
}

func TestAFailedHelperIsNotRetriedOrQuoted(t *testing.T) {
	for script, says := range map[string]string{
		"echo the-secret; echo the-secret >&2; exit 7": "exit status 7",
		"kill -PIPE $$":                    "broken pipe",
		"true":                             "printed nothing",
		"echo the-secret; echo the-secret": "more than one line",
		"exec yes the-secret":              "limit of 64 KiB",
		"exec sleep 60":                    "did not end within 300ms",
	} {
		t.Run(says, func(t *testing.T) {
			both.Each(t, func(t *testing.T, w way) {
				k, runs := withHelper(t, w, `{}`, script)
				if strings.Contains(script, "sleep") {
					k.Set("auth", `{"type":"bearer","command":"sh helper.sh","command_timeout_ms":300}`)
				}
				k.allow()
				e := k.Fails(ordersOf(""), "subprocess", errand.Failed)
				rig.Says(t, e.Message, says)
				if e.Retryable || runs() > 1 || strings.Contains(e.Message+e.Hint, "the-secret") {
					t.Errorf("after %d runs: %+v", runs(), *e)
				}
				k.Saw(0, 0)
			})
		})
	}
}

func TestABatchLinesOwnCredentialIsItsAlone(t *testing.T) {
	ownCredentials(t)
	t.Setenv("SHOP_TOKEN", "the-owners")
	underLimits(t, `{"max_concurrent":1}`, func(t *testing.T, r *rig.Rig) {
		r.Set("auth", `{"type":"bearer"}`)
		r.Shop.Next = func(fakeapi.Request) fakeapi.Step { return fakeapi.Step{Delay: time.Millisecond} }
		own := `{"tool":"shop.orders.list","args":{"headers":{"Authorization":"Bearer x"}}}` + "\n"
		_, _, err := runBatch(t.Context(), r, readLine+own+readLine+readLine+own, errand.Batch{})
		rig.Equal(t, "true [Bearer the-owners Bearer x Bearer the-owners Bearer the-owners Bearer x]", err == nil, r.Sent("Authorization"))
	})
}
