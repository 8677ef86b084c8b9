package service

import (
	"context"
	"slices"
	"strings"

	"github.com/errand/errand/internal/engine/throttle"
	"github.com/errand/errand/internal/store"
)

// Limits are what holds calls back.
type Limits struct {
	Limits []*throttle.Status `json:"limits"`
}

// ListLimits is `limits`.
func ListLimits() Op[struct{}, Limits] {
	return newOp("GET /v1/limits", func(ctx context.Context, v view, _ struct{}) (Limits, error) {
		_, hasProvider, err := v.toolsWithin(ctx)
		if err != nil {
			return Limits{}, err
		}
		all, err := read(ctx, v, throttle.List)
		return Limits{slices.DeleteFunc(all, func(l *throttle.Status) bool {
			provider, _, _ := strings.Cut(l.Integration, ".")
			beyond := hasProvider != nil && (!hasProvider(provider) || l.Tool != "" && !v.Catalog.Reaches(ctx, l.Tool))
			return beyond || !v.seesTenant(v.scope.Project, l.Tenant)
		})}, err
	})
}

// Reset names the integration whose limits are to be forgotten, or none for all.
type Reset struct {
	Integration string `json:"integration,omitempty"`
}

// Cleared counts the endpoints that were forgotten.
type Cleared struct {
	Cleared int64 `json:"cleared"`
}

// ResetLimits is `limits reset`. It touches every tenant.
func ResetLimits() Op[Reset, Cleared] {
	return newOp("POST /v1/limits/reset", func(ctx context.Context, v view, r Reset) (out Cleared, err error) {
		err = v.DB.Write(ctx, nil, func(tx *store.Tx) (err error) {
			out.Cleared, err = throttle.Reset(tx, r.Integration)
			return err
		})
		return out, err
	})
}
