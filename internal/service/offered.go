package service

import (
	"bytes"
	"context"
	"slices"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/longresult"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/text/doc"
)

// Offered names a tool, as a model with this toolset asks for it.
type Offered struct {
	ID string `json:"id"`
	toolset.Set
}

// ShowOffered describes a tool for a model.
func ShowOffered() Op[Offered, *toolset.Info] {
	return newOp("GET /v1/toolset/tools/{id}", func(ctx context.Context, v view, q Offered) (*toolset.Info, error) {
		return q.Info(ctx, v.Catalog, q.ID)
	})
}

// OfferedRecord names a call, an approval or a run, as a model with this tenant and these tools asks for it.
type OfferedRecord struct {
	ID     string   `json:"id"`
	Tenant string   `json:"tenant,omitempty"`
	Only   []string `json:"only,omitempty"`
}

// RecordOffered names a record that the model may have.
type RecordOffered struct {
	ID        string `json:"id"`
	Simulated bool   `json:"_simulated,omitempty"`
}

// CheckOffered fails with fault.NotFound unless the model may have the record. A program's token may see far more.
func CheckOffered() Op[OfferedRecord, RecordOffered] {
	const route = "GET /v1/toolset/records/{id}"
	return newOp(route, func(ctx context.Context, v view, q OfferedRecord) (RecordOffered, error) {
		v, err := v.narrowed(q.Tenant)
		if err != nil {
			return RecordOffered{}, err
		}
		v.caller.Model, v.caller.Tenant = true, v.scope.Tenant
		run, id, err := v.toolOf(ctx, q.ID)
		offered := func() bool {
			if run != nil && id == catalog.GivenScript { // it is theirs if it has their limit
				return len(q.Only) == 0 || slices.Equal(run.Only, q.Only)
			}
			return toolset.Set{Only: q.Only}.Offers(id)
		}
		missing := fault.Hinted(fault.New(fault.NotFound, "there is no write or approval %q here", toolset.Clip(q.ID, 100)),
			"give a call_id, a run_id or an approval_id that you were given")
		return RecordOffered{q.ID, v.Simulation.Offline()}, hidden(err, offered, missing)
	})
}

// toolOf returns the tool that a record's caller named, which for a step is its run's, and any such run.
func (v view) toolOf(ctx context.Context, id string) (*runstore.Run, string, error) {
	var tool, run string
	switch {
	case api.IsRunID(id):
		r, err := v.timeline(ctx, id)
		if err != nil {
			return nil, "", err
		}
		return r.Run, r.Tool, nil
	case api.IsApprovalID(id):
		a, err := ShowApproval().run(ctx, v, ID{id})
		if err != nil {
			return nil, "", err
		}
		tool, run = a.Tool, a.RunID
	default:
		c, err := ShowCall().run(ctx, v, ID{id})
		if err != nil {
			return nil, "", err
		}
		tool, run = c.Tool, c.RunID
	}
	if run != "" {
		return v.toolOf(ctx, run)
	}
	return nil, tool, nil
}

// LongResult is data that is too long to hand a model at once.
type LongResult struct {
	Tenant string `json:"tenant,omitempty"`
	// Data is JSON text.
	Data LongText `json:"data"`
	// More means that it is one page of a list that goes on.
	More bool `json:"more,omitempty"`
}

// LongText is a string in JSON. In one process it is passed on with no copy.
type LongText []byte

// MarshalJSON implements json.Marshaler.
func (t LongText) MarshalJSON() ([]byte, error) { return doc.Quote(t), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *LongText) UnmarshalText(text []byte) error {
	*t = bytes.Clone(text)
	return nil
}

// DecodeValue implements doc.Decoder.
func (t *LongText) DecodeValue(v any, path string) error {
	var text string
	err := doc.Decode(v, &text, path)
	*t = LongText(text)
	return err
}

// KeepResult answers with a handle, which only this caller and tenant can read.
func KeepResult() Op[LongResult, ID] {
	return newOp("POST /v1/toolset/results", func(ctx context.Context, v view, r LongResult) (ID, error) {
		owner, err := v.resultOwner(r.Tenant)
		if err != nil {
			return ID{}, err
		}
		return ID{v.Results.Put(ctx, owner, longresult.Result{Data: []byte(r.Data), More: r.More})}, nil
	})
}

// Handle names a long result.
type Handle struct {
	ID     string `json:"id"`
	Tenant string `json:"tenant,omitempty"`
}

// ReadResult answers with what KeepResult was given.
func ReadResult() Op[Handle, LongResult] {
	return newOp("GET /v1/toolset/results/{id}", func(ctx context.Context, v view, h Handle) (LongResult, error) {
		owner, err := v.resultOwner(h.Tenant)
		if err != nil {
			return LongResult{}, err
		}
		r, err := v.Results.Get(ctx, owner, h.ID)
		if err != nil {
			return LongResult{}, err
		} else if r == nil {
			e := fault.New(fault.NotFound, "no result %q is kept: it has expired, or the server was restarted",
				toolset.Clip(h.ID, 100))
			return LongResult{}, fault.Hinted(e, "make a read again, with jq to keep it short. "+
				"Do not repeat a write for its result: try errand_status with its call_id, or a read")
		}
		return LongResult{Data: LongText(r.Data), More: r.More}, nil
	})
}

func (v view) resultOwner(tenant string) (longresult.Owner, error) {
	tenant, err := v.caller.TenantFor(tenant)
	return longresult.Owner{Tenant: tenant, Name: v.caller.Name}, err
}

// StoreResults keeps long results in the store, for a process that ends before they are read. Call it before any call.
func (s *Service) StoreResults() { s.Results = longresult.InStore(s.DB, s.Credentials, s.Name) }
