package server

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fakeapi"
	"github.com/errand/errand/internal/testing/rig"
)

func TestALaneLeavesRoomForANewcomer(t *testing.T) {
	l, leaves := &lane{limit: 256}, []func(){}
	fill := func(token, tenant string) (n int) {
		for ; ; n++ {
			leave, err := l.take(token, tenant)
			if err != nil {
				return n
			}
			leaves = append(leaves, leave)
		}
	}
	empty := func() {
		for _, leave := range leaves {
			leave()
		}
		leaves = nil
		rig.Equal(t, "0 map[] map[]", l.count(), l.tokens, l.tenants)
	}
	rig.Equal(t, "192 48 12 3 1 0", fill("a", ""), fill("b", ""), fill("c", ""), fill("d", ""), fill("e", ""), fill("f", ""))
	empty()
	rig.Equal(t, "144 36 9 50", fill("app", "x"), fill("app", "y"), fill("app", "z"), fill("another", ""))
	empty()
	for i := range 300 { // more tokens get a tenant little more
		fill(fmt.Sprint(i), "x")
	}
	if l.count() > 192 || fill("another", "y") == 0 {
		t.Errorf("one tenant has %d places", l.tenants["x"])
	}
}

func TestOneTenantCannotTakeEveryCall(t *testing.T) {
	tm := newTeam(t, `{}`)
	r, release := tm.replica(Options{MaxCalls: 6}), make(chan struct{})
	app, own := tm.token("app", access.Admin, ""), tm.token("own", access.Agent, "acme")
	tm.Shop.Script(fakeapi.Step{Until: release}, fakeapi.Step{Until: release}, fakeapi.Step{Until: release})
	call := func(token, tenant, id string) (int, string) {
		return r.do(t, token, "POST /v1/exec", fmt.Sprintf(
			`{"tool":"shop.orders.create","tenant":%q,"request_id":%q,"args":{"body":{"item":%[2]q}}}`, tenant, id))
	}
	var held sync.WaitGroup
	for i := range 3 {
		held.Go(func() { call(app, "acme", fmt.Sprint("held-", i)) })
	}
	eventually(t, "the writes arrived", func() bool { return len(tm.Shop.Requests()) == 3 })
	for id, outcome := range map[string]string{"new": "failed", "held-0": "unknown"} {
		status, text := call(app, "acme", id)
		rig.Equal(t, fmt.Sprint("503 true ", outcome), status, strings.Contains(text, "this tenant has 3"), field(t, text, "outcome"))
	}
	if status, text := call(app, "other", "new"); status != http.StatusOK {
		t.Errorf("another tenant got %s", text)
	}
	if status, text := call(own, "", "new"); status != http.StatusServiceUnavailable {
		t.Errorf("the tenant's own token got %s", text)
	}
	close(release)
	held.Wait()
	tm.Saw(4, 4)
}
