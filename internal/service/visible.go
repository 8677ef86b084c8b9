package service

import (
	"context"
	"slices"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
)

// reachable keeps the rows whose tools the caller may see. A query's own condition is only a first cut.
func reachable[T any](ctx context.Context, v view, rows []T, toolOf func(T) string) []T {
	if !v.caller.Only.Limits() {
		return rows
	}
	known := map[string]bool{}
	return slices.DeleteFunc(rows, func(row T) bool {
		id := toolOf(row)
		if _, asked := known[id]; !asked {
			known[id] = v.Catalog.Reaches(ctx, id)
		}
		return !known[id]
	})
}

// seesRun judges the steps as they were made, which the workflow may no longer have.
// A limited script has made none beyond its limit, whatever it asked for.
func (v view) seesRun(ctx context.Context, t *runstore.Timeline) bool {
	beyond := func(s *runstore.Step) bool { return !v.Catalog.Reaches(ctx, s.Tool) }
	return v.seesTenant(t.Project, t.Tenant) && v.Runs.Reaches(ctx, v.caller, t.Run) &&
		(catalog.IsScript(t.Tool) && t.TokenOnly.Limits() || !slices.ContainsFunc(t.Steps, beyond))
}

// toolsWithin returns a test of a listed tool's id, and of an integration's name. Both are nil with no limit.
func (v view) toolsWithin(ctx context.Context) (hasTool, hasProvider func(string) bool, _ error) {
	if !v.caller.Only.Limits() {
		return nil, nil, nil
	}
	l, err := v.Catalog.List(ctx)
	if err != nil {
		return nil, nil, err
	}
	tools, providers := map[string]bool{}, map[string]bool{}
	for _, b := range l.Tools {
		provider, _, _ := strings.Cut(b.Integration, ".")
		tools[b.ID], providers[provider] = true, true
	}
	return func(id string) bool { return tools[id] }, func(name string) bool { return providers[name] }, nil
}

// mayAcknowledge asks the store only for a caller who has a limit.
func (v view) mayAcknowledge(ctx context.Context, book journal.Book, id string) (bool, error) {
	if !v.caller.Only.Limits() {
		return true, nil
	}
	if _, isRun := book.(runstore.Book); isRun {
		run, err := read(ctx, v, func(tx *store.Tx) (*runstore.Run, error) { return runstore.Get(tx, id) })
		if fault.Is(err, fault.NotFound) {
			return false, nil
		}
		return err == nil && v.Runs.Reaches(ctx, v.caller, run), err
	}
	var tool string
	found, err := read(ctx, v, func(tx *store.Tx) (bool, error) {
		return tx.Get([]any{&tool}, `SELECT tool FROM `+book.Table().Name+` WHERE id = ?`, id)
	})
	return found && v.Catalog.Reaches(ctx, tool), err
}

// reachesApproval lets a caller with a limit follow a script of their own, which no glob of theirs need name.
func (s *Service) reachesApproval(ctx context.Context, caller api.Caller, a *approval.Approval) bool {
	return a.Tool == catalog.GivenScript && a.RequestedBy == caller.Name ||
		s.Catalog.Within(caller.Only).Reaches(ctx, a.Tool)
}
