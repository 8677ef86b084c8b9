package arazzo

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

func (r *reader) readWorkflows() {
	for i, v := range r.list("", r.Root, "workflows", true) {
		path := pathOf("workflows", i, v, "workflowId")
		o := r.object(path, v,
			"workflowId summary description inputs dependsOn steps successActions failureActions outputs parameters")
		w := &Workflow{
			Document: r.Name, ID: r.id(path, o, "workflowId"), Summary: r.text(path, o, "summary", false),
			Description: r.text(path, o, "description", false),
			Outputs:     r.outputs(path, o), Constants: map[string]json.RawMessage{},
		}
		r.readInputs(join(path, "inputs"), o.Get("inputs"), w)
		for _, first := range r.list(path, o, "dependsOn", false) {
			if key := r.workflowKey(join(path, "dependsOn"), plain(first)); key != "" {
				w.DependsOn = append(w.DependsOn, key)
			}
		}
		shared := &Step{Params: r.parameters(path, o), OnSuccess: r.actions(path, o, "successActions"),
			OnFailure: r.actions(path, o, "failureActions")}
		for i, v := range r.list(path, o, "steps", true) {
			path := pathOf(join(path, "steps"), i, v, "stepId")
			if s := r.step(path, v, w, shared); w.index(s.ID) >= 0 {
				r.fail(path, "the stepId is used twice")
			} else {
				w.Steps = append(w.Steps, s)
			}
		}
		if r.all[w.Key()] != nil {
			r.fail(path, "the workflowId is used twice")
			continue
		}
		r.all[w.Key()], r.workflows = w, append(r.workflows, w)
	}
}

// workflowKey resolves a workflowId, or $sourceDescriptions.<name>.<workflowId>.
func (r *reader) workflowKey(path, id string) string {
	in := r
	id = r.standardWorkflowID(path, id)
	if rest, ok := strings.CutPrefix(id, "$sourceDescriptions."); ok {
		var name string
		name, id, _ = strings.Cut(rest, ".")
		s := r.knownSource(path, name)
		if s == nil {
			return ""
		}
		if in = s.arazzo; in == nil {
			r.fail(path, "the source %s is not an Arazzo description", name)
			return ""
		}
	}
	var ids []string
	for _, v := range in.Root.List("workflows") {
		o, _ := v.(*doc.Object)
		ids = append(ids, o.Str("workflowId"))
	}
	if !slices.Contains(ids, id) {
		r.fail(path, "there is no workflow %q%s", id, fault.DidYouMean(id, ids))
		return ""
	}
	return in.Name + "." + id
}

// step reads a step, and gives it what its workflow sets for all of them.
func (r *reader) step(path string, v any, w *Workflow, shared *Step) *Step {
	o := r.object(path, v, "stepId description operationId operationPath channelPath workflowId parameters requestBody "+
		"successCriteria onSuccess onFailure outputs timeout correlationId action dependsOn")
	s := &Step{
		ID: r.id(path, o, "stepId"), Description: strings.TrimSpace(r.text(path, o, "description", false)),
		Params: r.parameters(path, o), Criteria: r.criteria(path, o, "successCriteria"), Outputs: r.outputs(path, o),
		OnSuccess: inherit(r.actions(path, o, "onSuccess"), shared.OnSuccess),
		OnFailure: inherit(r.actions(path, o, "onFailure"), shared.OnFailure),
		TimeoutMS: int64(r.number(path, o, "timeout", 0, 86_400_000)),
	}
	for _, v := range r.list(path, o, "dependsOn", false) {
		key, step := w.Key(), plain(v)
		if other, id, ok := strings.Cut(step, ".steps."); ok {
			key, step = r.workflowKey(join(path, "dependsOn"), strings.TrimPrefix(other, "$workflows.")), id
		}
		if key != "" {
			s.After = append(s.After, key+"/"+step)
		}
	}
	targets := slices.DeleteFunc([]string{"operationId", "operationPath", "workflowId"},
		func(field string) bool { return !o.Has(field) })
	switch {
	case o.Has("channelPath") || o.Has("action") || o.Has("correlationId"):
		r.fail(path, "%v", errChannels)
	case len(targets) != 1:
		r.fail(path, "needs exactly one of operationId, operationPath and workflowId")
	case o.Has("workflowId"):
		s.Workflow = r.workflowKey(join(path, "workflowId"), r.text(path, o, "workflowId", true))
		if o.Has("requestBody") {
			r.fail(join(path, "requestBody"), "a workflow takes parameters, not a body")
		}
		// Marked, since a shared one goes only to a workflow that has such an input.
		for i := range s.Params {
			s.Params[i].In = ""
		}
		for _, p := range shared.Params {
			if !slices.ContainsFunc(s.Params, func(own Named) bool { return own.Name == p.Name }) {
				s.Params = append(s.Params, Named{Name: p.Name, In: inShared, Value: p.Value})
			}
		}
	default:
		t := r.operation(path, o, targets[0])
		s.Body = r.body(join(path, "requestBody"), o.Get("requestBody"), t)
		if t != nil {
			r.fit(path, s, t, shared.Params)
		}
	}
	return s
}

