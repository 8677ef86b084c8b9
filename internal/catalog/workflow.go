package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/text/doc"
)

// WorkflowMethod stands where another tool has its HTTP method.
const WorkflowMethod = "WORKFLOW"

const (
	workflowFolder = "workflows"
	// workflowLibrary ends the integration of a workflow, which the manifest does not list.
	workflowLibrary = "arazzo"
)

// arazzoFiles is the project's Arazzo files, compiled on first use and again after any edit.
type arazzoFiles struct {
	files    map[string]*digest // by the name that starts their tools' ids
	manifest *project.Manifest
	version  string
	compiled map[string]*arazzoFileTools
}

// arazzoFileTools is what one Arazzo file compiles to.
type arazzoFileTools struct {
	err     error
	entries []*Entry // with no settings
	// found holds them with the settings of one tooling.json.
	found   map[string]*found
	tooling *tooling
}

// workflowFiles lists the Arazzo files, and returns a version that changes when any does.
func (c *Catalog) workflowFiles() (version string) {
	was := c.arazzo.files
	c.arazzo.files = map[string]*digest{}
	all, _ := os.ReadDir(c.project.Path(workflowFolder)) // most projects have none
	for _, f := range all {
		base, extension, _ := strings.Cut(f.Name(), ".arazzo.")
		name, file := snake(base), c.project.Path(path.Join(workflowFolder, f.Name()))
		if name == "" || c.arazzo.files[name] != nil || !slices.Contains([]string{"yaml", "yml", "json"}, extension) {
			continue
		}
		d := was[name]
		if d == nil || d.path != file {
			d = &digest{path: file}
		}
		sum, _ := d.current() // reading it reports the fault
		c.arazzo.files[name], version = d, version+" "+name+sum
	}
	return version
}

// refreshArazzo forgets what was compiled from other files, or against other descriptions.
func (c *Catalog) refreshArazzo() {
	version := c.workflowFiles()
	if version == "" {
		return
	}
	for _, key := range c.manifest.Keys() {
		if i, err := c.manifest.Integration(key); err == nil {
			if b, err := c.bundleOf(i); err == nil {
				version += " " + b.index.version
			}
		}
	}
	if version != c.arazzo.version || c.manifest != c.arazzo.manifest {
		c.arazzo.version, c.arazzo.manifest, c.arazzo.compiled = version, c.manifest, map[string]*arazzoFileTools{}
	}
}

func (c *Catalog) compiledFile(ctx context.Context, name string) *arazzoFileTools {
	if b := c.arazzo.compiled[name]; b != nil {
		return b
	}
	b, l := &arazzoFileTools{}, &library{ctx: ctx, c: c}
	d, err := l.stored(name)
	if b.err = err; err == nil {
		b.entries, _, b.err = compileWorkflows(c.arazzo.files[name].path, d, l)
	}
	if ctx.Err() == nil {
		c.arazzo.compiled[name] = b
	}
	return b
}

// compileWorkflows makes a tool of each workflow in a document. file is for messages.
func compileWorkflows(file string, d *arazzo.Document, l *library) (entries []*Entry, warnings []string, err error) {
	compiled := arazzo.Compile(d, l)
	problems := compiled.Problems
	ids := map[string]string{}
	for _, w := range compiled.Workflows {
		id := workflowID(w)
		if other, taken := ids[id]; taken {
			problems = append(problems, fault.Problem{Path: "workflows." + w.ID,
				Message: fmt.Sprintf("its tool would be %s, as that of %s is", id, other)})
		} else if l.has(d.Name, id) {
			problems = append(problems, fault.Problem{Path: "workflows." + w.ID,
				Message: id + " is an operation's id; rename the workflow, or give another --name"})
		}
		ids[id] = w.ID
	}
	if len(problems) > 0 {
		return nil, nil, arazzoProblems(file, problems)
	}
	for _, w := range compiled.Workflows {
		entries = append(entries, workflowEntry(compiled.Program(w)))
	}
	return entries, compiled.Warnings, nil
}

func arazzoProblems(file string, problems []fault.Problem) error {
	const inWords = 10
	var said []string
	for _, p := range problems[:min(len(problems), inWords)] {
		said = append(said, p.Path+": "+p.Message)
	}
	if len(problems) > inWords {
		said = append(said, fmt.Sprintf("and %d more, which --json lists", len(problems)-inWords))
	}
	e := fault.New(fault.Config, "%s: %s", file, said[0])
	if len(said) > 1 {
		e = fault.New(fault.Config, "%s has %d faults:\n  %s", file, len(problems), strings.Join(said, "\n  "))
	}
	e.Problems = problems
	return fault.Hinted(e, "mend the file; none of its workflows can run until then")
}

func workflowID(w *arazzo.Workflow) string {
	return w.Document + "." + cmp.Or(importer.Snake(w.ID), "workflow_"+sumOf([]byte(w.ID))[:8])
}

