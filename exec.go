package errand

import (
	"context"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
)

// Exec makes one call. Its error is an [*Error] whose Outcome says whether the
// call took effect. Cancelling ctx ends any wait or attempt at once, and the
// outcome is still recorded.
func (rt *Runtime) Exec(ctx context.Context, req Request) (*Result, error) {
	return rt.call(ctx, rt.backend.Exec, req, "")
}

// Resume goes on from a kept request, by the id of a write, an approval or a run. It makes an approved
// call, resends an unknown write under its key or runs its confirm, or goes on with a run on the definition
// and the inputs that it started with. An unknown write with no key is never sent again. What has
// succeeded gives its result again. Making the same call again does all that too, and needs no id.
//
// Of req it reads Tenant, which must be the record's, Wait, and the fields that say where the result goes.
// For a run it also reads Again, and Args may hold an object of the outputs that a paused step asks for.
//
// The result is only shown: whoever made the call gets it too, when they make the same call again.
// The exception is a confined runtime that resumes a confined call, which is taken for its caller.
func (rt *Runtime) Resume(ctx context.Context, id string, req Request) (*Result, error) {
	if id == "" {
		return nil, publicError(api.Ended(fault.New(fault.NotFound, `there is no run ""`)))
	}
	req.Tool, req.Code = "", ""
	return rt.call(ctx, rt.backend.Exec, req, id)
}

// Demo checks a call and answers it from the description's examples or
// schemas. It needs no endpoint or credential, and records nothing.
func (rt *Runtime) Demo(ctx context.Context, req Request) (*Result, error) {
	return rt.call(ctx, rt.backend.Demo, req, "")
}

func (rt *Runtime) call(
	ctx context.Context, send func(context.Context, api.Caller, api.Request) api.Answer, req Request, resume string,
) (result *Result, err error) {
	asked, err := req.internal()
	if err != nil {
		return nil, err
	}
	if api.IsRunID(resume) { // as a server of an earlier release takes it
		asked.RunID = resume
	} else {
		asked.Resume = resume
	}
	answer := send(ctx, rt.caller, asked)
	err = answer.Deliver(ctx, func(r *api.Result) error {
		result = publicResult(r)
		if req.Deliver == nil {
			return nil
		}
		return req.Deliver(result)
	}, func(e *fault.Error) error {
		if req.DeliverRefusal == nil {
			return nil
		}
		return req.DeliverRefusal(publicFault(e))
	})
	if err != nil {
		return nil, publicError(err)
	}
	return result, nil
}
