package service

import (
	"context"
	"errors"
	"time"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/batch"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
)

// ExecBatch makes every call of a batch on a backend. The result is nil only if the batch did not start.
func ExecBatch(ctx context.Context, backend Backend, caller api.Caller, b batch.Batch) (*batch.Result, error) {
	return batch.Run(ctx, batchBackend{backend, caller}, caller, b)
}

// batchBackend is a Backend as one caller's batch uses it.
type batchBackend struct {
	Backend
	caller api.Caller
}

func (b batchBackend) Start(ctx context.Context, tenant, resume string) (batch.Started, error) {
	return StartBatch().Ask(ctx, b.Backend, b.caller, BatchQuery{Resume: resume, Tenant: tenant})
}

func (b batchBackend) Pace(ctx context.Context, tool string) (int, time.Duration, error) {
	d, err := Define().Ask(ctx, b.Backend, b.caller, ID{tool})
	return d.MaxConcurrent, time.Duration(d.BatchDelayMS) * time.Millisecond, err
}

func (b batchBackend) Tool(ctx context.Context, id string) (*tool.Tool, error) {
	d, err := Define().Ask(ctx, b.Backend, b.caller, ID{id})
	return d.Tool, err
}

// BatchQuery names the batch to resume, or none for a new one.
type BatchQuery struct {
	Resume string `json:"resume,omitempty"`
	Tenant string `json:"tenant,omitempty"`
}

// StartBatch records a new batch, or checks the one to resume.
func StartBatch() Op[BatchQuery, batch.Started] {
	return newOp("POST /v1/batches", func(ctx context.Context, v view, q BatchQuery) (batch.Started, error) {
		tenant, err := v.caller.TenantFor(q.Tenant)
		if err == nil {
			err = v.CheckSimulation(ctx)
		}
		if err != nil {
			return batch.Started{}, err
		}
		started, err := batch.Record(ctx, v.DB, v.Name, tenant, q.Resume)
		if e, ok := errors.AsType[*fault.Error](err); ok && e.Category == fault.Validation && v.caller.Tenant != "" {
			// The message could name another tenant.
			e.Message, e.Hint = "this tenant has no recent batch "+q.Resume+"; nothing was sent", "each result line has its "+
				"batch_id"
		}
		return started, err
	})
}
