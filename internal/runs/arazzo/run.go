package arazzo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/runs/interp"
	"github.com/errand/errand/internal/text/doc"
)

// The bounds of a run.
const (
	maxSteps   = 1000
	maxNesting = 32
	maxWait    = time.Hour
)

// machine is one pass over a program.
type machine struct {
	program *Program
	host    Host
	headers []string

	frames    map[string]*frame
	completed map[string]bool // workflows by key, and steps as Step.After names them
	// applied holds the writes that took effect, by their place's intent.
	applied          map[string]*exchange
	last             *exchange
	failed, warnings []string

	calls, steps int
	// halt ends the run, and no action can catch it: the host's error, or overrun.
	halt    error
	overrun *fault.Error
}

// place is where in a run a step or a workflow stands.
type place struct {
	// path counts every visit. intent leaves out the retries, so a write has the same one in each.
	path, intent string
	depth        int
	timeoutMS    int64
}

// Run interprets a program on a JSON object of inputs. Given the same replies it
// makes the same calls, in the same order. Its error is the host's, or a *Lacking.
func Run(p *Program, inputs json.RawMessage, host Host) (*interp.Outcome, error) {
	m := &machine{
		program: p, host: host, headers: p.headers(),
		frames: map[string]*frame{}, completed: map[string]bool{}, applied: map[string]*exchange{},
	}
	given, _ := tree(inputs).(*doc.Object)
	outputs, failure := m.workflow(p.Entry, given, place{})
	if m.halt != nil && m.overrun == nil {
		return nil, m.halt
	}
	outcome := &interp.Outcome{
		Outputs: doc.Marshal(outputs), Failure: cmp.Or(m.overrun, failure), FailedSteps: m.failed, Warnings: m.warnings,
	}
	if m.last != nil {
		outcome.Status = m.last.reply.Status
	}
	return outcome, nil
}

func (at place) failure(c fault.Category, format string, args ...any) *fault.Error {
	e := fault.New(c, format, args...)
	e.Step = at.path
	return e
}

func (m *machine) exceed(at place, format string, args ...any) *fault.Error {
	m.overrun = at.failure(fault.Config, format, args...)
	m.halt = m.overrun
	return m.overrun
}

// in returns the place of something named inside at.
func (at place) in(name, intent string) place {
	if at.path != "" {
		name, intent = at.path+"/"+name, at.intent+"/"+intent
	}
	at.path, at.intent = name, intent
	return at
}

func numbered(name string, n int) string {
	if n > 1 {
		return name + "#" + strconv.Itoa(n)
	}
	return name
}

// workflow runs one workflow, and returns the outputs that have a value.
func (m *machine) workflow(key string, inputs *doc.Object, at place) (*doc.Object, *fault.Error) {
	w := m.program.Workflows[key]
	if at.depth++; at.depth > maxNesting {
		return nil, m.exceed(at, "workflows are nested deeper than the limit of %d", maxNesting)
	}
	inputs, err := w.admit(inputs, at.depth > 1)
	if err != nil {
		return nil, at.failure(fault.Validation, "the inputs of %s: %w", w.ID, err)
	}
	for _, first := range w.DependsOn {
		if before := m.program.Workflows[first]; !m.completed[first] {
			if _, failure := m.workflow(first, before.share(inputs), at.in("@"+before.ID, "@"+before.ID)); failure != nil {
				return nil, failure
			}
		}
	}
	f := &frame{Workflow: w, inputs: inputs, steps: map[string]*doc.Object{}}
	m.frames[key] = f
	handed, failure := (&walk{machine: m, frame: f, at: at, visits: map[string]int{}, intents: map[string]int{}}).all()
	f.outputs = scope{frame: f, frames: m.frames}.outputsOf(w.Outputs)
	for name, v := range handed.All() {
		if !f.outputs.Has(name) {
			f.outputs.Set(name, v)
		}
	}
	if len(doc.Marshal(f.outputs)) > maxValue {
		return nil, m.exceed(at, "the outputs of %s: %w", w.ID, errTooLarge)
	}
	m.completed[key] = m.completed[key] || failure == nil
	return f.outputs, failure
}

func (w *Workflow) schema() schema.Schema { return schema.NewSet(w.Defs).Parse(w.Inputs) }

// share picks the inputs that w has too, for a workflow that is started without parameters.
func (w *Workflow) share(inputs *doc.Object) *doc.Object {
	shared := &doc.Object{}
	for _, name := range w.schema().Properties() {
		if v, ok := inputs.Lookup(name); ok {
			shared.Set(name, v)
		}
	}
	return shared
}

