package server

import (
	"errors"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/service"
)

func TestASimulatedServerSaysSoToAClientThatDidNotAsk(t *testing.T) {
	tm := newTeam(t, `{}`)
	tm.rules(`{"id":"no","target":["shop.*"],"action":{"type":"POLICY_BLOCKED","message":"no"}}`)
	token := tm.signIn(access.Admin)
	for demo, want := range map[string]bool{"0": false, "1": true} {
		t.Setenv("ERRAND_DEMO", demo)
		r := tm.replica(Options{})
		t.Setenv("ERRAND_DEMO", "")

		_, err := tm.client(r.url, nil).Exec(t.Context(), errand.Request{Tool: "shop.orders.list"})
		if e, ok := errors.AsType[*errand.Error](err); !ok || e.PolicyID != "no" || e.Simulated != want {
			t.Errorf("ERRAND_DEMO=%s: got %#v", demo, err)
		}
		c, err := client.New(client.Options{Server: r.url, Token: token, Home: tm.Home})
		check(t, err)
		_, err = service.ListRuns().Ask(t.Context(), c, api.Caller{}, service.RunQuery{})
		check(t, errors.Join(err, c.Close()))
		_, metrics := r.do(t, token, "GET /metrics", "")
		_, status := r.do(t, token, "GET /console/api/status", "")
		for sign, got := range map[string]bool{
			"the header":  c.Simulated(),
			"the metric":  strings.Contains(metrics, `errand_test_variable{name="ERRAND_DEMO"} 1`),
			"the console": strings.Contains(status, `"simulated":true`),
		} {
			if got != want {
				t.Errorf("ERRAND_DEMO=%s: %s says %v", demo, sign, got)
			}
		}
	}
}
