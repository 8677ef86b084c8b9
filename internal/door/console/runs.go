package console

import (
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/service"
)

func (c *Console) listRuns(r request) (any, error) {
	skip, err := r.number("skip")
	if err != nil {
		return nil, err
	}
	scope, err := r.narrowed()
	if err != nil {
		return nil, err
	}
	filter := runstore.Filter{
		Project: scope.Project, Tenant: scope.Tenant, Tool: r.text("tool"), State: runstore.State(r.FormValue("state")),
		Skip: skip,
	}
	var page struct {
		Runs []*runstore.Run `json:"runs"`
		Next int64           `json:"next"` // how many to skip for the older ones, if there are any
	}
	page.Runs, err = runstore.List(r.Context(), c.service.DB, filter, pageSize+1)
	if len(page.Runs) > pageSize {
		page.Runs, page.Next = page.Runs[:pageSize], skip+pageSize
	}
	return page, err
}

func (c *Console) showRun(r request) (any, error) {
	run, err := c.service.Standing(r.Context(), r.caller, r.PathValue("id"))
	if fault.Is(err, fault.NotFound) {
		err = r.missing("run")
	}
	if err != nil {
		return nil, err
	}
	return struct {
		*service.Standing
		Sendable bool `json:"sendable"`
	}{run, c.service.CanSend(run.Project)}, nil
}
