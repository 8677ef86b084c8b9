// Package overlay applies an OpenAPI Overlay, version 1.0 or 1.1, to a description.
package overlay

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/theory/jsonpath"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/pasted"
)

// MaxSize is the size of the largest overlay that is read.
const MaxSize = 16 << 20

// Overlay is a list of changes to a description.
type Overlay struct {
	name    string
	actions []action
	// strict refuses to merge values of different kinds, as 1.1 does. Under 1.0 the new one wins.
	strict bool
}

// action removes its targets, or merges into them either update or what copy selects.
type action struct {
	written      string // the target, for messages
	target, copy *jsonpath.Path
	update       any
	remove       bool
}

// Is reports whether a document is an overlay.
func Is(root *doc.Object) bool { return root.Has("overlay") && root.Has("actions") }

// Parse reads an overlay, as JSON or YAML. name is for messages.
func Parse(name string, data []byte) (*Overlay, error) {
	tree, err := doc.Parse(name, data)
	if err != nil {
		return nil, fault.New(fault.Config, "%w", err)
	}
	root, _ := tree.(*doc.Object)
	version := importer.Text(root.Get("overlay"))
	o := &Overlay{name: name, strict: strings.HasPrefix(version+".", "1.1.")}
	switch {
	case version == "":
		return nil, fault.New(fault.Config, `%s is not an overlay: it lacks a version, as in "overlay: 1.1.0"`, name)
	case !o.strict && !strings.HasPrefix(version+".", "1.0."):
		return nil, fault.New(fault.Config, "%s is an overlay of version %s; 1.0 and 1.1 are read", name, version)
	case len(root.List("actions")) == 0:
		return nil, fault.New(fault.Config, "%s: actions must list at least one action", name)
	}
	for n, v := range root.List("actions") {
		a, err := parseAction(v)
		if err != nil {
			return nil, fault.New(fault.Config, "%s: action %d: %w", name, n+1, err)
		}
		o.actions = append(o.actions, a)
	}
	return o, nil
}

func parseAction(v any) (a action, err error) {
	o, _ := v.(*doc.Object)
	a = action{written: o.Str("target"), update: o.Get("update"), remove: o.Bool("remove")}
	if a.target, err = parsePath(o, "target"); err != nil {
		return a, err
	}
	_, isBool := o.Get("remove").(bool)
	switch {
	case o.Has("remove") && !isBool:
		return a, errors.New("remove must be true or false")
	case a.remove:
	case o.Has("copy") && o.Has("update"):
		return a, errors.New("it has both update and copy; make them two actions")
	case o.Has("copy"):
		a.copy, err = parsePath(o, "copy")
	case !o.Has("update"):
		return a, errors.New(`it needs update, copy or "remove: true"`)
	}
	return a, err
}

func parsePath(action *doc.Object, key string) (*jsonpath.Path, error) {
	text := action.Str(key)
	if text == "" {
		return nil, fmt.Errorf("%s must be a JSONPath, such as $.paths['/pets'].get", key)
	}
	path, err := jsonpath.Parse(text)
	if why := pasted.Cause(text); err != nil && why != "" {
		return nil, fmt.Errorf("%s %s is not a JSONPath%s", key, text, why)
	} else if err != nil {
		return nil, fmt.Errorf("%s %s is not a JSONPath (RFC 9535): %s; a name with - or / in it is written ['x-name']",
			key, text, strings.TrimPrefix(err.Error(), "jsonpath: "))
	}
	return path, nil
}

// Apply makes the changes in order, in place. It warns of each target that matches nothing: the specification
// lets that pass, and a rename in the description would then undo a removal unseen. After an error root is spoilt.
func (o *Overlay) Apply(ctx context.Context, root *doc.Object) (warnings []string, err error) {
	t := &tree{root: root, plain: doc.Native(root), strict: o.strict}
	for n, a := range o.actions {
		if err := ctx.Err(); err != nil {
			return nil, fault.From(err, fault.Cancelled)
		}
		matched, err := t.apply(a)
		if err != nil {
			return nil, fault.New(fault.Config, "%s: action %d (%s): %w", o.name, n+1, a.written, err)
		}
		if !matched {
			warnings = append(warnings, fmt.Sprintf("%s: action %d did nothing, since nothing matches %s",
				o.name, n+1, a.written))
		}
	}
	return warnings, nil
}
