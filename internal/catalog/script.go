package catalog

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

const (
	// ScriptMethod stands where another tool has its HTTP method.
	ScriptMethod = "SCRIPT"
	// GivenScript is the tool of a script that comes with its call. It needs no enabling: the tools that it calls do.
	GivenScript = "script"
	// scriptFolder holds the saved scripts, and starts their ids.
	scriptFolder  = "scripts"
	scriptLibrary = "js"
)

// IsScript reports whether an id is that of a script, saved or not.
func IsScript(id string) bool { return id == GivenScript || strings.HasPrefix(id, scriptFolder+".") }

// savedScripts returns the name of each saved script's file, by its id.
func (c *Catalog) savedScripts() map[string]string {
	files := map[string]string{}
	all, _ := os.ReadDir(c.project.Path(scriptFolder)) // most projects have none
	for _, f := range all {
		base, isScript := strings.CutSuffix(f.Name(), ".js")
		id := scriptFolder + "." + snake(base)
		if isScript && snake(base) != "" && !strings.HasPrefix(base, ".") && files[id] == "" {
			files[id] = f.Name()
		}
	}
	return files
}

// scriptFiles returns a version that changes when any saved script does.
func (c *Catalog) scriptFiles() (version string) {
	all, _ := os.ReadDir(c.project.Path(scriptFolder))
	for _, f := range all {
		if info, err := os.Stat(c.project.Path(path.Join(scriptFolder, f.Name()))); err == nil {
			version += fmt.Sprint(" ", f.Name(), info.Size(), info.ModTime().UnixNano())
		}
	}
	return version
}

func (c *Catalog) readScript(id, file string) (*Entry, error) {
	name := c.project.Path(path.Join(scriptFolder, file))
	code, err := tool.ReadScript(name)
	if err != nil {
		return nil, fault.New(fault.Config, "%s", err)
	}
	e := scriptEntry(id, code)
	e.Tool.Path = path.Join(scriptFolder, file)
	describeScript(e.Tool, code)
	return e, nil
}

// scriptEntry presents a script as a tool whose body is its input.
func scriptEntry(id, code string) *Entry {
	i := &project.Integration{Key: scriptFolder + "." + scriptLibrary, Provider: scriptFolder, Library: scriptLibrary,
		Version: "1"}
	anyInput := []byte(`{"type":"object","additionalProperties":true}`)
	return &Entry{Script: code, Integration: i, Tool: &tool.Tool{
		ID: id, Integration: i.Ref(), Method: ScriptMethod, Digest: sumOf([]byte(code)), Public: true,
		Bodies: []tool.Body{{ContentType: "application/json", Schema: anyInput}},
	}}
}

var (
	leadingComment = regexp.MustCompile(`^(?:#!.*)?\s*((?://.*\n[ \t]*)+|(?s:/\*.*?\*/))`)
	commentMarks   = regexp.MustCompile(`(?m)^[ \t]*(?://+|/\*+|\*+/?)?[ \t]*|[ \t]*\*+/$`)
	// inputTag is JSDoc's: @param {number} input.amount In cents. Square brackets make the input optional.
	inputTag = regexp.MustCompile(`^@param\s+\{(.*?)\}\s+(\[)?input\.(\w+)(?:(?:=[^\]]*)?\])?[\s-]*(.*)`)
)

// describeScript takes a summary and the inputs from the comment that a script starts with.
func describeScript(t *tool.Tool, code string) {
	comment := leadingComment.FindStringSubmatch(code)
	if comment == nil {
		return
	}
	var text []string
	var required []any
	inputs := &doc.Object{}
	for line := range strings.Lines(commentMarks.ReplaceAllString(comment[1], "")) {
		tag := inputTag.FindStringSubmatch(strings.TrimSpace(line))
		if tag == nil {
			text = append(text, line)
			continue
		}
		schema := schemaOfType(strings.ToLower(strings.TrimSpace(tag[1])))
		if inputs.Set(tag[3], schema); tag[4] != "" {
			schema.Set("description", tag[4])
		}
		if tag[2] == "" {
			required = append(required, tag[3])
		}
	}
	summary, rest, _ := strings.Cut(strings.TrimSpace(strings.Join(text, "")), "\n")
	t.Summary, t.Description = summary, strings.TrimSpace(rest)
	if inputs.Len() == 0 {
		return
	}
	schema := doc.Of("type", "object", "properties", inputs, "additionalProperties", false)
	if t.BodyRequired = required != nil; t.BodyRequired {
		schema.Set("required", required)
	}
	t.Bodies[0].Schema = doc.Marshal(schema)
}

// schemaOfType takes any value for a type that JSON Schema does not have.
func schemaOfType(name string) *doc.Object {
	if item, isList := strings.CutSuffix(name, "[]"); isList {
		return doc.Of("type", "array", "items", schemaOfType(item))
	}
	switch name {
	case "string", "number", "integer", "boolean", "object", "array":
		return doc.Of("type", name)
	}
	return &doc.Object{}
}

// savedScript returns nil if the project has no such script.
func (c *Catalog) savedScript(id string, pin *project.Pin) (*found, error) {
	file := c.savedScripts()[id]
	if file == "" && pin != nil && pin.Method == ScriptMethod {
		e := fault.New(fault.NotFound, "%s is enabled, but there is no such script in %s", id,
			c.project.Path(scriptFolder))
		return nil, fault.Hinted(e, "run `errand remove %s`", id)
	} else if file == "" {
		return nil, nil
	}
	e, err := c.readScript(id, file)
	if err != nil {
		return nil, err
	}
	e.Mode, e.Defaults = c.tooling.mode, c.tooling.defaults
	e.Enabled = pin != nil && allows(*pin, e.Integration.Key, ScriptMethod, e.Tool.Path) &&
		unchanged(*pin, e.Tool.Digest)
	return &found{entry: e, pin: pin}, nil
}

// listScripts adds the saved scripts to a listing, and those that cannot be read as a broken integration.
func (c *Catalog) listScripts(l *Listing) {
	var unread error
	for id, file := range c.savedScripts() {
		e, err := c.readScript(id, file)
		if err != nil {
			unread = cmp.Or(unread, err)
			continue
		}
		l.Tools = append(l.Tools, briefOf(e.Tool))
	}
	if unread != nil {
		l.Integrations = append(l.Integrations, Listed{Key: scriptFolder + "." + scriptLibrary, Err: unread})
	}
}

// Script returns the entry for a script's text: one that came with its call, or that a stored run began with.
// A saved script may have changed since, but must not have been disabled.
func (c *Catalog) Script(ctx context.Context, id, code string) (*Entry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	e := scriptEntry(id, code)
	e.Mode, e.Defaults, e.Enabled = c.tooling.mode, c.tooling.defaults, true
	if id == GivenScript {
		return e, nil
	}
	return e, cmp.Or(c.checkWithin(ctx, e.Tool), c.checkStillEnabled(ctx, id))
}
