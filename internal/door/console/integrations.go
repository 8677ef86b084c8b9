package console

import (
	"maps"
	"slices"
	"time"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/engine/throttle"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

type integration struct {
	Name string `json:"name"`
	// Trend is nil if it made no request in the range.
	Trend  *audit.Trend       `json:"trend"`
	Limits []*throttle.Status `json:"limits"`
}

// periodsOf cuts a range into the periods of a chart.
func periodsOf(name string) (length time.Duration, n int, err error) {
	switch name {
	case "1h":
		return time.Minute, 60, nil
	case "24h", "":
		return 30 * time.Minute, 48, nil
	case "7d":
		return 3 * time.Hour, 56, nil
	case "30d":
		return 12 * time.Hour, 60, nil
	}
	return 0, 0, fault.New(fault.Validation, "range must be 1h, 24h, 7d or 30d, not %q", name)
}

func (c *Console) integrations(r request) (any, error) {
	length, n, err := periodsOf(r.FormValue("range"))
	if err != nil {
		return nil, err
	}
	trends, partial, err := c.index.Trends(r.Context(), r.scope, length, n)
	if err != nil {
		return nil, err
	}
	var limits []*throttle.Status
	err = c.service.DB.Read(r.Context(), func(tx *store.Tx) (err error) {
		limits, err = throttle.List(tx)
		return err
	})
	imported, problem := c.imported()
	names := slices.Concat(imported, slices.Collect(maps.Keys(trends)))
	slices.Sort(names)
	all := []integration{}
	for _, name := range slices.Compact(names) {
		i := integration{Name: name, Trend: trends[name], Limits: []*throttle.Status{}}
		for _, l := range limits {
			if l.Integration == name && r.scope.Has(r.scope.Project, l.Tenant) &&
				(r.scope.Project == "" || l.Concerns(r.scope.Project)) {
				i.Limits = append(i.Limits, l)
			}
		}
		all = append(all, i)
	}
	return struct {
		Integrations []integration `json:"integrations"`
		Partial      bool          `json:"partial"`
		Problem      *fault.Error  `json:"problem"`
	}{all, partial, problem}, err
}

// imported names the manifest's providers. A broken file does not hide the history.
func (c *Console) imported() (names []string, problem *fault.Error) {
	if c.service.Project == nil {
		return nil, nil
	}
	manifest, err := c.service.Project.Manifest()
	if err != nil {
		return nil, fault.From(err, fault.Config)
	}
	for _, key := range manifest.Keys() {
		if i, err := manifest.Integration(key); err != nil {
			problem = fault.From(err, fault.Config)
		} else {
			names = append(names, i.Provider)
		}
	}
	return names, problem
}
