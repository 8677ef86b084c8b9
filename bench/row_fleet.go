package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/e2e/rig"
)

const (
	fleetClients = 64
	fleetTurn    = 2 * time.Second
	farAway      = time.Millisecond
)

// The one operation that these rows call, as GitHub's description names it.
const issuesDescription = `
openapi: 3.1.0
info: {title: Issues, version: "1"}
paths:
  /repos/{owner}/{repo}/issues:
    post:
      operationId: issues/create
      parameters:
        - {name: owner, in: path, required: true, schema: {type: string}}
        - {name: repo, in: path, required: true, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {type: object, properties: {title: {type: string}}}}}}
      responses: {"200": {description: An issue}}
`

// team is a database and a provider, and what has been started on them.
type team struct {
	pg       *rig.Postgres
	provider string
	stops    []func()
}

func (b *bench) newTeam(ctx context.Context, provider string) (*team, error) {
	pg, err := b.Postgres(ctx)
	if err != nil {
		return nil, err
	}
	return &team{pg: pg, provider: provider, stops: []func(){pg.Stop}}, nil
}

func (t *team) stop() {
	for i := len(t.stops) - 1; i >= 0; i-- {
		t.stops[i]()
	}
}

// database returns a new one. With a delay it is behind a relay.
func (t *team) database(ctx context.Context, delay time.Duration) (string, error) {
	url, err := t.pg.Database(ctx)
	if err != nil || delay == 0 {
		return url, err
	}
	relay, err := rig.NewRelay(url, delay)
	if err != nil {
		return "", err
	}
	t.stops = append(t.stops, relay.Close)
	return relay.URL, nil
}

// project has one version of errand make a project, whose store is SQLite if database is empty.
func (t *team) project(ctx context.Context, version *rig.Rig, database, auth string) (*rig.Project, error) {
	p, err := version.Project()
	if err != nil {
		return nil, err
	}
	p.Env = []string{"GITHUB_TOKEN=" + token, "ERRAND_DATABASE_URL=" + database, "ERRAND_VAULT_KEY=" + token + token}
	if err := p.Define(ctx, "github", issuesDescription, t.provider); err != nil {
		return nil, err
	}
	return p, p.Configure("github", `{"auth": {"type": "`+auth+`"}}`)
}

func (t *team) serve(ctx context.Context, server rig.Team) (*target, error) {
	secret, err := server.Token(ctx, "bench", "agent")
	if err != nil {
		return nil, err
	}
	r, err := server.Serve(ctx, io.Discard)
	if err != nil {
		return nil, err
	}
	t.stops = append(t.stops, func() { r.Stop(os.Kill) })
	to := newTarget(r.URL, secret)
	to.client.Transport = &http.Transport{MaxIdleConnsPerHost: 2 * fleetClients}
	return to, nil
}

// A writer has fleetClients make writes for one turn, and returns how many they made.
type writer func() (int, error)

func (t *team) serverWriter(ctx context.Context, version *rig.Rig, delay time.Duration) (writer, error) {
	teamOf, err := version.BuildServer(ctx)
	if err != nil {
		return nil, err
	}
	database, err := t.database(ctx, delay)
	if err != nil {
		return nil, err
	}
	p, err := t.project(ctx, version, database, "bearer")
	if err != nil {
		return nil, err
	}
	to, err := t.serve(ctx, teamOf(p))
	return func() (int, error) {
		l := load{clients: fleetClients}
		err := l.add(ctx, fleetTurn, to.write)
		return len(l.calls), err
	}, err
}

// processWriter starts a program that writes for each duration on its input, and prints the count.
func (t *team) processWriter(cmd *exec.Cmd) (writer, error) {
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if cmd.Stderr = os.Stderr; err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t.stops = append(t.stops, func() { _, _ = cmd.Process.Kill(), cmd.Wait() }) // it waits for input until then
	return func() (n int, err error) {
		if _, err = fmt.Fprintln(in, fleetTurn); err == nil {
			_, err = fmt.Fscanln(out, &n)
		}
		return n, err
	}, nil
}

// rates runs the writers by turns, and returns each one's writes a second. The first round only warms up.
func (b *bench) rates(writers ...writer) ([]float64, error) {
	rates, took := make([]float64, len(writers)), make([]float64, len(writers))
	for round := range 1 + max(b.runs/60, 2) {
		for i, write := range writers {
			start := time.Now()
			n, err := write()
			if err != nil {
				return nil, err
			}
			if round > 0 {
				rates[i], took[i] = rates[i]+float64(n), took[i]+time.Since(start).Seconds()
			}
		}
	}
	for i := range rates {
		rates[i] /= took[i]
	}
	return rates, nil
}

func atLeast(work string, ours float64, peer string, theirs, least float64) line {
	return line{work, fmt.Sprintf("%.0f a second", ours), fmt.Sprintf("%s: %.0f", peer, theirs),
		fmt.Sprintf("%.2f×", ours/theirs), fmt.Sprintf("≥ %g×", least), ours/theirs >= least}
}

