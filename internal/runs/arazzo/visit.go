package arazzo

import (
	"bytes"
	"slices"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/text/doc"
)

// visit is one try of one step: what its actions can read, and how it went.
type visit struct {
	scope
	failure *fault.Error
}

func (w *walk) visit(s *Step, at place) visit {
	v := visit{scope: scope{frame: w.frame, frames: w.frames}}
	if w.steps++; w.steps > maxSteps {
		v.failure = w.exceed(at, "the run has reached the limit of %d steps", maxSteps)
		return v
	}
	if i := slices.IndexFunc(s.After, func(step string) bool { return !w.completed[step] }); i >= 0 {
		v.failure = at.failure(fault.Config, "it depends on %s, which has not succeeded in this run", s.After[i])
		return v
	}
	if s.TimeoutMS > 0 && (at.timeoutMS == 0 || s.TimeoutMS < at.timeoutMS) {
		at.timeoutMS = s.TimeoutMS
	}
	if s.Operation != nil {
		v.failure = w.call(&v, s, at)
	} else {
		v.failure = w.nest(&v, s, at)
	}
	if w.halt != nil {
		v.failure = at.stopped()
		return v
	}
	if v.sent != nil || v.nested != nil {
		w.keepOutputs(&v, s, at) // before the criteria, which may read them
		v.judge(s, at)
	}
	if v.failure == nil && w.halt == nil {
		w.completed[w.frame.Key()+"/"+s.ID] = true
	} else if v.failure == nil {
		v.failure = at.stopped()
	}
	return v
}

func (w *walk) call(v *visit, s *Step, at place) *fault.Error {
	// When a nested workflow is retried, the writes that it has made stand.
	x := w.applied[at.intent]
	if x == nil {
		args, err := v.arguments(s)
		if err != nil {
			return at.failure(fault.Validation, "%w", err)
		}
		w.calls++
		x = &exchange{args: args, call: Call{
			N: w.calls, Step: at.path, Operation: *s.Operation, Args: doc.Marshal(args), TimeoutMS: at.timeoutMS,
			Headers: w.headers,
		}}
		if x.reply, w.halt = w.host.Step(x.call); w.halt != nil {
			return at.stopped()
		}
		if x.body = tree(x.reply.Body); x.reply.Status == 0 && x.reply.Failure == nil {
			x.reply.Status = v.likelyStatus(s)
		}
		if body := string(bytes.TrimSpace(x.reply.Body)); x.body == nil && body != "" && body != "null" &&
			x.reply.Partial == "" {
			x.reply.Partial = "its reply is past a limit on numbers or nesting"
		}
		for _, warning := range x.reply.Warnings {
			if warning = s.ID + ": " + warning; !slices.Contains(w.warnings, warning) {
				w.warnings = append(w.warnings, warning)
			}
		}
		if x.reply.Applied {
			w.applied[at.intent] = x
		}
	}
	if v.sent, w.last = x, x; x.reply.Failure == nil {
		return nil
	}
	failure := *x.reply.Failure
	failure.Step, failure.Data = at.path, x.reply.Body
	return &failure
}

// likelyStatus stands in for the status of a write that was settled without its reply.
func (s scope) likelyStatus(step *Step) int {
	about := slices.DeleteFunc(slices.Clone(step.Criteria),
		func(c Criterion) bool { return !c.readsAny("$statusCode") || c.readsAny("$response") })
	for _, status := range []int{200, 201, 202, 204} {
		if s.sent = (&exchange{reply: interp.Reply{Status: status}}); s.unmet(about) == "" {
			return status
		}
	}
	return 200
}

func (w *walk) nest(v *visit, s *Step, at place) *fault.Error {
	inputs, err := v.named(s.Params)
	if err != nil {
		return at.failure(fault.Validation, "the parameter %w", err)
	}
	w.last = nil
	outputs, failure := w.workflow(s.Workflow, inputs, at)
	v.sent, v.nested = w.last, outputs
	return failure
}

// judge applies a step's criteria.
func (v *visit) judge(s *Step, at place) {
	criteria := s.Criteria
	if v.failure != nil {
		// A refusal counts as success only where the step asks about the status, as for a 404 that it expects.
		asks := slices.ContainsFunc(criteria, func(c Criterion) bool { return c.readsAny("$statusCode") })
		if s.Operation != nil && v.sent.reply.Status >= 300 && asks && v.unmet(criteria) == "" {
			v.failure = nil
		}
		return
	}
	if v.sent != nil && (v.sent.reply.Partial != "" || v.sent.reply.Simulated) {
		criteria = slices.DeleteFunc(slices.Clone(criteria), func(c Criterion) bool {
			return c.readsAny("$response") || v.sent.reply.Simulated
		})
	}
	if unmet := v.unmet(criteria); unmet != "" {
		v.failure = at.failure(fault.ProviderRejected, "its criterion %s does not hold", unmet)
		if v.sent != nil {
			v.failure.StatusCode, v.failure.Data = v.sent.reply.Status, v.sent.reply.Body
		}
	}
}

// keepOutputs stops the run rather than go on without a value that only a lost reply had.
func (w *walk) keepOutputs(v *visit, s *Step, at place) {
	outputs := v.outputsOf(s.Outputs)
	if w.frame.steps[s.ID] = outputs; len(doc.Marshal(outputs)) > maxValue {
		_ = w.exceed(at, "its outputs: %w", errTooLarge)
		return
	}
	if v.sent == nil || v.sent.reply.Partial == "" {
		return
	}
	given, _ := tree(v.sent.reply.Outputs).(*doc.Object)
	var lacking []string
	for _, o := range s.Outputs {
		fromReply := slices.ContainsFunc(expressionsIn(tree(o.Value)),
			func(text string) bool { return strings.HasPrefix(text, "$response") })
		if value, ok := given.Lookup(o.Name); ok && fromReply {
			outputs.Set(o.Name, value)
		} else if fromReply && !outputs.Has(o.Name) {
			lacking = append(lacking, o.Name)
		}
	}
	if lacking != nil {
		w.halt = &Lacking{N: v.sent.call.N, Step: at.path, Outputs: lacking, Why: v.sent.reply.Partial}
	}
}

// stopped unwinds a run that has been halted. Nobody reads it.
func (at place) stopped() *fault.Error { return at.failure(fault.Cancelled, "the run has stopped") }
