package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/screen"
)

// project finds the project that the command works on.
func (a *app) project() (*project.Project, error) { return project.Find(a.projectDir) }

// projectOrNew is project, or else one in the working folder that does not exist yet.
func (a *app) projectOrNew() (*project.Project, error) {
	p, err := a.project()
	if errors.Is(err, project.ErrNone) {
		return project.At(a.projectDir)
	}
	return p, err
}

// projectOrNone is project, or else nil if none was named.
func (a *app) projectOrNone() (*project.Project, error) {
	p, err := a.project()
	if errors.Is(err, project.ErrNone) && a.projectDir == "" {
		return nil, nil
	}
	return p, err
}

func noProject() (*project.Project, error) { return nil, nil }

// service opens the service of the project that find returns, until the command ends.
func (a *app) service(find func() (*project.Project, error)) (*service.Service, error) {
	if a.local != nil && a.local.Project != nil {
		return a.local, nil
	}
	p, err := find()
	if err != nil {
		return nil, err
	}
	s, err := service.Open(service.Options{Project: p, Database: store.URL(), Simulation: a.simulation, LazyRoots: true})
	if err != nil {
		return nil, err
	}
	a.local, a.cleanups = s, append(a.cleanups, func() {
		s.Servers.Close()
		if s.DB.Shared() || store.WorthClosing(s.Home) || s.Simulation.Active() {
			_ = s.Close() // all is committed
		}
	})
	return s, nil
}

// backend is the server if the command runs on one, and else service.
func (a *app) backend(find func() (*project.Project, error)) (service.Backend, error) {
	if a.server != nil {
		return a.server, nil
	}
	return a.service(find)
}

// calling returns what a call is made with.
func (a *app) calling(confined bool, files string) (service.Backend, api.Caller, error) {
	b, err := a.backend(a.project)
	if err != nil {
		return nil, api.Caller{}, err
	}
	caller, err := service.CallerFor(b, confined, files)
	return b, caller, err
}

func (a *app) catalog() (*catalog.Catalog, error) {
	s, err := a.service(a.project)
	if err != nil {
		return nil, err
	}
	return s.Catalog, nil
}

// scope is the project whose records a command shows.
type scope struct{ all bool }

func (s *scope) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.all, "all", false, "include every project, as is done outside one")
}

// ask puts a question about records. A nil scope is every project.
func ask[In, Out any](a *app, cmd *cobra.Command, s *scope, op service.Op[In, Out], in In) (out Out, err error) {
	find, all := a.projectOrNone, s == nil || s.all || store.URL() != "" // a team's store holds one project
	if all {
		find = noProject
	}
	b, err := a.backend(find)
	if err != nil {
		return out, err
	}
	return op.Ask(cmd.Context(), b, api.Caller{AllProjects: all}, in)
}

// askProject puts a question about the project's tools.
func askProject[In, Out any](ctx context.Context, a *app, op service.Op[In, Out], in In) (out Out, err error) {
	b, err := a.backend(a.project)
	if err != nil {
		return out, err
	}
	return op.Ask(ctx, b, api.Caller{}, in)
}

func (a *app) format() service.Format { return service.Format{Text: !a.json} }

// printDescription prints the answer to a question that was given a.format().
func printDescription[In any](a *app, cmd *cobra.Command, op service.Op[In, json.RawMessage], in In) error {
	answer, err := askProject(cmd.Context(), a, op, in)
	if err != nil {
		return err
	} else if a.json {
		return a.printJSON(answer)
	}
	var text service.Text
	if err := json.Unmarshal(answer, &text); err != nil {
		return err
	}
	fmt.Fprint(a.stderr, screen.Printable(text.Notes))
	_, err = fmt.Fprint(a.stdout, screen.Printable(text.Text))
	return err
}