func distantDatabase(ctx context.Context, b *bench) ([]line, error) {
	provider := newServer()
	provider.Start()
	defer provider.Close()
	release, err := b.Release(ctx)
	if err != nil {
		return nil, err
	}
	t, err := b.newTeam(ctx, provider.URL)
	if err != nil {
		return nil, err
	}
	defer t.stop()
	far, errFar := t.serverWriter(ctx, b.Rig, farAway)
	near, errNear := t.serverWriter(ctx, b.Rig, 0)
	old, errOld := t.serverWriter(ctx, release, farAway)
	if err := errors.Join(errFar, errNear, errOld); err != nil {
		return nil, err
	}
	rates, err := b.rates(far, near, old)
	if err != nil {
		return nil, err
	}
	const work = "Acknowledged writes by 64 clients, the database 1 ms away"
	return []line{
		atLeast(work, rates[0], "on loopback", rates[1], 0.7), atLeast(work, rates[0], "5b7d83f", rates[2], 10),
	}, nil
}

// afterGrowth compares a replica whose store has had a steady load with one whose store is new.
func afterGrowth(ctx context.Context, b *bench) ([]line, error) {
	t, err := b.newTeam(ctx, b.provider)
	if err != nil {
		return nil, err
	}
	defer t.stop()
	grown, errGrown := t.serverWriter(ctx, b.Rig, 0)
	fresh, errFresh := t.serverWriter(ctx, b.Rig, 0)
	if err := errors.Join(errGrown, errFresh); err != nil {
		return nil, err
	}
	writes := 0
	for start := time.Now(); time.Since(start) < b.soak; {
		n, err := grown()
		if writes += n; err != nil {
			return nil, err
		}
	}
	rates, err := b.rates(grown, fresh)
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("Acknowledged writes by 64 clients, after %d in %s", writes, b.soak)
	return []line{atLeast(work, rates[0], "on a new store", rates[1], 0.8)}, nil
}

func besideDBOS(ctx context.Context, b *bench) ([]line, error) {
	provider := newServer()
	provider.Start()
	defer provider.Close()
	program := filepath.Join(b.Dir, "dbos")
	build := exec.CommandContext(ctx, "go", "-C", b.Path("bench/dbos"), "build", "-o", program)
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the peer: %w\n%s", err, out)
	}
	t, err := b.newTeam(ctx, provider.URL)
	if err != nil {
		return nil, err
	}
	defer t.stop()
	ours, errOurs := t.database(ctx, 0)
	theirs, errTheirs := t.database(ctx, 0)
	p, err := t.project(ctx, b.Rig, ours, "bearer")
	if err := errors.Join(errOurs, errTheirs, err); err != nil {
		return nil, err
	}
	embedding := b.peer(ctx, "library", p.Dir, p.Home, ours)
	embedding.Env = p.Env
	peer := exec.CommandContext(ctx, program, theirs, provider.URL+"/repos/octo/hello/issues", token,
		strconv.Itoa(fleetClients))
	peer.Env = []string{}
	library, errLibrary := t.processWriter(embedding)
	dbos, errPeer := t.processWriter(peer)
	server, errServer := t.serverWriter(ctx, b.Rig, 0)
	if err := errors.Join(errLibrary, errPeer, errServer); err != nil {
		return nil, err
	}
	rates, err := b.rates(library, server, dbos)
	if err != nil {
		return nil, err
	}
	return []line{
		atLeast("Writes by 64 callers of the Go library, on PostgreSQL", rates[0], "DBOS", rates[2], 1),
		atLeast("The same by 64 clients of errand-server", rates[1], "DBOS, which has no server", rates[2], 1),
	}, nil
}

func newIssue(title any) errand.Request {
	return errand.Request{Tool: "github.issues.create", Args: map[string]any{
		"params": map[string]string{"owner": "octo", "repo": "hello"},
		"body":   map[string]string{"title": fmt.Sprint("issue ", title)},
	}}
}

// libraryWriter is a program that embeds errand, as the peer's embeds DBOS.
func libraryWriter(project, home, database string) error {
	rt, err := errand.Open(errand.Options{Project: project, Home: home, Database: database})
	if err != nil {
		return err
	}
	defer rt.Close()
	var begun atomic.Int64
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		length, err := time.ParseDuration(input.Text())
		if err != nil {
			return err
		}
		l := load{clients: fleetClients}
		err = l.add(context.Background(), length, func() error {
			result, err := rt.Exec(context.Background(), newIssue(begun.Add(1)))
			if err == nil && (result.Replayed || len(result.Warnings) > 0) {
				err = fmt.Errorf("a write was replayed, or not recorded: %+v", result)
			}
			return err
		})
		if err != nil {
			return err
		}
		fmt.Println(len(l.calls))
	}
	return nil
}
