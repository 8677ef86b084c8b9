package service

import (
	"context"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

// CanSend reports whether this service can make the calls of a record's project.
func (s *Service) CanSend(project string) bool { return s.Project != nil && project == s.Name }

func inOtherProject(id, project string) api.Answer {
	return api.Answer{Err: fault.New(fault.Validation, "%s belongs to the project %s, and can be sent only from there",
		id, project)}
}

// ApproveAndSend is ApproveAndRun, but approves nothing that this service could not go on to send.
func (s *Service) ApproveAndSend(ctx context.Context, caller api.Caller, answer Answer) api.Answer {
	a, err := ShowApproval().Ask(ctx, s, caller, ID{answer.ID})
	switch {
	case err != nil:
		return api.Answer{Err: fault.From(err, fault.Internal)}
	case !s.CanSend(a.Project):
		return inOtherProject(a.ID, a.Project)
	}
	return ApproveAndRun(ctx, s, caller, answer, api.Request{})
}

// Resumption names a call, an approval or a run that a person wants to go on with.
type Resumption struct {
	// Cancellation has the id and, of a run, how they saw it stand.
	Cancellation
	// Outputs are those that a run's last step lacks.
	Outputs *doc.Object
}

// ResumeAsTenant resumes a record as its tenant. An error with no outcome means that nothing was tried.
func (s *Service) ResumeAsTenant(ctx context.Context, caller api.Caller, r Resumption) api.Answer {
	project, tenant, err := OwnerOf(ctx, s, caller, r.ID)
	if err == nil && api.IsRunID(r.ID) {
		err = s.DB.Read(ctx, func(tx *store.Tx) error { return runstore.Expect(tx, r.ID, r.IfState, r.IfSteps) })
	}
	switch {
	case err != nil:
		return api.Answer{Err: fault.From(err, fault.Internal)}
	case !s.CanSend(project):
		return inOtherProject(r.ID, project)
	}
	req := api.Request{Resume: r.ID, Tenant: tenant}
	answer := s.Exec(ctx, caller, req)
	if r.Outputs.Len() == 0 || answer.Err == nil || !fault.Offers(answer.Err, fault.GiveOutputs) {
		return answer
	}
	// A step takes outputs only once the run has heard that it was settled, and they are for no later step.
	if s.DB.Read(ctx, func(tx *store.Tx) error { return runstore.Expect(tx, r.ID, "", r.IfSteps) }) != nil {
		return answer
	}
	req.Args = r.Outputs
	return s.Exec(ctx, caller, req)
}

// ApproveAndRun approves a request and makes its call, as its requester. The result is only shown, and waits for them.
// Of req it reads what a resume does. If the call cannot be made the approval still stands.
func ApproveAndRun(ctx context.Context, b Backend, caller api.Caller, answer Answer, req api.Request) api.Answer {
	a, err := Approve().Ask(ctx, b, caller, answer)
	if err != nil {
		return api.Answer{Err: fault.From(err, fault.Internal)} // it has no outcome: another approver may have made the call
	}
	req.Resume, req.Tenant = a.ID, a.Tenant
	return b.Exec(ctx, caller, req)
}

// OwnerOf returns the project and the tenant of a call, an approval or a run that the caller may see.
func OwnerOf(ctx context.Context, b Backend, caller api.Caller, id string) (project, tenant string, _ error) {
	switch {
	case api.IsRunID(id):
		run, err := ShowRun().Ask(ctx, b, caller, ID{id})
		if err != nil {
			return "", "", err
		}
		return run.Project, run.Tenant, nil
	case api.IsApprovalID(id):
		a, err := ShowApproval().Ask(ctx, b, caller, ID{id})
		if err != nil {
			return "", "", err
		}
		return a.Project, a.Tenant, nil
	}
	call, err := ShowCall().Ask(ctx, b, caller, ID{id})
	if err != nil {
		return "", "", err
	}
	return call.Project, call.Tenant, nil
}