// inShared marks a workflow's own parameter on a step that runs another, until that one's inputs are known.
const inShared = "shared"

// inherit puts a workflow's actions after a step's, less those that the step has by the same name.
func inherit(own, shared []Action) []Action {
	for _, a := range shared {
		if !slices.ContainsFunc(own, func(b Action) bool { return a.Name == b.Name }) {
			own = append(own, a)
		}
	}
	return own
}

func (r *reader) parameters(path string, parent *doc.Object) (all []Named) {
	places := []string{"", tool.InPath, tool.InQuery, tool.InQueryString, tool.InHeader, tool.InCookie}
	for i, v := range r.list(path, parent, "parameters", false) {
		v, ok := r.reusable(pathOf(join(path, "parameters"), i, v, "name"), v, "parameters")
		if !ok {
			continue
		}
		path := pathOf(join(path, "parameters"), i, v, "name")
		o := r.object(path, v, "name in value description")
		p := Named{Name: r.text(path, o, "name", true), In: r.text(path, o, "in", false), Value: doc.Marshal(o.Get("value"))}
		switch {
		case !o.Has("value"):
			r.fail(join(path, "value"), "is required")
		case !slices.Contains(places, p.In):
			r.fail(join(path, "in"), "must be one of %s, not %q", strings.Join(places[1:], ", "), p.In)
		case slices.ContainsFunc(all, p.samePlace):
			r.fail(path, "is given twice")
		default:
			all = append(all, p)
		}
	}
	return all
}

func (p Named) samePlace(q Named) bool {
	return p.In == q.In && (p.Name == q.Name || p.In == tool.InHeader && strings.EqualFold(p.Name, q.Name))
}

func (r *reader) outputs(path string, parent *doc.Object) (all []Named) {
	if v := parent.Get("outputs"); v != nil && parent.Obj("outputs") == nil {
		r.fail(join(path, "outputs"), "must be an object, not %s", doc.Describe(v))
	}
	for name, v := range parent.Obj("outputs").All() {
		all = append(all, Named{Name: name, Value: doc.Marshal(v)})
	}
	return all
}

func (r *reader) criteria(path string, parent *doc.Object, field string) (all []Criterion) {
	for i, v := range r.list(path, parent, field, false) {
		path := pathOf(join(path, field), i, v, "")
		if text, ok := v.(string); ok {
			v = doc.Of("condition", text)
			r.warn(path, "is read as {condition: %s}", text)
		}
		o := r.object(path, v, "context condition type version")
		c := Criterion{Type: typeSimple, Context: r.text(path, o, "context", false),
			Condition: strings.TrimSpace(r.text(path, o, "condition", true))}
		if o.Get("type") != nil {
			c.Type = r.language(join(path, "type"), o.Get("type"), typeSimple, typeRegex, typePath)
		}
		if c.Type == "" || c.Condition == "" {
			continue
		}
		c = r.standardCriterion(path, c, o.Get("type") != nil)
		if _, err := c.reads(); c.Type != typeSimple && c.Context == "" {
			r.fail(join(path, "context"), "is required for the type %s", c.Type)
		} else if err != nil {
			r.fail(join(path, "condition"), "%v", err)
		} else {
			all = append(all, c)
		}
	}
	return all
}

