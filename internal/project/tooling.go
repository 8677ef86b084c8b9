package project

import (
	"cmp"
	"context"
	"fmt"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// The modes. Each picks one of an integration's endpoints.
const (
	Production = "production"
	Sandbox    = "sandbox"
)

// Tooling is tooling.json.
type Tooling struct {
	Mode     string
	Defaults *doc.Object // execution policy fields, not yet checked
	Tools    *doc.Object // by id; ParsePin reads each
	// Integrations records, by key, the version of each and where it came from.
	Integrations *doc.Object
	Network      Network
	Events       any // not yet checked; ParseEvents reads it
}

// Pin is the entry that enables a tool. An empty field accepts any value.
type Pin struct {
	Integration, Method, Path, Digest string
	// Inputs is the list that Swytchcode keeps there.
	Inputs []any
	// Lost are the fields that rules read and that an import has taken away. With any, the tool does not run.
	Lost []RuleField
}

// RuleField is a field of a tool that a rule reads.
type RuleField struct {
	PolicyID string `json:"policy_id"`
	Tool     string `json:"tool"`
	Field    string `json:"field"`
}

// Tooling reads all of tooling.json. A call goes through the catalog's index instead.
func (p *Project) Tooling() (*Tooling, error) {
	o, err := p.readTooling()
	if err != nil {
		return nil, err
	}
	return p.tooling(o)
}

func (p *Project) readTooling() (*doc.Object, error) {
	data, err := doc.ReadFile(p.Path(ToolingFile), MaxFileSize)
	if err != nil {
		return nil, unreadable(err)
	}
	return parseObject(p.Path(ToolingFile), data)
}

func (p *Project) tooling(o *doc.Object) (*Tooling, error) {
	t := &Tooling{Mode: Production, Events: o.Get("events")}
	err := decodeKeys(o, "", field{"mode", &t.Mode}, field{"defaults", &t.Defaults},
		field{"tools", &t.Tools}, field{"integrations", &t.Integrations})
	if err == nil {
		var permissions *doc.Object
		err = cmp.Or(checkMode(t.Mode), decodeKeys(o, "", field{"permissions", &permissions}),
			decodeKeys(o.Obj("permissions"), "permissions.", field{"network", &t.Network}))
	}
	if err != nil {
		return nil, fault.New(fault.Config, "%s: %w", p.Path(ToolingFile), err)
	}
	return t, nil
}

func checkMode(mode string) error {
	if mode == Production || mode == Sandbox {
		return nil
	}
	return fmt.Errorf(`mode must be "production" or "sandbox", not %q%s`, mode,
		fault.DidYouMean(mode, []string{Production, Sandbox}))
}

// ParsePin reads the value of one tool in tooling.json.
func (p *Project) ParsePin(id string, v any) (Pin, error) {
	var pin Pin
	err := fmt.Errorf("tools.%s must be an object, not %s", id, doc.Describe(v))
	if o, ok := v.(*doc.Object); ok {
		err = decodeKeys(o, "tools."+id+".", field{"integration", &pin.Integration}, field{"method", &pin.Method},
			field{"path", &pin.Path}, field{"digest", &pin.Digest}, field{"lost", &pin.Lost})
		pin.Inputs = o.List("inputs")
	}
	if err != nil {
		return Pin{}, fault.Hinted(fault.New(fault.Config, "%s: %w", p.Path(ToolingFile), err),
			"run `errand add %s` to enable it, or `errand remove %[1]s` to disable it", id)
	}
	return pin, nil
}

// Tooling returns tooling.json, checked, to be changed in place. A new project's
// is filled in.
func (e *Edit) Tooling() (*doc.Object, error) {
	o, err := e.Object(ToolingFile)
	if err != nil {
		return nil, err
	}
	if o.Len() == 0 {
		*o = *doc.Of("version", "1", "mode", Production, "integrations", &doc.Object{}, "tools", &doc.Object{})
	}
	_, err = e.p.tooling(o)
	return o, err
}

// Init creates whichever of the project's files are missing, sets the mode if
// one is given, and returns the mode in force.
func (p *Project) Init(ctx context.Context, mode string) (string, error) {
	if err := checkMode(mode); mode != "" && err != nil {
		return "", fault.New(fault.Validation, "%w", err)
	}
	err := p.Edit(ctx, func(e *Edit) error {
		if _, err := e.Object(ManifestFile); err != nil {
			return err
		}
		o, err := e.Tooling()
		if o != nil && mode != "" { // this may mend what was wrong
			o.Set("mode", mode)
		} else if err != nil {
			return err
		}
		t, err := p.tooling(o)
		if err == nil {
			mode = t.Mode
		}
		return err
	})
	return mode, err
}

type field struct {
	key  string
	into any
}

// decodeKeys decodes some of an object's keys. The rest may be another program's.
func decodeKeys(o *doc.Object, prefix string, fields ...field) error {
	for _, f := range fields {
		if err := doc.Decode(o.Get(f.key), f.into, prefix+f.key); err != nil {
			return err
		}
	}
	return nil
}
