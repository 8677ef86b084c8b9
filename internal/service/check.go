package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/text/doc"
)

// Checked is what a look at the provider has shown of a write.
type Checked struct {
	CallID string `json:"call_id"`
	// Outcome is the call's, after the look.
	Outcome   fault.Outcome   `json:"outcome"`
	SettledBy string          `json:"settled_by,omitempty"`
	Data      json.RawMessage `json:"data,omitempty"`
	// ReadWith is the tool that gave the Candidates, which are nil if none was read. They settle nothing.
	ReadWith   string            `json:"read_with,omitempty"`
	Candidates []json.RawMessage `json:"candidates,omitzero"`
	Note       string            `json:"note,omitempty"`
}

// CheckCall is `calls check`. A look that could not be taken is no error: Note says why.
func CheckCall() Op[ID, Checked] {
	return newOp("POST /v1/calls/{id}/check", func(ctx context.Context, v view, q ID) (out Checked, err error) {
		record, _, err := v.call(ctx, q.ID)
		switch {
		case err != nil:
			return out, err
		case record.Project != v.Name:
			return out, fault.New(fault.Config, "%s is a call of the project %s; check it from there", q.ID, record.Project)
		case record.Outcome != fault.Unknown:
			out.Note = "only an unknown write needs a check"
		default:
			if err := v.look(ctx, record, &out); err != nil {
				out.Note = err.Error()
			}
		}
		record, result, err := v.call(ctx, q.ID)
		if err != nil {
			return out, err
		}
		out.CallID, out.Outcome, out.SettledBy = record.ID, record.Outcome, record.SettledBy
		if result != nil {
			out.Data = result.Data()
		}
		return out, nil
	})
}

func (v view) look(ctx context.Context, record *journal.Call, out *Checked) error {
	call, why := v.keptCall(ctx, record.ID)
	if call == nil {
		return errors.New("it cannot be looked for: " + why)
	}
	c, err := v.engine.LookUp(ctx, asRequester(v.caller, call, v.caller.Name), call.Request, anyTool{})
	if err == nil {
		err = c.Prepare()
	}
	if err != nil {
		return fmt.Errorf("it cannot be looked for: %w", c.Fail(err))
	}
	if c.HasConfirm(ctx) {
		_, err := c.Confirm(ctx, record)
		return err
	}
	return v.findCandidates(ctx, c, record, out)
}

// findCandidates reads what is at the write's own path.
func (v view) findCandidates(ctx context.Context, c *engine.Call, record *journal.Call, out *Checked) error {
	id, err := v.readOf(ctx, c.Entry.Tool)
	if err != nil {
		return err
	}
	// The path's values say where to look, and the rest what to look for.
	args, place := c.Args.Args(), &doc.Object{}
	for _, p := range c.Entry.Tool.Params {
		if value, given := args.Obj("params").Lookup(p.Name); given && p.In == tool.InPath {
			place.Set(p.Name, value)
			args.Obj("params").Delete(p.Name)
		}
	}
	wanted := args.Obj("body")
	if wanted == nil {
		wanted = args.Obj("params")
	}
	read, err := c.LookUpCheck(ctx, record.ID, api.Request{Tool: id, Args: doc.Of("params", place), Tenant: record.Tenant})
	if err != nil {
		return err
	}
	if read.Writes() {
		return fmt.Errorf("it has no confirm, and %s, which has the same path, is not a read", id)
	}
	reply, failure := read.Exec(ctx)
	if failure != nil {
		return fmt.Errorf("%s failed: %w", id, failure)
	}
	defer reply.Discard()
	if reply.Data() == nil {
		return fmt.Errorf("the reply of %s is empty, binary or longer than max_response_bytes", id)
	}
	out.ReadWith, out.Candidates = id, kept.Resembling(wanted, reply.Data())
	out.Note = "these resemble the request, and may be older than it; nothing is settled"
	if len(out.Candidates) == 0 {
		out.Note = "nothing in the first page resembles the request. It may be further on, or still land; nothing is settled"
	}
	return nil
}

// readOf returns the enabled GET that has a write's path.
func (v view) readOf(ctx context.Context, write *tool.Tool) (id string, err error) {
	listing, err := v.Catalog.List(ctx)
	if err != nil {
		return "", err
	}
	err = errors.New("it has no confirm, and no tool reads the same path")
	for _, t := range listing.Tools {
		if t.Method != http.MethodGet || t.Path != write.Path || t.Integration != write.Integration {
			continue
		}
		if t.Enabled {
			return t.ID, nil
		}
		err = fmt.Errorf("it has no confirm, and %s, which reads the same path, is not enabled", t.ID)
	}
	return "", err
}
