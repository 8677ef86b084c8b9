package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/door/pipe"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/service"
)

func (a *app) pipeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "pipe", Short: "Serve the SDK that started this process, on standard input and output", Args: cobra.NoArgs,
		Hidden: true, Example: "  errand pipe",
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Ctrl+C reaches the whole process group, and is the parent's to act on. Ignore would pass on to helpers.
			signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGPIPE)
			ctx, stop := signal.NotifyContext(context.WithoutCancel(cmd.Context()), syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			pipe.Serve(ctx, (&reopener{app: a}).open, a.server != nil, a.stdin, a.stdout)
			return nil
		},
	}
}

// reopener gives each request the project and the store that a new command would find.
type reopener struct {
	app *app
	mu  sync.Mutex
	// store is the database file of the app's service, once there is one.
	store os.FileInfo
}

func (r *reopener) open(needsProject bool) (service.Backend, error) {
	a := r.app
	if a.server != nil {
		return a.server, nil
	}
	find := a.projectOrNone
	if needsProject {
		find = a.project
	}
	p, err := find()
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.local != nil && sameProject(a.local.Project, p) && !r.storeReplaced() {
		return a.local, nil
	}
	if a.local != nil { // it stays open for its calls, until the command ends
		a.local.StopEvents()
	}
	a.local, r.store = nil, nil
	s, err := a.service(func() (*project.Project, error) { return p, nil })
	if err != nil {
		return nil, err
	}
	if p != nil {
		s.StoreResults() // a handle outlives this process
	}
	s.FollowEvents(nil)
	return s, nil
}

func sameProject(a, b *project.Project) bool {
	return a == nil && b == nil || a != nil && b != nil && a.Dir == b.Dir
}

// storeReplaced reports whether the file has been moved or removed. No other process would see what is written to it.
func (r *reopener) storeReplaced() bool {
	db := r.app.local.DB
	if db.Shared() {
		return false
	}
	was := r.store
	r.store, _ = os.Stat(db.Path()) // it is made on its first use
	return was != nil && (r.store == nil || !os.SameFile(was, r.store))
}
