package arazzo

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// Planned is a step as it can be known before a run.
type Planned struct {
	// Step is its path, as in a run.
	Step        string `json:"step"`
	Description string `json:"description,omitempty"`
	// It calls Tool, or else runs Workflow, whose own steps follow it.
	Tool     string `json:"tool,omitempty"`
	Method   string `json:"http_method,omitempty"`
	Path     string `json:"endpoint,omitempty"`
	Workflow string `json:"workflow,omitempty"`
	// Written is its arguments as the description has them.
	Written   json.RawMessage `json:"args"`
	Success   []string        `json:"success_criteria,omitempty"`
	OnSuccess []string        `json:"on_success,omitempty"`
	OnFailure []string        `json:"on_failure,omitempty"`
	Outputs   []string        `json:"outputs,omitempty"`

	Operation *Operation `json:"-"`
	// Args are its arguments, if the inputs alone decide them.
	Args json.RawMessage `json:"-"`
	// Certain means that no run succeeds unless this step does.
	Certain bool `json:"-"`
}

type planner struct {
	program *Program
	steps   []Planned
	listed  map[string]bool
	open    []string // the workflows being listed, so that recursion ends
	// branched is set once a step has an action that may lead elsewhere.
	branched bool
}

// Plan lists a program's steps in their written order. inputs may be nil.
func Plan(p *Program, inputs json.RawMessage) []Planned {
	l := &planner{program: p, listed: map[string]bool{}}
	given, _ := tree(inputs).(*doc.Object)
	l.workflow(p.Entry, given, place{})
	// What is left is reached only by an action.
	for _, w := range p.ordered() {
		if l.branched = true; !l.listed[w.Key()] {
			l.workflow(w.Key(), nil, place{}.in("@"+w.ID, ""))
		}
	}
	return l.steps
}

// workflow lists one workflow. inputs is nil if they are not known.
func (l *planner) workflow(key string, inputs *doc.Object, at place) {
	if slices.Contains(l.open, key) || len(l.steps) >= maxSteps && l.listed[key] {
		return
	}
	l.open, l.listed[key] = append(l.open, key), true
	defer func() { l.open = l.open[:len(l.open)-1] }()
	w := l.program.Workflows[key]
	if inputs != nil {
		inputs, _ = w.admit(inputs, at.path != "")
	}
	for _, first := range w.DependsOn {
		if before := l.program.Workflows[first]; l.listed[first] {
			continue
		} else if inputs != nil {
			l.workflow(first, before.share(inputs), at.in("@"+before.ID, ""))
		} else {
			l.workflow(first, nil, at.in("@"+before.ID, ""))
		}
	}
	for _, s := range w.Steps {
		l.step(scope{frame: &frame{Workflow: w, inputs: inputs}}, s, at.in(s.ID, ""))
	}
}

func (l *planner) step(in scope, s *Step, at place) {
	l.branched = l.branched || slices.ContainsFunc(s.OnFailure, func(a Action) bool { return a.Type == actionGoto })
	p := Planned{
		Step: at.path, Description: s.Description, Operation: s.Operation, Workflow: s.Workflow,
		Written: doc.Marshal(s.written()),
		Certain: !l.branched, Success: words(s.Criteria), OnSuccess: words(s.OnSuccess), OnFailure: words(s.OnFailure),
		Outputs: names(s.Outputs),
	}
	if op := s.Operation; op != nil {
		p.Tool, p.Method, p.Path = op.Tool, op.Method, op.Path
	}
	known := in.inputs != nil && !slices.ContainsFunc(s.sends(),
		func(text string) bool { return !strings.HasPrefix(text, "$inputs.") })
	if known && s.Operation != nil {
		if args, err := in.arguments(s); err == nil {
			p.Args = doc.Marshal(args)
		}
	}
	l.steps = append(l.steps, p)
	if s.Operation == nil {
		var inputs *doc.Object
		if known {
			inputs, _ = in.named(s.Params)
		}
		l.workflow(s.Workflow, inputs, at)
	}
	l.branched = l.branched || len(s.OnSuccess) > 0
}

func (s *Step) written() *doc.Object {
	args := &doc.Object{}
	for _, p := range s.Params {
		switch {
		case s.Operation == nil:
			args.Set(p.Name, tree(p.Value))
		case p.In == tool.InHeader:
			args.Ensure("headers").Set(p.Name, tree(p.Value))
		default:
			args.Ensure("params").Set(p.Name, tree(p.Value))
		}
	}
	if s.Body != nil {
		args.Set("body", tree(s.Body.Payload))
		for _, r := range s.Body.Replacements {
			args.Ensure("replacements").Set(r.Target, tree(r.Value))
		}
	}
	return args
}

func words[T fmt.Stringer](list []T) (all []string) {
	for _, one := range list {
		all = append(all, one.String())
	}
	return all
}

func (a Action) String() string {
	text, target := a.Type, a.Step+a.Workflow
	if a.Type == actionRetry {
		if text = fmt.Sprintf("retry up to %d times", a.RetryLimit); a.RetryLimit == 1 {
			text = "retry once"
		}
		if a.RetryAfterMS > 0 {
			text += fmt.Sprintf(" after %v", time.Duration(a.RetryAfterMS)*time.Millisecond)
		}
		if target != "" {
			text += ", first running"
		}
	}
	if target != "" {
		text += " " + target
	}
	if len(a.Criteria) > 0 {
		text += " if " + strings.Join(words(a.Criteria), " and ")
	}
	return text
}
