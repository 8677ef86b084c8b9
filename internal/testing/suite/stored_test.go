package suite_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
	"github.com/errand/errand/internal/tokens"
)

var makeStored = flag.String("make-stored", "", "add what this version stores to testdata/stored, under this `name`")

const (
	storedRoot  = "/srv/shop"
	storedToken = "not-a-real-token"
	storedRules = `{"policies":[
		{"id":"big","target":["shop.orders.create"],"when":{"field":"body.amount","operator":">","value":500},"action":{"type":"REQUIRES_APPROVAL"}},
		{"id":"once","target":["shop.orders.delete"],"limit":{"max":1,"per":"24h"},"action":{"type":"QUOTA_EXCEEDED"}}]}`
)

// storedScript goes on only if its clock and its random numbers are replayed as they were.
const storedScript = `const item = Math.random() + " " + Date.now(), first = await call("shop.orders.get", {id: 1});
await call("shop.orders.create", {item, amount: 901});
return first.item`

func storedOrder(item, key string) errand.Request {
	req := rig.Call("orders.create", `{"item":"`+item+`","amount":4.50}`)
	req.Key = key
	return req
}

// What a release stored must open in every later version, and still guard what
// it guarded. A folder in testdata/stored is never changed.
func TestWhatEarlierVersionsStoredStillHolds(t *testing.T) {
	t.Setenv("ERRAND_TEST_DATABASE_URL", "")
	ownCredentials(t)
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	stored := onlyLocal("it renames the project inside the runtime's own service")
	if *makeStored != "" {
		const policy = `{"max_retries":0,"tools":{"shop.orders.update":{"idempotency":{"mode":"dynamic"}}}}`
		stored.Run(t, "make", policy, storeSomeOfEverything)
	}
	versions, err := os.ReadDir(filepath.Join("testdata", "stored"))
	if err != nil || len(versions) == 0 {
		t.Fatal(versions, err)
	}
	for _, v := range versions {
		stored.Run(t, v.Name(), `{}`, func(t *testing.T, r *rig.Rig) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "stored", v.Name()))); err != nil {
				t.Fatal(err)
			}
			rt, err := errand.Open(errand.Options{Project: filepath.Join(dir, "project"), Home: filepath.Join(dir, "home"), Transport: r.Transport()})
			if err != nil {
				t.Fatal(err)
			}
			defer rt.Close()
			nameProject(rt, storedRoot)
			r.Runtime, r.DB = rt, serviceOf(rt).DB
			checkStored(t, r, must(strconv.Atoi(strings.TrimPrefix(v.Name(), "format-"))))
		})
	}
}

func storeSomeOfEverything(t *testing.T, r *rig.Rig) {
	nameProject(r.Runtime, storedRoot)
	keeperOf(t, r).storeKey("", storedToken)
	enableFlow(t, r, buy)
	writePolicies(t, r, storedRules)

	r.Succeeds(storedOrder("tea", "order-1"))
	r.Shop.Script(fakeapi.Step{Drop: true}, fakeapi.Step{Drop: true}, fakeapi.Step{}, fakeapi.Step{Status: 422})
	_ = r.Fails(storedOrder("lost", ""), "network", errand.Unknown)
	_ = r.Fails(rig.Call("orders.update", `{"id":1,"item":"keyed"}`), "network", errand.Unknown)
	_ = r.Fails(buyTea(), "provider_rejected", errand.Failed)
	r.Succeeds(rig.Call("orders.delete", `{"id":2}`))
	approveIt(t, r, isHeld(r, rig.Call("orders.create", `{"amount":900}`)))
	approveIt(t, r, isHeld(r, scriptOf(storedScript)))
	must(r.Connect(t.Context(), "acme", "shop", []byte("acme-"+storedToken)))
	bot := access.Principal{Name: "bot", Role: access.Agent, Only: []string{"shop.*"}}
	_, _, err := access.CreateToken(t.Context(), r.DB, bot, 0)

	to := filepath.Join("testdata", "stored", *makeStored)
	err = errors.Join(err, r.Close(), r.DB.Close(), os.RemoveAll(filepath.Join(r.Home, "cache")), os.RemoveAll(filepath.Join(r.Home, "credentials", "locks")),
		os.CopyFS(filepath.Join(to, "home"), os.DirFS(r.Home)), os.CopyFS(filepath.Join(to, "project", ".errand"), os.DirFS(r.Project.Dir)))
	if err != nil {
		t.Fatal(err)
	}
}

func checkStored(t *testing.T, r *rig.Rig, format int) {
	if err := r.DB.Check(t.Context()); err != nil {
		t.Fatal(err)
	}
	made, want := must(tokens.List(t.Context(), r.DB)), "6 1 bot []"
	if format >= 11 { // the first with scripts, and tokens that are limited
		want = "7 1 bot [shop.*]"
	}
	rig.Equal(t, want, len(r.Audit()), len(made), made[0].Name, []string(made[0].Only))
	var firstKey string
	inStore(t, r, func(tx *store.Tx) error {
		_, err := tx.Get([]any{&firstKey}, `SELECT provider_key FROM calls WHERE tool = 'shop.orders.update'`)
		return err
	})

	if result := r.Succeeds(storedOrder("tea", "order-1")); !result.Replayed || !strings.Contains(string(result.Data), `"item":"tea"`) {
		t.Errorf("the key gave %+v", result)
	}
	lost := r.Fails(storedOrder("lost", ""), "outcome_unknown", errand.Unknown)
	if format >= 10 { // the first that keeps requests
		rig.Equal(t, `{"item":"lost","amount":4.50}`, keptBody(t, r, lost.CallID))
	}
	_ = r.Fails(rig.Call("orders.delete", `{"id":1}`), "policy_denied", errand.Failed)
	rig.Equal(t, "0", len(r.Shop.Requests()))

	r.Shop.Next = func(fakeapi.Request) fakeapi.Step { return fakeapi.Step{Status: 200, Body: `{"id":9,"item":"tea"}`} }
	r.Succeeds(rig.Call("orders.update", `{"id":1,"item":"keyed"}`))
	if sent := r.Shop.Requests()[0].Header; firstKey == "" || sent.Get("Idempotency-Key") != firstKey || sent.Get("Authorization") != "Bearer "+storedToken {
		t.Errorf("sent %v; the first key was %q", sent, firstKey)
	}
	r.Succeeds(rig.Call("orders.create", `{"amount":900}`))
	// The run goes on from its second step, with the first one's output.
	rig.Equal(t, `{"order":3,"payment":9,"item":"tea"}`, string(r.Succeeds(buyTea()).Data))
	rig.Equal(t, "4", len(r.Shop.Requests()))
	if format >= 11 {
		rig.Equal(t, `"keyed" 5`, r.Succeeds(scriptOf(storedScript)).Data, len(r.Shop.Requests()))
		r.Succeeds(ordersOf("acme"))
		rig.Equal(t, "Bearer acme-"+storedToken, r.Sent("Authorization")[5])
	}
}

// serviceOf reaches what the public package does not export.
func serviceOf(rt *errand.Runtime) *service.Service {
	return (*service.Service)(reflect.ValueOf(rt).Elem().FieldByName("backend").Elem().UnsafePointer())
}

// nameProject makes the store know a copy of a project by the folder that it was made in.
func nameProject(rt *errand.Runtime, root string) {
	s := serviceOf(rt)
	s.Name, s.Runs.Project = root, root
}
