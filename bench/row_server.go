package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand/e2e/rig"
)

const serverClients = 16

// target is somewhere to send calls: errand-server, or a bare proxy before the same provider.
type target struct {
	url, token string
	client     *http.Client
	writes     atomic.Int64
}

func newTarget(url, token string) *target {
	return &target{url: url, token: token,
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: serverClients}}}
}

func (t *target) send(method, path, body, want string) ([]byte, error) {
	req, err := http.NewRequest(method, t.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + t.token}, "Content-Type": {"application/json"}}
	resp, err := t.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err == nil && (resp.StatusCode != http.StatusOK || !bytes.Contains(text, []byte(want))) {
		err = fmt.Errorf("%s %s: %s %.300s", method, path, resp.Status, text)
	}
	return text, err
}

func (t *target) read() error {
	_, err := t.send(http.MethodPost, "/v1/exec",
		`{"tool":"github.repos.get","args":{"params":{"owner":"octo","repo":"hello"}}}`, proof)
	return err
}

// write is the whole of what the command does: a call with a request id, and its acknowledgement.
func (t *target) write() error {
	text, err := t.send(http.MethodPost, "/v1/exec", fmt.Sprintf(`{"tool":"github.issues.create","request_id":"r%d",
		"args":{"params":{"owner":"octo","repo":"hello"},"body":{"title":"issue %[1]d"}}}`, t.writes.Add(1)), proof)
	var result rig.Answer
	if err == nil {
		err = json.Unmarshal(text, &result)
	}
	if err == nil {
		_, err = t.send(http.MethodPost, "/v1/calls/"+result.CallID+"/acknowledge", "", "")
	}
	return err
}

func (t *target) passOn() error {
	_, err := t.send(http.MethodGet, "/repos/octo/hello", "", proof)
	return err
}

// load is what some clients got done, each making one call after another.
type load struct {
	clients int // serverClients, if it is 0
	took    time.Duration
	calls   []time.Duration
}

func (l *load) add(ctx context.Context, length time.Duration, call func() error) error {
	var clients sync.WaitGroup
	n := cmp.Or(l.clients, serverClients)
	times, failures, start := make([][]time.Duration, n), make([]error, n), time.Now()
	for i := range n {
		clients.Go(func() {
			for failures[i] == nil && ctx.Err() == nil && time.Since(start) < length {
				began := time.Now()
				failures[i] = call()
				times[i] = append(times[i], time.Since(began))
			}
		})
	}
	clients.Wait()
	l.took, l.calls = l.took+time.Since(start), append(l.calls, slices.Concat(times...)...)
	return errors.Join(append(failures, ctx.Err())...)
}

func (l *load) rate() float64 { return float64(len(l.calls)) / l.took.Seconds() }

func (l *load) String() string {
	slices.Sort(l.calls)
	return fmt.Sprintf("%.0f a second, p99 %.1f ms", l.rate(), l.calls[len(l.calls)*99/100].Seconds()*1000)
}

// serverAndPostgres builds errand-server and starts a database, which is to be stopped.
func (b *bench) serverAndPostgres(ctx context.Context) (func(*rig.Project) rig.Team, *rig.Postgres, error) {
	teamOf, err := b.BuildServer(ctx)
	if err != nil {
		return nil, nil, err
	}
	pg, err := b.Postgres(ctx)
	return teamOf, pg, err
}

// onEachStore runs measure with a replica on SQLite, and then with one on PostgreSQL.
func (b *bench) onEachStore(
	ctx context.Context, measure func(store string, r *rig.Replica, t *target) ([]line, error),
) (lines []line, err error) {
	teamOf, pg, err := b.serverAndPostgres(ctx)
	if err != nil {
		return nil, err
	}
	defer pg.Stop()
	for _, store := range [][2]string{{"SQLite", ""}, {"PostgreSQL", pg.URL}} {
		p, err := b.github(ctx, b.provider)
		if err != nil {
			return lines, err
		}
		p.Env = append(p.Env, "ERRAND_DATABASE_URL="+store[1])
		secret, err := teamOf(p).Token(ctx, "bench", "agent")
		if err != nil {
			return lines, err
		}
		r, err := teamOf(p).Serve(ctx, io.Discard)
		if err != nil {
			return lines, err
		}
		more, err := measure(store[0], r, newTarget(r.URL, secret))
		if r.Stop(os.Kill); err != nil {
			return lines, err
		}
		lines = append(lines, more...)
	}
	return lines, nil
}

func serverThroughput(ctx context.Context, b *bench) ([]line, error) {
	return b.onEachStore(ctx, func(store string, _ *rig.Replica, t *target) (lines []line, err error) {
		peer := b.peer(ctx, "proxy", b.provider)
		out, err := peer.StdoutPipe()
		if err = errors.Join(err, peer.Start()); err != nil {
			return nil, err
		}
		defer func() { _, _ = peer.Process.Kill(), peer.Wait() }() // it serves until it is killed
		var address string
		if _, err := fmt.Fscanln(out, &address); err != nil {
			return nil, err
		}
		calls, loads := []func() error{t.read, t.write, newTarget(address, token).passOn}, make([]load, 3)
		for round := range 1 + max(b.runs/30, 2) {
			if round == 1 { // the first was a warm-up
				clear(loads)
			}
			for i, call := range calls {
				if err := loads[i].add(ctx, time.Second, call); err != nil {
					return nil, err
				}
			}
		}
		for i, kind := range []string{"Reads", "Acknowledged writes"} {
			lines = append(lines, line{
				kind + " through errand-server on " + store, loads[i].String(), "a bare reverse proxy: " + loads[2].String(),
				fmt.Sprintf("%.3f×", loads[i].rate()/loads[2].rate()), "no call fails", true,
			})
		}
		return lines, nil
	})
}

func serverMemory(ctx context.Context, b *bench) ([]line, error) {
	const samples = 40
	return b.onEachStore(ctx, func(store string, r *rig.Replica, t *target) ([]line, error) {
		resident, calls := make([]float64, samples), 0
		for i := range resident {
			var l load
			if err := l.add(ctx, b.soak/samples, func() error { return errors.Join(t.read(), t.write()) }); err != nil {
				return nil, err
			}
			var err error
			if resident[i], err = statusMB(r.Pid, "VmRSS"); err != nil {
				return nil, err
			}
			calls += 2 * len(l.calls)
		}
		// The first quarter fills the caches.
		early, late := slices.Max(resident[samples/4:samples/2]), slices.Max(resident[samples*3/4:])
		return []line{{
			fmt.Sprintf("errand-server on %s, memory in the last quarter of %s (%d calls)", store, b.soak, calls),
			fmt.Sprintf("%.0f MB", late),
			fmt.Sprintf("the second quarter: %.0f MB", early), fmt.Sprintf("%.2f×", late/early), "≤ 1.1×", late/early <= 1.1,
		}}, nil
	})
}

// bareProxy prints its address, and passes every request on to a provider.
func bareProxy(provider string) error {
	to, err := url.Parse(provider)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println("http://" + listener.Addr().String())
	proxy := httputil.NewSingleHostReverseProxy(to)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: serverClients}
	return http.Serve(listener, proxy)
}
