package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-retryablehttp"
)

func (b *bench) peer(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.self, append([]string{"-peer", name}, args...)...)
	cmd.Env = []string{}
	return cmd
}

// runPeer is this program as one of errand's peers, in a process of its own as errand is.
func runPeer(name string, args []string) error {
	switch {
	case name == "decode" && len(args) == 1:
		return decodeOnly(args[0])
	case name == "retryablehttp" && len(args) == 1:
		client := retryablehttp.NewClient()
		client.Logger, client.RetryMax = nil, 3
		return get(client.StandardClient(), args[0])
	case name == "proxy" && len(args) == 1:
		return bareProxy(args[0])
	case name == "library" && len(args) == 3:
		return libraryWriter(args[0], args[1], args[2])
	case name == "peak" && len(args) > 0:
		return printPeak(args)
	case name == "bare" && len(args) == 2:
		n, err := strconv.ParseInt(args[1], 10, 64)
		if err != nil {
			return err
		}
		return getMany(args[0], n)
	}
	return fmt.Errorf("there is no peer %q that takes %q", name, args)
}

func get(client *http.Client, url string) error {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := io.ReadAll(resp.Body); err != nil || resp.StatusCode == http.StatusOK {
		return err
	}
	return errors.New(resp.Status)
}

func getMany(url string, n int64) error {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: batchConcurrency}}
	var taken atomic.Int64
	var workers sync.WaitGroup
	failures := make([]error, batchConcurrency)
	for i := range failures {
		workers.Go(func() {
			for failures[i] == nil && taken.Add(1) <= n {
				failures[i] = get(client, url)
			}
		})
	}
	workers.Wait()
	return errors.Join(failures...)
}