// workflowEntry presents a workflow as a tool whose body is its inputs. Its path
// names the calls that it can make, so that its pin lets it make no others.
func workflowEntry(p *arazzo.Program) *Entry {
	w, operations := p.Workflows[p.Entry], p.Operations()
	ids := stepTools(p)
	i := &project.Integration{Key: w.Document + "." + workflowLibrary, Provider: w.Document, Library: workflowLibrary,
		Version: "1"}
	return &Entry{Workflow: p, Integration: i, Tool: &tool.Tool{
		ID: workflowID(w), Integration: i.Ref(), OperationID: w.ID, Method: WorkflowMethod,
		Summary: strings.TrimSpace(w.Summary), Description: strings.TrimSpace(w.Description),
		Path:   strings.Join(ids, ",") + "#" + sumOf([]byte(strings.Join(operations, "\n")))[:12],
		Bodies: []tool.Body{{ContentType: "application/json", Schema: w.Inputs}}, Defs: w.Defs,
		BodyRequired: len(requiredOf(w)) > 0, Public: true,
	}}
}

// StepTools returns the ids of the tools that a workflow's steps call.
func (e *Entry) StepTools() []string {
	if e.Workflow == nil {
		return nil
	}
	return stepTools(e.Workflow)
}

func stepTools(p *arazzo.Program) (ids []string) {
	for _, op := range p.Operations() {
		ids = append(ids, strings.Fields(op)[0])
	}
	return ids
}

func requiredOf(w *arazzo.Workflow) []any {
	schema, _ := doc.ParseObject("", w.Inputs) // the compiler wrote it
	return schema.List("required")
}

// workflow returns nil if the project has no such workflow.
func (c *Catalog) workflow(ctx context.Context, id string, pin *project.Pin) (*found, error) {
	name, _, _ := strings.Cut(id, ".")
	if c.refreshArazzo(); c.arazzo.files[name] == nil {
		return nil, nil
	}
	b := c.compiledFile(ctx, name)
	if b.tooling != c.tooling {
		b.tooling, b.found = c.tooling, map[string]*found{}
	}
	if i := slices.IndexFunc(b.entries, func(e *Entry) bool { return e.Tool.ID == id }); i >= 0 && b.found[id] == nil {
		e := *b.entries[i]
		e.Mode, e.Defaults = c.tooling.mode, c.tooling.defaults
		e.Enabled = pin != nil && enables(*pin, e.Integration.Key, WorkflowMethod, e.Tool.Path, "")
		e.stepsOnlyRead = c.stepsOnlyRead(ctx, e.Workflow)
		b.found[id] = &found{entry: &e, pin: pin}
	}
	return b.found[id], b.err
}

// pinnedWorkflow is workflow for an id that tooling.json says is one.
func (c *Catalog) pinnedWorkflow(ctx context.Context, id string, pin *project.Pin) (*found, error) {
	f, err := c.workflow(ctx, id, pin)
	if f == nil && err == nil {
		err = fault.Hinted(fault.New(fault.NotFound, "%s is enabled, but there is no such workflow in %s", id,
			c.project.Path(workflowFolder)),
			"run `errand remove %s`, and see `errand list workflows`", id)
	}
	return f, err
}

// listWorkflows adds the workflows to a listing, and each faulty file as a broken integration.
func (c *Catalog) listWorkflows(ctx context.Context, l *Listing) {
	c.refreshArazzo()
	for _, name := range slices.Sorted(maps.Keys(c.arazzo.files)) {
		b := c.compiledFile(ctx, name)
		if b.err != nil {
			l.Integrations = append(l.Integrations, Listed{Key: name + "." + workflowLibrary, Err: b.err})
		}
		for _, e := range b.entries {
			l.Tools = append(l.Tools, briefOf(e.Tool))
		}
	}
}

// Resumed returns the entry of a stored run's own definition. The workflow may
// have changed since, but must not have been disabled.
func (c *Catalog) Resumed(ctx context.Context, p *arazzo.Program) (*Entry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	e := workflowEntry(p)
	if err := c.checkWithin(ctx, e.Tool); err != nil {
		return nil, err
	}
	e.Mode, e.Defaults, e.Enabled = c.tooling.mode, c.tooling.defaults, true
	return e, c.checkStillEnabled(ctx, e.Tool.ID)
}

func (c *Catalog) checkStillEnabled(ctx context.Context, id string) error {
	pin, err := c.pin(ctx, c.tooling, id)
	if pin == nil && err == nil {
		err = fault.Hinted(fault.New(fault.NotFound, "%s is no longer enabled", id), "run `errand add %s`", id)
	} else if err == nil && len(pin.Lost) > 0 {
		err = Unguarded{id, pin.Lost}.Err()
	}
	return err
}
