package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// crowding is what a crowd of callers did to a provider.
type crowding struct {
	succeeded, requests atomic.Int64
	took                time.Duration
}

func (c *crowding) String() string {
	return fmt.Sprintf("%d succeed, %d requests, %.1f s", c.succeeded.Load(), c.requests.Load(), c.took.Seconds())
}

// crowds has errand and each peer make 200 calls, a process for each, to a
// fresh provider. All have three retries, and are told nothing of its limit.
func (b *bench) crowds(
	ctx context.Context, atOnce int, provider func() http.HandlerFunc,
) (ours *crowding, peers string, err error) {
	var theirs []string
	for _, name := range []string{"errand", "curl", "go-retryablehttp"} {
		c, answer := &crowding{}, provider()
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c.requests.Add(1)
			answer(w, r)
		}))
		defer server.Close()
		command, err := b.caller(ctx, name, server.URL)
		if err != nil {
			return nil, "", err
		}
		var callers sync.WaitGroup
		start := time.Now()
		for range atOnce {
			callers.Go(func() {
				for range 200 / atOnce {
					if command().Run() == nil {
						c.succeeded.Add(1)
					}
				}
			})
		}
		callers.Wait()
		if c.took = time.Since(start); c.requests.Load() == 0 {
			return nil, "", fmt.Errorf("%s sent nothing", name)
		}
		if name == "errand" {
			ours = c
		} else {
			theirs = append(theirs, name+": "+c.String())
		}
	}
	return ours, strings.Join(theirs, "; "), ctx.Err()
}

func (b *bench) caller(ctx context.Context, name, url string) (func() *exec.Cmd, error) {
	switch name {
	case "curl":
		return func() *exec.Cmd {
			cmd := exec.CommandContext(ctx, "curl", "--disable", "--silent", "--fail", "--retry", "3", url)
			cmd.Env = []string{}
			return cmd
		}, nil
	case "go-retryablehttp":
		return func() *exec.Cmd { return b.peer(ctx, "retryablehttp", url) }, nil
	}
	p, err := b.github(ctx, url)
	return func() *exec.Cmd {
		return p.Command(ctx, "exec", "github.repos.get", "--param", "owner=octo", "--param", "repo=hello")
	}, err
}

func sharedLimit(ctx context.Context, b *bench) ([]line, error) {
	ours, peers, err := b.crowds(ctx, 40, func() http.HandlerFunc {
		var mu sync.Mutex
		served := map[int64]int{} // by second
		return func(w http.ResponseWriter, _ *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			second := time.Now().Unix()
			if served[second]++; served[second] > 20 {
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusTooManyRequests)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return []line{{
		"40 processes × 5 calls, against a limit of 20 a second", ours.String(), peers,
		fmt.Sprintf("%.2f× the ideal's requests", float64(ours.requests.Load())/200),
		"200 succeed, ≤ 260 requests, ≤ 14 s",
		ours.succeeded.Load() == 200 && ours.requests.Load() <= 260 && ours.took <= 14*time.Second,
	}}, nil
}

func deadProvider(ctx context.Context, b *bench) ([]line, error) {
	ours, peers, err := b.crowds(ctx, 20, func() http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }
	})
	if err != nil {
		return nil, err
	}
	n := ours.requests.Load()
	return []line{{"200 calls, 20 at a time, to a dead provider", ours.String(), peers, fmt.Sprint(n, " requests"),
		"≤ 60 requests", n <= 60}}, nil
}
