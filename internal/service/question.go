package service

import (
	"context"
	"math"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

// Op is one thing that can be asked of a backend, other than a call. In and Out are JSON.
type Op[In, Out any] struct {
	// Route is where a server answers it, as a ServeMux pattern.
	Route string
	run   func(context.Context, view, In) (Out, error)
}

func newOp[In, Out any](route string, run func(context.Context, view, In) (Out, error)) Op[In, Out] {
	return Op[In, Out]{route, run}
}

// Ask has a backend answer, here or on a server.
func (op Op[In, Out]) Ask(ctx context.Context, b Backend, caller api.Caller, in In) (out Out, err error) {
	q := Question{Route: op.Route, In: in, Out: &out, answer: func(v view) (err error) {
		out, err = op.run(ctx, v, in)
		return err
	}}
	err = b.Ask(ctx, caller, q)
	return out, err
}

// Question is an Op with its input, and a pointer to where its answer goes.
type Question struct {
	Route   string
	In, Out any
	answer  func(view) error
}

// Ask implements Backend.
func (s *Service) Ask(_ context.Context, caller api.Caller, q Question) error {
	if s.closed.Load() {
		return fault.New(fault.Config, "the project has been closed")
	}
	s.wakeEvents()
	return q.answer(s.viewOf(caller))
}

func (s *Service) viewOf(caller api.Caller) view {
	return view{s, s.Catalog.Within(caller.Only), caller, s.Scope(caller)}
}

// Scope returns the records that a caller may see.
func (s *Service) Scope(caller api.Caller) audit.Scope {
	if caller.AllProjects {
		return audit.Scope{Tenant: caller.Tenant}
	}
	return audit.Scope{Project: s.Name, Tenant: caller.Tenant}
}

// view is the service as one caller sees it.
type view struct {
	*Service
	// Catalog has only the caller's tools.
	Catalog *catalog.Catalog
	caller  api.Caller
	scope   audit.Scope
}

// sees reports whether the caller may be shown a record. A model that acts for the owner is shown no tenant's.
func (v view) sees(ctx context.Context, project, tenant, tool string) bool {
	return v.seesTenant(project, tenant) && v.Catalog.Reaches(ctx, tool)
}

func (v view) seesTenant(project, tenant string) bool {
	return v.scope.Has(project, tenant) && (!v.caller.Model || tenant == v.caller.Tenant)
}

// narrowed returns the view of one tenant's records, or v if that is "".
func (v view) narrowed(tenant string) (_ view, err error) {
	v.scope.Tenant, err = v.caller.TenantFor(tenant)
	return v, err
}

// list returns the rows that find gives for a limit, where 0 is all.
func list[T any](v view, limit int, find func(limit int) ([]T, error)) ([]T, error) {
	switch {
	case limit < 0:
		return nil, fault.New(fault.Validation, "the limit must not be negative")
	case v.caller.MaxRows > 0 && (limit == 0 || limit > v.caller.MaxRows):
		limit = v.caller.MaxRows + 1
	case limit == 0:
		limit = math.MaxInt
	}
	rows, err := find(limit)
	if v.caller.MaxRows > 0 && len(rows) > v.caller.MaxRows {
		return nil, fault.Hinted(fault.New(fault.Validation, "the list is longer than the server's limit of %d rows",
			v.caller.MaxRows), "ask for fewer with -n, or narrow it")
	}
	return rows, err
}

func read[T any](ctx context.Context, v view, fn func(*store.Tx) (T, error)) (out T, err error) {
	err = v.DB.Read(ctx, func(tx *store.Tx) error {
		out, err = fn(tx)
		return err
	})
	return out, err
}

// hidden makes a record outside the scope look like one that does not exist.
func hidden(err error, visible func() bool, missing *fault.Error) error {
	if err == nil && !visible() || fault.Is(err, fault.NotFound) {
		return missing
	}
	return err
}

// ID names one record.
type ID struct {
	ID string `json:"id"`
}

// Recent picks rows of the audit.
type Recent struct {
	Tool   string `json:"tool,omitempty"`
	Tenant string `json:"tenant,omitempty"`
	// SinceMS is the age of the oldest row wanted, or 0 for any.
	SinceMS int64 `json:"since_ms,omitempty"`
}

func (r Recent) filter(ctx context.Context, v view) (audit.Filter, error) {
	v, err := v.narrowed(r.Tenant)
	f := audit.Filter{Project: v.scope.Project, Tenant: v.scope.Tenant, Tool: r.Tool}
	if r.SinceMS > 0 {
		f.Since = store.Now() - store.Time(r.SinceMS)
	}
	if err == nil {
		f.Only, err = v.Catalog.Limit(ctx)
	}
	return f, err
}

// Since returns the Recent for a tool and an age.
func Since(tool string, age time.Duration) Recent {
	return Recent{Tool: tool, SinceMS: (age + time.Millisecond - 1).Milliseconds()}
}
