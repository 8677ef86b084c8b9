package arazzo

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// checker checks what one workflow's expressions read.
type checker struct {
	*reader
	w *Workflow
	// inputs are the declared ones. If open, those that are read join them.
	inputs []string
	open   bool
	// inherits holds the steps whose outputs are those of the workflow that they run.
	inherits map[*Step]bool
}

// site is where an expression stands.
type site struct {
	path string
	step *Step // nil in the workflow's outputs
	// sent means that the step's own request has been made by then.
	sent bool
}

func (at site) in(name string) site { return site{join(at.path, name), at.step, at.sent} }

func stepPath(w *Workflow, s *Step) string { return "workflows." + w.ID + ".steps." + s.ID }

func (r *reader) checkExpressions(w *Workflow) {
	root := tree(w.Inputs).(*doc.Object)
	c := &checker{reader: r, w: w, inputs: w.schema().Properties(), inherits: map[*Step]bool{}}
	more := root.Get("additionalProperties")
	c.open = len(c.inputs) == 0 && more == nil || truthy(more) || root.Has("patternProperties")
	declared := len(c.inputs)
	r.order(w)
	for _, s := range w.Steps {
		c.step(s)
	}
	c.named(site{path: "workflows." + w.ID + ".outputs"}, w.Outputs)
	for _, name := range c.inputs[declared:] {
		root.Ensure("properties").Set(name, &doc.Object{})
	}
	// A misspelt input would otherwise be dropped in silence.
	if !root.Has("additionalProperties") && root.Obj("properties").Len() == len(c.inputs) {
		root.Set("additionalProperties", false)
	}
	w.Inputs = doc.Marshal(root)
}

func (c *checker) step(s *Step) {
	before, after := site{stepPath(c.w, s), s, false}, site{stepPath(c.w, s), s, true}
	c.named(before.in("parameters"), s.Params)
	if b := s.Body; b != nil {
		c.value(before.in("requestBody.payload"), tree(b.Payload))
		for i, r := range b.Replacements {
			at := before.in("requestBody.replacements." + strconv.Itoa(i))
			c.value(at, tree(r.Value))
			for _, text := range embedded(r.Target) {
				c.expression(at, text)
			}
		}
	}
	c.criteria(after.in("successCriteria"), s.Criteria)
	c.named(after.in("outputs"), s.Outputs)
	for i, a := range slices.Concat(s.OnSuccess, s.OnFailure) {
		at := after.in("onSuccess." + a.Name)
		if i >= len(s.OnSuccess) {
			at = after.in("onFailure." + a.Name)
		}
		c.criteria(at, a.Criteria)
		c.named(at.in("parameters"), a.Params)
		if a.Step != "" {
			c.knownStep(at.path, c.w, a.Step)
		}
	}
	for _, first := range s.After {
		if key, id, _ := strings.Cut(first, "/"); c.all[key] != nil {
			c.knownStep(join(before.path, "dependsOn"), c.all[key], id)
		}
	}
}

func (r *reader) knownStep(path string, w *Workflow, id string) *Step {
	var ids []string
	for _, s := range w.Steps {
		if s.ID == id {
			return s
		}
		ids = append(ids, s.ID)
	}
	r.fail(path, "%s has no step %q%s", w.ID, id, fault.DidYouMean(id, ids))
	return nil
}

func (c *checker) named(at site, list []Named) {
	for _, n := range list {
		c.value(at.in(n.Name), tree(n.Value))
	}
}

func (c *checker) criteria(at site, list []Criterion) {
	for _, one := range list {
		all, _ := one.reads()
		for _, text := range all {
			c.expression(at, text)
		}
	}
}

func (c *checker) value(at site, v any) {
	switch v := v.(type) {
	case *doc.Object:
		if isSelector(v) {
			c.checkSelector(at.path, c.language(join(at.path, "type"), v.Get("type"), typePath, typePointer), v.Str("selector"))
		}
		for name, e := range v.All() {
			c.value(at.in(name), e)
		}
	case []any:
		for i, e := range v {
			c.value(at.in(strconv.Itoa(i)), e)
		}
	default:
		for _, text := range expressionsIn(v) {
			c.expression(at, text)
		}
	}
}

