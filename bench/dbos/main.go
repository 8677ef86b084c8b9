// Command dbos is the peer of the row "dbos": a DBOS workflow whose one step makes a request. It is
// a module of its own, so that its dependencies do not change those that errand is measured with.
//
// For each duration on its input, its clients run workflows for that long, and it prints how many ended.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "dbos:", err)
		os.Exit(1)
	}
}

// provider is where the step's request goes.
type provider struct {
	url, token string
	client     *http.Client
}

func (p provider) workflow(ctx dbos.Context, title string) (string, error) {
	return dbos.RunAsStep(ctx, func(ctx context.Context) (string, error) {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, strings.NewReader(`{"title":"`+title+`"}`))
		if err != nil {
			return "", err
		}
		req.Header = http.Header{"Authorization": {"Bearer " + p.token}, "Content-Type": {"application/json"}}
		resp, err := p.client.Do(req)
		if err != nil {
			return "", err
		}
		defer resp.Body.Close()
		reply, err := io.ReadAll(resp.Body)
		if err == nil && resp.StatusCode != http.StatusOK {
			err = errors.New(resp.Status)
		}
		return string(reply), err
	})
}

func run(args []string) error {
	if len(args) != 4 {
		return errors.New("give the database's URL, the provider's, its token, and the number of clients")
	}
	clients, err := strconv.Atoi(args[3])
	if err != nil {
		return err
	}
	p := provider{args[1], args[2], &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}}
	ctx, err := dbos.NewContext(context.Background(), dbos.Config{
		AppName: "peer", DatabaseURL: args[0], Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	workflow := p.workflow
	dbos.RegisterWorkflow(ctx, workflow)
	if err := dbos.Launch(ctx); err != nil {
		return err
	}
	var begun atomic.Int64
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		length, err := time.ParseDuration(input.Text())
		if err != nil {
			return err
		}
		var running sync.WaitGroup
		before, start, failures := begun.Load(), time.Now(), make([]error, clients)
		for i := range failures {
			running.Go(func() {
				for failures[i] == nil && time.Since(start) < length {
					handle, err := dbos.RunWorkflow(ctx, workflow, fmt.Sprint("issue ", begun.Add(1)))
					if failures[i] = err; err == nil {
						_, failures[i] = handle.GetResult()
					}
				}
			})
		}
		running.Wait()
		if err := errors.Join(failures...); err != nil {
			return err
		}
		fmt.Println(begun.Load() - before)
	}
	return nil
}
