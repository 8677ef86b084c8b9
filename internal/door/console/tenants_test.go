package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/internal/door/console"
)

func TestTenantsAndTheirConnections(t *testing.T) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 40))
	s := newSite(t)
	s.Set("auth", `{"type": "bearer"}`)
	for n := range 51 {
		if _, err := s.Connect(t.Context(), fmt.Sprintf("org-%02d", n), "shop", []byte("a-tenants-key")); err != nil {
			t.Fatal(err)
		}
	}
	s.ask("tenants", "", 200, `"total":51,"tenants":51,"broken":0,"next":50`, "org-49", "!org-50", "!a-tenants-key")
	s.ask("tenants?offset=50", "", 200, "org-50", "!org-49", `"next":0`)
	s.ask("tenants?q=ORG-0", "", 200, `"total":10`)

	const first = `{"tenant": "org-00", "name": "shop"}`
	member := s.as(console.Actor{Name: "member", Tenant: "org-01", MayDisconnect: true})
	member.ask("tenants", "", 200, `"total":1`, "org-01")
	member.ask("tenants?tenant=org-00", "", 403)
	member.ask("tenants/disconnect", first, 403)
	s.ask("tenants/disconnect", first, 403)
	s.as(console.Actor{Name: "admin", MayDisconnect: true}).ask("tenants/disconnect", first, 200, `"removed":true`)
	s.ask("tenants", "", 200, `"total":50`, "!org-00")
}
