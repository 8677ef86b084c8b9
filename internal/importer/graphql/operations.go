package graphql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
	"github.com/vektah/gqlparser/v2/validator/rules"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/gql"
)

// MaxOperationsFile is the size of the largest file of operations that is read.
const MaxOperationsFile = 256 << 10

// Supersedes reports whether a file of operations has every operation of another, as when that one was moved.
func Supersedes(text, other string) bool {
	file, err := parser.ParseQuery(&ast.Source{Input: text})
	before, errBefore := parser.ParseQuery(&ast.Source{Input: other})
	lacked := func(op *ast.OperationDefinition) bool { return file.Operations.ForName(op.Name) == nil }
	return err == nil && errBefore == nil && !slices.ContainsFunc(before.Operations, lacked)
}

// addOperations checks a file of named operations against the schema, and makes a tool of each.
func (c *compiler) addOperations(text string) error {
	document, err := parser.ParseQuery(&ast.Source{Input: text})
	if err != nil {
		return errors.New(withLine(text, err))
	}
	if len(document.Operations) == 0 {
		return errors.New("it has no operation; a fragment goes in the file that uses it")
	}
	taken := map[string]bool{}
	for _, t := range c.api.Tools {
		taken[t.ID] = true
	}
	for _, op := range document.Operations {
		id := importer.ID(op.Name, string(op.Operation), "")
		switch {
		case op.Name == "":
			return fmt.Errorf("line %d: the operation needs a name, which becomes its tool's", op.Position.Line)
		case op.Operation == ast.Subscription:
			return fmt.Errorf("line %d: a subscription cannot be a tool", op.Position.Line)
		case taken[id]:
			return fmt.Errorf("line %d: there is already an operation named %s", op.Position.Line, op.Name)
		}
		taken[id] = true
	}
	checks := rules.NewDefaultRules()
	checks.RemoveRule(rules.NoUnusedFragmentsRule.Name) // only those that are used are sent
	if errs := validator.ValidateWithRules(c.schema, document, checks); len(errs) > 0 {
		return errors.New(withLine(text, errs[0]))
	}
	for _, op := range document.Operations {
		c.addOperation(op, document.Fragments)
	}
	return nil
}

func (c *compiler) addOperation(op *ast.OperationDefinition, all ast.FragmentDefinitionList) {
	sent := &tool.GraphQL{Mutation: op.Operation == ast.Mutation}
	t, policy := c.newTool(sent, op.Name, described(op.Description, op.Comment))
	var inputs []input
	for _, v := range op.VariableDefinitions {
		inputs = append(inputs, input{v.Variable, described(v.Description, v.Comment), v.Type, v.DefaultValue})
	}
	if len(inputs) > 0 {
		c.setBody(t, inputs)
	}
	root := c.schema.Query
	if sent.Mutation {
		root = c.schema.Mutation
		t.Path += c.completeMutation(op, policy)
	} else if path, variable := c.findPages(op.SelectionSet); path != nil {
		policy.Set("pagination", pagination(path, variable))
	}
	fragments := used(op.SelectionSet, all, nil)
	sent.Document, t.Policy = gql.Operation(op, fragments), doc.Marshal(policy)
	t.Demo = c.demo(root, op.SelectionSet, fragments)
}

// described returns a description, or else the comment that stands where one would.
func described(description string, comments *ast.CommentGroup) string {
	if description != "" || comments == nil {
		return description
	}
	var lines []string
	for _, comment := range comments.List {
		lines = append(lines, strings.TrimSpace(strings.TrimLeft(comment.Value, "#")))
	}
	return strings.Join(lines, "\n")
}

// fieldsIn lists the fields of a validated selection set, with those of its fragments.
func fieldsIn(set ast.SelectionSet, seen map[string]bool) (fields []*ast.Field) {
	for _, s := range set {
		switch s := s.(type) {
		case *ast.Field:
			if !strings.HasPrefix(s.Name, "__") {
				fields = append(fields, s)
			}
		case *ast.InlineFragment:
			fields = append(fields, fieldsIn(s.SelectionSet, seen)...)
		case *ast.FragmentSpread:
			if !seen[s.Name] {
				seen[s.Name] = true
				fields = append(fields, fieldsIn(s.Definition.SelectionSet, seen)...)
			}
		}
	}
	return fields
}

// completeMutation asks for what tells the outcome, and finds a key's variable. It returns the fields that are run,
// for the tool's pin: an operation that comes to run others must be enabled again.
func (c *compiler) completeMutation(op *ast.OperationDefinition, policy *doc.Object) string {
	fields := fieldsIn(op.SelectionSet, map[string]bool{})
	var names []string
	for _, f := range fields {
		names = append(names, f.Name)
		if len(f.SelectionSet) > 0 {
			f.SelectionSet = append(f.SelectionSet, c.outcome(c.typeOf(f.Definition))...)
		}
		// With several fields, one key would not make the whole safe to send again.
		if d := f.Directives.ForName("idempotent"); d != nil && len(fields) == 1 && c.takesKey(f.Definition) {
			if key := d.Arguments.ForName("key"); key != nil && key.Value.Kind == ast.Variable {
				policy.Set("idempotency", keyIn(key.Value.Raw))
			}
		}
	}
	return "(" + strings.Join(names, ",") + ")"
}

// findPages finds the first connection that takes its cursor from a variable and is in no list, and asks it for the
// next cursor.
func (c *compiler) findPages(set ast.SelectionSet) (path []string, variable string) {
	var find func(set ast.SelectionSet) []string
	seen := map[string]bool{}
	find = func(set ast.SelectionSet) []string {
		for _, f := range fieldsIn(set, seen) {
			if f.Definition.Type.Elem != nil {
				continue
			}
			after := f.Arguments.ForName("after")
			if after != nil && after.Value.Kind == ast.Variable && c.pages(c.typeOf(f.Definition)) {
				f.SelectionSet, variable = append(f.SelectionSet, pageInfo()), after.Value.Raw
				return []string{f.Alias}
			}
			if below := find(f.SelectionSet); below != nil {
				return append([]string{f.Alias}, below...)
			}
		}
		return nil
	}
	path = find(set)
	return path, variable
}

// used adds to found the fragments that a selection set needs, at any depth.
func used(set ast.SelectionSet, all, found ast.FragmentDefinitionList) ast.FragmentDefinitionList {
	gql.Walk(set, func(s ast.Selection) {
		if spread, ok := s.(*ast.FragmentSpread); ok && found.ForName(spread.Name) == nil {
			f := all.ForName(spread.Name)
			found = used(f.SelectionSet, all, append(found, f))
		}
	})
	return found
}
