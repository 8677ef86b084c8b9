package describe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/keys"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/screen"
)

// toolInfo is what a tool and a workflow both have.
type toolInfo struct {
	method
	Effect      tool.Effect `json:"effect"`
	Description string      `json:"description"`
	Deprecated  bool        `json:"deprecated,omitempty"`
	Preset      string      `json:"preset,omitempty"`
	Inputs      []any       `json:"inputs"`
	InputSchema *doc.Object `json:"input_schema"`
	Example     *doc.Object `json:"example"`
	Pinned      *doc.Object `json:"pinned,omitempty"`
	Returns     string      `json:"returns,omitempty"`
	DefaultJQ   string      `json:"default_jq,omitempty"`
	// Steps and Outputs are a workflow's.
	Steps   []arazzo.Planned `json:"steps,omitzero"`
	Outputs []string         `json:"outputs,omitzero"`
}

type info struct {
	entry   *catalog.Entry
	returns string
}

// Info describes one tool or workflow.
func Info(ctx context.Context, c *catalog.Catalog, id string) (Description, error) {
	e, err := c.Info(ctx, id)
	if err != nil {
		return nil, err
	}
	returns, err := c.Returns(ctx, e)
	if e.Workflow != nil {
		return workflowInfo{info{e, returns}}, err
	} else if e.Script != "" {
		return scriptInfo{info{e, returns}}, err
	}
	return info{e, returns}, err
}

// MarshalJSON writes a list of one, as Swytchcode's SDKs expect.
func (d info) MarshalJSON() ([]byte, error) {
	e, t := d.entry, d.entry.Tool
	one := toolInfo{
		method: method{ID: t.ID, Integration: t.Integration, Method: t.Method, Endpoint: t.Path, Summary: t.Summary,
			Enabled: e.Enabled},
		Effect: e.Effect(), Description: t.Description, Deprecated: t.Deprecated, Preset: e.Preset,
		Inputs: request.Inputs(t), InputSchema: request.InputSchema(t), Example: sample.Args(request.Unpinned(t)),
		Pinned: request.Pinned(t), Returns: d.returns, DefaultJQ: t.Filter,
	}
	if e.Workflow != nil {
		one.Steps, one.Outputs = arazzo.Plan(e.Workflow, nil), outputsOf(e.Workflow)
	}
	return doc.Encode([]toolInfo{one})
}

func (d info) Print(s screen.Screen) error {
	e, t := d.entry, d.entry.Tool
	fmt.Fprintf(s.Out, "%s\n%s %s\n", screen.Line(t.ID), screen.Line(t.Method), screen.Line(t.Path))
	for _, text := range slices.Compact([]string{strings.TrimSpace(t.Summary), strings.TrimSpace(t.Description)}) {
		if text != "" {
			fmt.Fprintf(s.Out, "\n%s\n", screen.Printable(screen.Clip(text, 1500)))
		}
	}
	fmt.Fprintln(s.Out)
	facts := s.Table()
	if t.Deprecated {
		facts.Row("Deprecated:", "yes")
	}
	facts.Row("Enabled:", d.enabled())
	facts.Row("Effect:", string(e.Effect()))
	endpoint, err := e.Endpoint()
	if err != nil {
		endpoint = WithHint(err)
	}
	facts.Row("Endpoint:", endpoint)
	for _, c := range Credentials(e.Integration.Provider, e.Placement()) {
		facts.Row("Credential:", c)
	}
	if e.Preset != "" {
		facts.Row("Preset:", e.Preset)
	}
	if len(t.Bodies) > 0 {
		facts.Row("Body:", t.Bodies[0].ContentType)
	}
	for field, value := range request.Pinned(t).All() {
		facts.Row("Pinned:", field+" = "+string(doc.Marshal(value)))
	}
	if t.Filter != "" {
		facts.Row("Default jq:", t.Filter)
	}
	if err := facts.Flush(); err != nil {
		return err
	}
	if err := printInputs(s, request.Inputs(t)); err != nil {
		return err
	}
	for _, p := range t.Params {
		if p.In == tool.InSelection { // the table has no room for what a caller must choose from
			fmt.Fprintf(s.Out, "\n%s:\n  %s\n  Default: %s\n", p.Name, screen.Line(p.Description),
				screen.Line(strings.Trim(string(p.Default), `"`)))
		}
	}
	if d.returns != "" {
		fmt.Fprintf(s.Out, "\nReturns:\n  %s\n", screen.Line(d.returns))
	}
	return printExample(s, t.ID, sample.Args(request.Unpinned(t)))
}

func (d info) enabled() string {
	if d.entry.Enabled {
		return "yes"
	}
	return "no; run `errand add " + d.entry.Tool.ID + "`"
}

func printExample(s screen.Screen, id string, args *doc.Object) error {
	example := "errand exec " + id
	if args.Len() > 0 {
		example += " --args " + screen.ShellQuote(string(doc.Marshal(args)))
	}
	_, err := fmt.Fprintf(s.Out, "\nExample:\n  %s\n", screen.Printable(example))
	return err
}

// printInputs shows the parameters, and the first level of the body.
func printInputs(s screen.Screen, inputs []any) error {
	if len(inputs) == 0 {
		return nil
	}
	fmt.Fprintln(s.Out)
	t := s.Table("INPUT", "IN", "TYPE", "REQUIRED", "DESCRIPTION")
	for _, input := range inputs {
		one, _ := input.(*doc.Object)
		for name := range one.All() {
			in := one.Obj(name)
			fields := in.Obj("schema").Obj("properties")
			if fields.Len() == 0 {
				t.Row(name, in.Str("LOCATION"), strings.ToLower(in.Str("TYPE")), screen.YesNo(in.Bool("REQUIRED")),
					screen.Brief(in.Str("DESC")))
			}
			for field := range fields.All() {
				schema, required := fields.Obj(field), slices.Contains(in.Obj("schema").List("required"), any(field))
				t.Row(field, in.Str("LOCATION"), fieldType(schema), screen.YesNo(required),
					screen.Brief(schema.Str("description")))
			}
		}
	}
	return t.Flush()
}

func fieldType(s *doc.Object) string {
	switch {
	case s.Str("format") == "binary":
		return "file"
	case s.Has("enum"):
		return screen.Clip(strings.Trim(string(doc.Marshal(s.Get("enum"))), "[]"), 30)
	case s.Str("type") == "":
		return "any"
	}
	return s.Str("type")
}

// Credential is a variable that an integration reads a secret from.
type Credential struct {
	Env  string `json:"env"`
	Type string `json:"type"`
}

// Credentials returns those of an integration.
func Credentials(provider string, placed *tool.Auth) []Credential {
	list := []Credential{}
	if placed == nil {
		return list
	}
	add := func(variables []string, kind string) {
		for _, variable := range variables {
			list = append(list, Credential{variable, kind})
		}
	}
	for _, one := range append([]tool.Auth{*placed}, placed.Also...) {
		if one.Keyed() && len(one.Env) == 0 {
			add(auth.PartVariables(provider, &one), one.Type)
		} else if one.Type != tool.AuthNone {
			add(auth.Variables(provider, &one)[:1], one.Type)
		}
	}
	if placed.TLS != nil {
		add(auth.PartVariables(provider, &tool.Auth{Type: keys.TLS, TLS: placed.TLS}), keys.TLS)
	}
	return list
}

func (c Credential) String() string {
	if c.Type == tool.AuthBasic {
		return c.Env + ", as user:password"
	}
	return fmt.Sprintf("%s (%s)", c.Env, c.Type)
}