func (c *checker) expression(at site, text string) {
	e, err := parseExpression(text)
	if err == nil && e.standard != "" {
		c.warn(at.path, "%s is read as %s", text, e.standard)
	}
	switch {
	case err != nil:
		c.fail(at.path, "%v", err)
	case e.ofMessage() && at.step == nil:
		c.fail(at.path,
			"%s belongs to a step; give it a name in that step's outputs, and read $steps.<step>.outputs.<name>", text)
	case e.ofMessage() && !at.sent:
		c.fail(at.path, "%s has no value until the step has been sent", text)
	case e.root == "response" && e.part == "header":
		if name := http.CanonicalHeaderKey(e.name); !slices.Contains(c.w.Headers, name) {
			c.w.Headers = append(c.w.Headers, name)
		}
	case e.root == "inputs":
		if _, ok := firstName(e.name, c.inputs); !ok && c.open {
			c.inputs = append(c.inputs, e.name[:strings.IndexAny(e.name+".", ".[")])
		} else {
			c.declares(at, e, "the workflow", "input", c.inputs)
		}
	case e.root == "outputs" && at.step.Operation != nil:
		c.fail(at.path, "%s reads a nested workflow's outputs, and this step runs none", text)
	case e.root == "outputs":
		if w := c.all[at.step.Workflow]; w != nil {
			c.declares(at, e, w.ID, "output", names(w.Outputs))
		}
	case e.root == "steps":
		c.stepOutput(at, e)
	case e.root == "workflows":
		if w := c.all[c.workflowKey(at.path, e.owner)]; w != nil && e.part == "outputs" {
			c.declares(at, e, w.ID, "output", names(w.Outputs))
		}
	case e.ofDescription():
		c.constant(at, e)
	}
}

func names(list []Named) (all []string) {
	for _, n := range list {
		all = append(all, n.Name)
	}
	return all
}

func (c *checker) declares(at site, e expression, owner, what string, names []string) bool {
	_, ok := firstName(e.name, names)
	if !ok {
		c.fail(at.path, "%s: %s declares no %s %q%s", e.text, owner, what, e.name, fault.DidYouMean(e.name, names))
	}
	return ok
}

func (c *checker) stepOutput(at site, e expression) {
	from := c.knownStep(at.path, c.w, e.owner)
	if from != nil {
		c.inherit(at, e, from)
	}
	if from == nil || !c.declares(at, e, "the step "+from.ID, "output", names(from.Outputs)) || at.step == nil {
		return
	}
	if (from != at.step || !at.sent) && !c.w.leads(from, at.step) {
		c.fail(at.path, "%s: the step %s never runs before this one", e.text, from.ID)
	}
}

// constant keeps the part of the description that e reads.
func (c *checker) constant(at site, e expression) {
	var v any
	switch e.root {
	case "self":
		v = c.Root.Get("$self")
	case "sourceDescriptions":
		if s := c.source(e.owner); s != nil {
			v = doc.Of("name", s.Name, "url", s.URL, "type", s.Type).Get(e.name)
		}
	default:
		v = c.Root.Obj("components").Obj(e.owner).Obj(e.name).Get("value")
	}
	switch {
	case v == nil:
		c.fail(at.path, "%s names no value in this description", e.text)
	case slices.ContainsFunc(expressionsIn(v),
		func(text string) bool { inner, _ := parseExpression(text); return inner.ofDescription() }):
		c.fail(at.path, "the value of %s may not read the description in its turn", e.text)
	default:
		c.w.Constants[e.constant()] = doc.Marshal(v)
		c.value(at, v)
	}
}

// checkStarts checks the inputs that w gives to the workflows it starts.
func (r *reader) checkStarts(w *Workflow) {
	own := w.schema().Properties()
	for _, key := range w.DependsOn {
		path := "workflows." + w.ID + ".dependsOn"
		if r.dependsOn(key, w.Key(), map[string]bool{}) {
			r.fail(path, "%s depends on itself", w.ID)
		}
		r.gives(path, key, own, false)
	}
	for _, s := range w.Steps {
		if target := r.all[s.Workflow]; target != nil {
			takes := target.schema().Properties()
			s.Params = slices.DeleteFunc(s.Params,
				func(p Named) bool { return p.In == inShared && !slices.Contains(takes, p.Name) })
			for i := range s.Params {
				s.Params[i].In = ""
			}
			r.gives(join(stepPath(w, s), "parameters"), s.Workflow, names(s.Params), true)
		}
		for _, a := range slices.Concat(s.OnSuccess, s.OnFailure) {
			if path := stepPath(w, s); len(a.Params) > 0 {
				r.gives(path, a.Workflow, names(a.Params), true)
			} else {
				r.gives(path, a.Workflow, own, false)
			}
		}
	}
}

func (r *reader) dependsOn(key, on string, seen map[string]bool) bool {
	if key == on || seen[key] || r.all[key] == nil {
		return key == on
	}
	seen[key] = true
	return slices.ContainsFunc(r.all[key].DependsOn, func(next string) bool { return r.dependsOn(next, on, seen) })
}

// gives checks the names of the inputs that a workflow is started with. Written ones must all be its own.
func (r *reader) gives(path, key string, given []string, written bool) {
	target := r.all[key]
	if target == nil {
		return
	}
	s := target.schema()
	for _, name := range given {
		if written && !slices.Contains(s.Properties(), name) && s.Keyword("additionalProperties") == false {
			r.fail(join(path, name), "%s declares no input %q%s", target.ID, name, fault.DidYouMean(name, s.Properties()))
		}
	}
	for _, name := range s.Required() {
		if !slices.Contains(given, name) && s.Property(name).Keyword("default") == nil {
			r.fail(path, "%s requires the input %s, and nothing here gives it", target.ID, name)
		}
	}
}