// admit adds the defaults to a workflow's inputs. The run's own were checked by its caller.
func (w *Workflow) admit(given *doc.Object, check bool) (*doc.Object, error) {
	if len(doc.Marshal(given)) > maxValue {
		return nil, errTooLarge
	}
	s, inputs := w.schema(), &doc.Object{}
	for name, v := range given.All() {
		inputs.Set(name, v)
	}
	for _, name := range s.Properties() {
		if v := s.Property(name).Keyword("default"); v != nil && !inputs.Has(name) {
			inputs.Set(name, v)
		}
	}
	if !check {
		return inputs, nil
	}
	inputs, _ = s.Convert(inputs, false).(*doc.Object)
	if problems := s.Validate(inputs, "inputs"); len(problems) > 0 {
		return nil, fmt.Errorf("%s %s", problems[0].Path, problems[0].Message)
	}
	return inputs, nil
}

// walk goes through one frame's steps.
type walk struct {
	*machine
	frame           *frame
	at              place
	visits, intents map[string]int
}

// all returns the outputs of the workflow that control was handed to, if any.
func (w *walk) all() (*doc.Object, *fault.Error) {
	for i := 0; i < len(w.frame.Steps); i++ {
		v, action := w.settle(w.frame.Steps[i])
		if v.failure != nil && action != nil && action.Type == actionGoto {
			w.failed = append(w.failed, v.failure.Step)
		}
		switch {
		case action == nil && v.failure == nil:
		case action == nil || action.Type == actionEnd:
			return nil, v.failure
		case action.Step != "":
			i = w.frame.index(action.Step) - 1
		default:
			return w.start(action, v)
		}
	}
	return nil, nil
}

// enter counts a visit to a step or a workflow. A retry keeps the intent of the visit before it.
func (w *walk) enter(name string, retry bool) place {
	if w.visits[name]++; !retry {
		w.intents[name]++
	}
	return w.at.in(numbered(name, w.visits[name]), numbered(name, w.intents[name]))
}

// start runs the workflow that an action names.
func (w *walk) start(a *Action, v visit) (*doc.Object, *fault.Error) {
	target := w.program.Workflows[a.Workflow]
	at, inputs := w.enter("@"+target.ID, false), target.share(w.frame.inputs)
	if len(a.Params) > 0 {
		var err error
		if inputs, err = v.named(a.Params); err != nil {
			return nil, at.failure(fault.Validation, "the parameter %w", err)
		}
	}
	return w.workflow(a.Workflow, inputs, at)
}

// settle makes a step, with its retries, and returns the action that is to follow.
func (w *walk) settle(s *Step) (visit, *Action) {
	used := make([]int, len(s.OnFailure))
	for retry := false; ; retry = true {
		v := w.visit(s, w.enter(s.ID, retry))
		if w.halt != nil {
			return v, nil
		}
		if v.failure == nil {
			if i := slices.IndexFunc(s.OnSuccess, func(a Action) bool { return v.unmet(a.Criteria) == "" }); i >= 0 {
				return v, &s.OnSuccess[i]
			}
			return v, nil
		}
		a := v.onFailure(s, used)
		if a == nil || a.Type != actionRetry {
			return v, a
		}
		if failure := w.recover(a, v); failure != nil {
			return visit{failure: failure}, nil
		}
	}
}

// onFailure picks the first action that applies, and counts it in used.
func (v visit) onFailure(s *Step, used []int) *Action {
	for i, a := range s.OnFailure {
		switch {
		case v.unmet(a.Criteria) != "":
		case a.Type != actionRetry:
			return &s.OnFailure[i]
		case s.Operation != nil && v.sent != nil && v.sent.reply.Applied:
			v.failure.Message += "; it is not retried, since the write took effect"
		case used[i] < a.RetryLimit && v.failure.RetryAfterMS <= maxWait.Milliseconds():
			used[i]++
			return &s.OnFailure[i]
		}
	}
	return nil
}

// recover does what comes before a retry: the wait, then the step or workflow that the action names.
func (w *walk) recover(a *Action, v visit) (failure *fault.Error) {
	if wait := cmp.Or(v.failure.RetryAfterMS, a.RetryAfterMS); wait > 0 {
		if w.halt = w.host.Sleep(time.Duration(wait) * time.Millisecond); w.halt != nil {
			return v.failure
		}
	}
	if a.Step != "" {
		failure = w.visit(w.frame.Steps[w.frame.index(a.Step)], w.enter(a.Step, false)).failure
	} else if a.Workflow != "" {
		_, failure = w.start(a, v)
	}
	return failure
}
