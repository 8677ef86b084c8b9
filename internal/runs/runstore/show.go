package runstore

import (
	"context"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/store"
)

// Filter picks runs. An empty field matches all.
type Filter struct {
	Project, Tenant, Tool string
	State                 State
	// Skip leaves out this many of the newest.
	Skip int64
	// Only is a limit on the tools.
	Only tool.Only
}

// List returns up to limit runs, newest first.
func List(ctx context.Context, db *store.DB, f Filter, limit int) (all []*Run, err error) {
	where, args := "TRUE", []any{}
	for _, c := range [][2]string{{"project", f.Project}, {"tenant", f.Tenant}, {"tool", f.Tool},
		{"state", string(f.State)}} {
		if c[1] != "" {
			where, args = where+" AND "+c[0]+" = ?", append(args, c[1])
		}
	}
	within, globs := f.Only.Where("tool")
	where, args = where+within, append(args, globs...)
	if err := db.Write(ctx, store.Key("reap runs"), reapAll); err != nil {
		return nil, err
	}
	err = db.Read(ctx, func(tx *store.Tx) error {
		all, err = find(tx, where+" ORDER BY id DESC LIMIT ? OFFSET ?", append(args, limit, f.Skip)...)
		return err
	})
	return all, err
}

// Timeline is a run with its steps so far. It holds none of their data.
type Timeline struct {
	*Run
	Steps []*Step `json:"steps"`
	// Applied names the steps whose writes have taken effect.
	Applied []string `json:"applied_steps"`
	// Needs is what a run that has stopped needs now. The service works it out.
	Needs string `json:"needs,omitempty"`
}

// Show returns one run as it stands.
func Show(ctx context.Context, db *store.DB, id string) (*Timeline, error) {
	t := &Timeline{}
	return t, db.Write(ctx, Key(id), func(tx *store.Tx) (err error) {
		if t.Run, err = Get(tx, id); err == nil {
			err = t.reap(tx)
		}
		if err == nil {
			t.Steps, err = Steps(tx, id)
			t.Applied = append([]string{}, Applied(t.Steps)...)
		}
		return err
	})
}