// language reads the type of a criterion or a selector. It is "" after a fault.
func (r *reader) language(path string, v any, allowed ...string) string {
	switch name := typeOf(v); {
	case name == typeXPath:
		r.fail(path, "%v", errXPath)
	case !slices.Contains(allowed, name):
		r.fail(path, "must be one of %s, not %s", strings.Join(allowed, ", "), doc.Marshal(v))
	default:
		if o, _ := v.(*doc.Object); strings.HasPrefix(o.Str("version"), "draft") {
			r.warn(path, "JSONPath is read as RFC 9535, not as %s", o.Str("version"))
		}
		return name
	}
	return ""
}

func (r *reader) actions(path string, parent *doc.Object, field string) (all []Action) {
	kind, types := "successActions", []string{actionEnd, actionGoto}
	if field == "onFailure" || field == "failureActions" {
		kind, types = "failureActions", append(types, actionRetry)
	}
	for i, v := range r.list(path, parent, field, false) {
		v, ok := r.reusable(pathOf(join(path, field), i, v, "name"), v, kind)
		if !ok {
			continue
		}
		path := pathOf(join(path, field), i, v, "name")
		o := r.object(path, v, "name type workflowId stepId parameters criteria retryAfter retryLimit")
		a := Action{Name: r.text(path, o, "name", true), Type: r.text(path, o, "type", true),
			Criteria: r.criteria(path, o, "criteria")}
		if a.Type == actionRetry {
			a.RetryAfterMS = int64(1000 * r.number(path, o, "retryAfter", 0, maxWait.Seconds()))
			a.RetryLimit = int(r.number(path, o, "retryLimit", 1, maxSteps))
		}
		switch step, other := r.text(path, o, "stepId", false), r.text(path, o, "workflowId", false); {
		case a.Type != "" && !slices.Contains(types, a.Type):
			r.fail(join(path, "type"), "must be one of %s, not %q", strings.Join(types, ", "), a.Type)
		case a.Type == actionEnd:
		case step != "" && other != "", step == "" && other == "" && a.Type == actionGoto:
			r.fail(path, "needs exactly one of stepId and workflowId")
		case other != "":
			a.Workflow, a.Params = r.workflowKey(join(path, "workflowId"), other), r.parameters(path, o)
		default:
			a.Step = step
		}
		all = append(all, a)
	}
	return all
}

// readInputs makes a workflow's schema stand alone.
func (r *reader) readInputs(path string, v any, w *Workflow) {
	components, defs := r.Root.Obj("components").Obj("inputs"), &doc.Object{}
	root, ok := doc.Clone(v).(*doc.Object)
	if !ok && v != nil {
		r.fail(path, "must be a JSON Schema of an object, not %s", doc.Describe(v))
	}
	if name, ok := strings.CutPrefix(root.Str("$ref"), "#/components/inputs/"); ok && root.Len() == 1 &&
		components.Obj(name) != nil {
		root = doc.Clone(components.Obj(name)).(*doc.Object)
	}
	if root == nil {
		root = &doc.Object{}
	}
	own := root.Obj("$defs")
	root.Delete("$defs")
	var follow func(v any)
	follow = func(v any) {
		list, _ := v.([]any)
		for _, e := range list {
			follow(e)
		}
		o, _ := v.(*doc.Object)
		for _, e := range o.All() {
			follow(e)
		}
		ref := o.Str("$ref")
		if ref == "" {
			return
		}
		target, found := doc.Pointer(doc.Of("components", doc.Of("inputs", components), "$defs", own),
			strings.TrimPrefix(ref, "#"))
		if !found || !strings.HasPrefix(ref, "#/") {
			r.fail(path, "$ref %q is not in components.inputs", ref)
			return
		}
		name := strings.ReplaceAll(strings.TrimPrefix(ref[2:], "components/inputs/"), "/", ".")
		if o.Set("$ref", "#/$defs/"+name); !defs.Has(name) {
			defs.Set(name, doc.Clone(target))
			follow(defs.Get(name))
		}
	}
	follow(root)
	if !root.Has("type") {
		root.Set("type", "object")
	} else if root.Str("type") != "object" {
		r.fail(join(path, "type"), "must be object")
	}
	if w.Inputs = doc.Marshal(root); defs.Len() > 0 {
		w.Defs = doc.Marshal(defs)
	}
}
