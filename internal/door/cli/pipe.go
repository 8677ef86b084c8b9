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
			pipe.Serve(ctx, (&reopener{app: a}).open, a.server != nil, polled(a.stdin), a.stdout)
			return nil
		},
	}
}

// reopener gives each request the project and the store that a new command would find.
type reopener struct {
	app *app
	mu  sync.Mutex
}

func (r *reopener) open(needsProject bool) (service.Backend, error) {
	a := r.app
	if a.server != nil {
		return a.server, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := a.local; s != nil && s.Project != nil && s.Project.IsAt(a.projectDir) && !s.DB.Replaced() {
		return s, nil
	}
	find := a.projectOrNone
	if needsProject {
		find = a.project
	}
	p, err := find()
	if err != nil {
		return nil, err
	}
	if a.local != nil && sameProject(a.local.Project, p) && !a.local.DB.Replaced() {
		return a.local, nil
	}
	if a.local != nil { // it stays open for its calls, until the command ends
		a.local.StopEvents()
	}
	a.local = nil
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
