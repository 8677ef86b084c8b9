// Package temporal has Temporal schedule the steps of runs, so that a run
// outlives its caller and any replica. Nothing else imports Temporal's SDK.
package temporal

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/runs"
	"github.com/errand/errand/internal/store"
)

// A request to Temporal gets this long.
const timeout = 3 * time.Second

// Options configure an Engine.
type Options struct {
	// Environ gives the ERRAND_TEMPORAL_* settings, as os.Environ does.
	Environ []string
	DB      *store.DB
	// Project is the name of the project in the store.
	Project string
	// Turn makes at most one step of a run. It is called again after an error, and may be after a success.
	Turn func(ctx context.Context, runID string) (runs.Progress, error)
	// MaxSteps is the most steps in flight.
	MaxSteps int
	Log      *slog.Logger
}

// Engine is one replica's client and worker.
type Engine struct {
	opts           Options
	address, queue string
	client         client.Client
	working        atomic.Bool
}

// Open returns nil if no address is set. Temporal need not be up yet.
func Open(o Options) (*Engine, error) {
	settings := map[string]string{}
	for _, entry := range o.Environ {
		name, value, _ := strings.Cut(entry, "=")
		settings[name] = strings.TrimSpace(value)
	}
	e := &Engine{
		opts: o, address: settings["ERRAND_TEMPORAL_ADDRESS"],
		queue: cmp.Or(settings["ERRAND_TEMPORAL_TASK_QUEUE"], "errand-"+journal.Hash(o.Project)[:12]),
	}
	if e.address == "" {
		return nil, nil
	}
	host, port, err := net.SplitHostPort(e.address)
	if err != nil || host == "" || port == "" || strings.ContainsAny(e.address, "/@") {
		return nil, fault.New(fault.Config, "ERRAND_TEMPORAL_ADDRESS must be a host and a port, such as 127.0.0.1:7233")
	}
	options := client.Options{
		HostPort: e.address, Namespace: settings["ERRAND_TEMPORAL_NAMESPACE"], Logger: sdklog.NewStructuredLogger(o.Log),
	}
	options.ConnectionOptions.TLS, err = tlsConfig(settings, o.Log)
	if err != nil {
		return nil, err
	}
	if key := settings["ERRAND_TEMPORAL_API_KEY"]; key != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(key)
	}
	e.client, err = client.NewLazyClient(options)
	if err != nil {
		return nil, fault.New(fault.Config, "Temporal at %s cannot be used: %w", e.address, err)
	}
	return e, nil
}

// Close releases the connection, once Work has returned.
func (e *Engine) Close() { e.client.Close() }

// Wake starts a run's workflow, or tells the one that is open to look at the run again.
func (e *Engine) Wake(ctx context.Context, runID string) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err := e.client.SignalWithStartWorkflow(limited, runID, wakeSignal, nil,
		client.StartWorkflowOptions{TaskQueue: e.queue, WorkflowTaskTimeout: silence}, workflowName)
	if err == nil {
		return nil
	}
	failure := fault.New(fault.Network, "Temporal at %s did not take the run: %w", e.address, err)
	failure.Retryable = true
	return fault.Hinted(failure, "make the same call again once the server can reach Temporal")
}

// Ready returns why this replica cannot work on runs, or nil.
func (e *Engine) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if !e.working.Load() {
		return fault.New(fault.Network, "the worker has not reached Temporal at %s", e.address)
	}
	if _, err := e.client.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		return fault.New(fault.Network, "Temporal at %s cannot be reached: %w", e.address, err)
	}
	return nil
}
