// Package gql reads and writes the text of GraphQL operations. What it writes is on one line and has no comment, so
// equal operations are equal text.
package gql

import (
	"errors"
	"fmt"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/errand/errand/internal/text/pasted"
)

// maxSelection is the size of the longest selection that is read.
const maxSelection = 64 << 10

// ParseSelection reads one selection set, with or without its braces.
func ParseSelection(text string) (ast.SelectionSet, error) {
	if len(text) > maxSelection {
		return nil, fmt.Errorf("it is longer than the limit of %d KiB", maxSelection>>10)
	}
	if firstToken(text).Kind != lexer.BraceL {
		text = "{" + text + "\n}"
	}
	document, err := parser.ParseQuery(&ast.Source{Input: text})
	if err != nil {
		_, cause := Explain(text, err)
		return nil, errors.New(cause)
	}
	if len(document.Operations) != 1 || len(document.Fragments) > 0 {
		return nil, errors.New("it goes on after its closing brace")
	}
	return document.Operations[0].SelectionSet, nil
}

// firstToken passes over comments. Its kind is Invalid if the text starts with what is no token.
func firstToken(text string) lexer.Token {
	for tokens := lexer.New(&ast.Source{Input: text}); ; {
		if token, _ := tokens.ReadToken(); token.Kind != lexer.Comment {
			return token
		}
	}
}

// Explain returns the line, or 0, and the cause of an error that came of parsing or validating a text.
func Explain(text string, err error) (line int, cause string) {
	e, ok := errors.AsType[*gqlerror.Error](err)
	if !ok || len(e.Locations) == 0 {
		return 0, err.Error()
	}
	line, cause = e.Locations[0].Line, fmt.Sprintf("%.300s", e.Message)
	if !strings.Contains(cause, "<Invalid>") {
		return line, cause
	}
	// The parser drops the lexer's error, which says what is invalid.
	tokens := lexer.New(&ast.Source{Input: text})
	for {
		token, err := tokens.ReadToken()
		if e, ok := errors.AsType[*gqlerror.Error](err); ok {
			if why := pasted.CauseAt(text, line); why != "" {
				return line, "it is not GraphQL" + why
			}
			return line, fmt.Sprintf("%.300s", e.Message)
		} else if err != nil || token.Kind == lexer.EOF {
			return line, cause
		}
	}
}

// Walk calls visit for everything in a selection set, at any depth. It does not follow a fragment's name.
func Walk(set ast.SelectionSet, visit func(ast.Selection)) {
	for _, s := range set {
		visit(s)
		switch s := s.(type) {
		case *ast.Field:
			Walk(s.SelectionSet, visit)
		case *ast.InlineFragment:
			Walk(s.SelectionSet, visit)
		}
	}
}

// Selection writes a selection set without its braces.
func Selection(set ast.SelectionSet) string {
	var w writer
	w.selections(set)
	return w.String()
}

// Operation writes an operation and the fragments that it uses.
func Operation(op *ast.OperationDefinition, fragments []*ast.FragmentDefinition) string {
	var w writer
	w.add(string(op.Operation), " ", op.Name)
	w.list(len(op.VariableDefinitions), func(n int) {
		v := op.VariableDefinitions[n]
		w.add("$", v.Variable, ": ", v.Type.String())
		if v.DefaultValue != nil {
			w.add(" = ", v.DefaultValue.String())
		}
		w.directives(v.Directives)
	})
	w.rest(op.Directives, op.SelectionSet)
	for _, f := range fragments {
		w.add(" fragment ", f.Name, " on ", f.TypeCondition)
		w.rest(f.Directives, f.SelectionSet)
	}
	return w.String()
}

type writer struct{ strings.Builder }

func (w *writer) add(texts ...string) {
	for _, text := range texts {
		w.WriteString(text)
	}
}

func (w *writer) selections(set ast.SelectionSet) {
	for n, s := range set {
		if n > 0 {
			w.add(" ")
		}
		switch s := s.(type) {
		case *ast.Field:
			if s.Alias != "" && s.Alias != s.Name {
				w.add(s.Alias, ": ")
			}
			w.add(s.Name)
			w.arguments(s.Arguments)
			w.rest(s.Directives, s.SelectionSet)
		case *ast.InlineFragment:
			w.add("...")
			if s.TypeCondition != "" {
				w.add(" on ", s.TypeCondition)
			}
			w.rest(s.Directives, s.SelectionSet)
		case *ast.FragmentSpread:
			w.add("...", s.Name)
			w.directives(s.Directives)
		}
	}
}

func (w *writer) rest(directives ast.DirectiveList, set ast.SelectionSet) {
	w.directives(directives)
	if len(set) > 0 {
		w.add(" { ")
		w.selections(set)
		w.add(" }")
	}
}

func (w *writer) directives(all ast.DirectiveList) {
	for _, d := range all {
		w.add(" @", d.Name)
		w.arguments(d.Arguments)
	}
}

func (w *writer) arguments(all ast.ArgumentList) {
	w.list(len(all), func(n int) { w.add(all[n].Name, ": ", all[n].Value.String()) })
}

// list writes count items in parentheses, or nothing for none.
func (w *writer) list(count int, item func(n int)) {
	separator := "("
	for n := range count {
		w.add(separator)
		item(n)
		separator = ", "
	}
	if count > 0 {
		w.add(")")
	}
}
