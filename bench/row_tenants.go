package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/e2e/rig"
)

const (
	manyTenants = 10_000
	readsInTurn = 100
	oneRead     = `{openapi: 3.1.0, info: {title: Things, version: "1"},
		paths: {/things: {get: {operationId: list, responses: {"200": {description: All}}}}}}`
)

// tenancy is a server whose tenants each have a site of their own. Each call is for the next of them.
type tenancy struct {
	project       *rig.Project
	replica       *rig.Replica
	server        *target
	tenants, turn int
}

func (b *bench) tenancy(ctx context.Context, team func(*rig.Project) rig.Team, database, provider string, tenants int) (
	t *tenancy, err error,
) {
	t = &tenancy{tenants: tenants}
	if t.project, err = b.Project(); err != nil {
		return nil, err
	}
	t.project.Env = []string{"ERRAND_DATABASE_URL=" + database, "ERRAND_VAULT_KEY=" + strings.Repeat("k", 40)}
	err = errors.Join(t.project.Define(ctx, "things", oneRead, provider),
		t.project.Configure("things", `{"auth": {"type": "bearer"}, "tenant_endpoints": ["`+provider+`/*"]}`))
	if err != nil {
		return nil, err
	}
	secret, err := team(t.project).Token(ctx, "bench", "app")
	if err == nil {
		t.replica, err = team(t.project).Serve(ctx, io.Discard)
	}
	if err != nil {
		return nil, err
	}
	t.server = newTarget(t.replica.URL, secret)
	var connecting sync.WaitGroup
	failures := make([]error, 4)
	for i := range failures {
		connecting.Go(func() {
			for n := i; n < tenants && failures[i] == nil; n += len(failures) {
				_, failures[i] = t.server.send(http.MethodPut, fmt.Sprintf("/v1/tenants/t%d/connections/things", n),
					fmt.Sprintf(`{"access_token": %q, "base_url": "%s/t%d"}`, token, provider, n), "ready")
			}
		})
	}
	connecting.Wait()
	return t, errors.Join(failures...)
}

func (t *tenancy) next() string {
	t.turn++
	return fmt.Sprint("t", t.turn*7919%t.tenants)
}

func (t *tenancy) served() (time.Duration, error) {
	start := time.Now()
	for range readsInTurn {
		tenant := t.next()
		_, err := t.server.send(http.MethodPost, "/v1/exec", `{"tool": "things.list", "tenant": "`+tenant+`"}`,
			"/"+tenant+"/things")
		if err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}

func (t *tenancy) command(ctx context.Context) trial {
	return func() (time.Duration, error) {
		return timeCommand(t.project.Command(ctx, "exec", "things.list", "--tenant", t.next()), proof)
	}
}

// tenantsCost sets calls for each of many tenants in turn beside calls for the only one.
func tenantsCost(ctx context.Context, b *bench) (lines []line, err error) {
	ctx, stopReplicas := context.WithCancel(ctx)
	defer stopReplicas()
	team, pg, err := b.serverAndPostgres(ctx)
	if err != nil {
		return nil, err
	}
	defer pg.Stop()
	for _, store := range []string{"SQLite", "PostgreSQL"} {
		var both [2]*tenancy
		for i, tenants := range []int{manyTenants, 1} {
			database := ""
			if store == "PostgreSQL" {
				database, err = pg.Database(ctx)
			}
			if err == nil {
				both[i], err = b.tenancy(ctx, team, database, b.provider, tenants)
			}
			if err != nil {
				return lines, err
			}
		}
		many, one, err := interleave(b.runs, both[0].served, both[1].served)
		if err != nil {
			return lines, err
		}
		work := fmt.Sprintf("%d reads through a server on %s, with 10,000 tenants", readsInTurn, store)
		lines = append(lines, ratio(work, many, "with one", one, 1.15))
		both[0].replica.Stop(os.Kill)
		both[1].replica.Stop(os.Kill)
		if store == "SQLite" {
			if many, one, err = interleave(b.runs, both[0].command(ctx), both[1].command(ctx)); err != nil {
				return lines, err
			}
			lines = append(lines, ratio("A read by the command, with 10,000 tenants", many, "with one", one, 1.15))
		}
	}
	return lines, nil
}
