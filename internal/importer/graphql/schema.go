// Package graphql compiles a GraphQL schema into a tool for each query and mutation field, and a user's named
// operations into a tool each.
package graphql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/gql"
)

// schemaKey holds a schema's lines in the document that a project saves.
const schemaKey = "graphql_schema"

// Kind is what a text of GraphQL holds.
type Kind int

// The kinds of text.
const (
	notGraphQL Kind = iota
	Schema
	Operations
)

// KindOf tells a schema from operations by their first words.
func KindOf(text string) Kind {
	words := lexer.New(&ast.Source{Input: text})
	next := func(skipped ...lexer.Type) lexer.Token {
		for {
			if token, err := words.ReadToken(); err != nil {
				return lexer.Token{Kind: lexer.EOF}
			} else if !slices.Contains(skipped, token.Kind) {
				return token
			}
		}
	}
	first := next(lexer.Comment, lexer.String, lexer.BlockString)
	follows := []lexer.Type{lexer.Name, lexer.BraceL, lexer.ParenL, lexer.At}
	if first.Kind != lexer.Name || !slices.Contains(follows, next(lexer.Comment).Kind) || !strings.Contains(text, "{") {
		return notGraphQL
	}
	switch first.Value {
	case "schema", "type", "interface", "union", "enum", "input", "scalar", "directive", "extend":
		return Schema
	case "query", "mutation", "subscription", "fragment":
		return Operations
	}
	return notGraphQL
}

// Document returns a schema's text as a project saves it: a line to an item, so that a diff is readable.
func Document(sdl string) *doc.Object {
	var lines []any
	for line := range strings.Lines(sdl) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return doc.Of(schemaKey, lines)
}

// Is reports whether a document is a saved schema, or the result of an introspection.
func Is(root *doc.Object) bool { return root.Has(schemaKey) || introspected(root) != nil }

// Reduce replaces the result of an introspection, in place, with the schema that it describes.
func Reduce(root *doc.Object) {
	if schema := introspected(root); schema != nil {
		*root = *Document(writeSchema(schema))
	}
}

// load reads a saved schema. It does not hold it to the specification, which published ones break in ways that do not
// bear on a call: GitHub's deprecates a field whose interface does not.
func load(root *doc.Object) (*ast.Schema, error) {
	var text strings.Builder
	for _, line := range root.List(schemaKey) {
		text.WriteString(importer.Text(line))
		text.WriteByte('\n')
	}
	parsed, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Input: text.String()})
	if err != nil {
		return nil, fault.New(fault.Config, "not a GraphQL schema: %s", withLine(text.String(), err))
	}
	s := &ast.Schema{
		Types: map[string]*ast.Definition{}, Directives: map[string]*ast.DirectiveDefinition{},
		PossibleTypes: map[string][]*ast.Definition{}, Implements: map[string][]*ast.Definition{},
	}
	for _, d := range parsed.Directives {
		s.Directives[d.Name] = d
	}
	var types []*ast.Definition
	for _, d := range slices.Concat(parsed.Definitions, parsed.Extensions) {
		if have := s.Types[d.Name]; have == nil {
			s.Types[d.Name], types = d, append(types, d)
		} else if !have.BuiltIn {
			extend(have, d)
		}
	}
	for _, d := range types {
		if err := link(s, d); err != nil {
			return nil, fault.Hinted(fault.New(fault.Config, "%w", err),
				"if the schema is in several files, join them into one, or import the endpoint with --graphql")
		}
	}
	if len(parsed.Schema) == 0 {
		s.Query, s.Mutation = s.Types["Query"], s.Types["Mutation"]
	}
	for _, d := range slices.Concat(parsed.Schema, parsed.SchemaExtension) {
		for _, root := range d.OperationTypes {
			switch root.Operation {
			case ast.Query:
				s.Query = s.Types[root.Type]
			case ast.Mutation:
				s.Mutation = s.Types[root.Type]
			}
		}
	}
	return s, nil
}

func extend(d, more *ast.Definition) {
	d.Interfaces, d.Types = append(d.Interfaces, more.Interfaces...), append(d.Types, more.Types...)
	d.EnumValues = append(d.EnumValues, more.EnumValues...)
	for _, f := range more.Fields {
		if d.Fields.ForName(f.Name) == nil {
			d.Fields = append(d.Fields, f)
		}
	}
}

// link records which types can stand for which, and checks that every type that d names exists.
func link(s *ast.Schema, d *ast.Definition) error {
	names := slices.Concat(d.Interfaces, d.Types)
	for _, f := range d.Fields {
		names = append(names, f.Type.Name())
		for _, a := range f.Arguments {
			names = append(names, a.Type.Name())
		}
	}
	for _, name := range names {
		if s.Types[name] == nil {
			return fmt.Errorf("line %d: %s uses the type %s, which is not defined", d.Position.Line, d.Name, name)
		}
	}
	for _, name := range d.Types {
		s.AddPossibleType(d.Name, s.Types[name])
		s.AddImplements(name, d)
	}
	for _, name := range d.Interfaces {
		s.AddPossibleType(name, d)
		s.AddImplements(d.Name, s.Types[name])
	}
	if d.Kind == ast.Object {
		s.AddPossibleType(d.Name, d)
	}
	return nil
}

// withLine words the parser's error with its line.
func withLine(text string, err error) string {
	line, cause := gql.Explain(text, err)
	if line == 0 {
		return cause
	}
	return fmt.Sprintf("line %d: %s", line, cause)
}

func deprecated(directives ast.DirectiveList) bool { return directives.ForName("deprecated") != nil }

func required(t *ast.Type, fallback *ast.Value) bool { return t.NonNull && fallback == nil }

func needsArguments(f *ast.FieldDefinition) bool {
	return slices.ContainsFunc(f.Arguments, func(a *ast.ArgumentDefinition) bool {
		return required(a.Type, a.DefaultValue)
	})
}
