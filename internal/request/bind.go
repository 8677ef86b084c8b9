package request

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

const (
	maxProblems     = 50
	problemsInWords = 5
)

// binder holds one Bind in progress.
type binder struct {
	Options
	call     *Call
	schemas  *schema.Set
	declared []tool.Param
	bodies   []media
	problems []fault.Problem

	// The arguments, sorted by where they go.
	params, headers, fields *doc.Object
	// shared are top-level parameters, which may also fill a body field.
	shared *doc.Object

	// former binds as the first release did, and corrected is set where that would differ. See former.go.
	former, corrected bool
}

// Bind places, converts and validates args, which may be nil and is not
// changed. The call may share lists with it. Its error is a *fault.Error that lists every problem.
func Bind(t *tool.Tool, args *doc.Object, opts Options) (*Call, error) {
	if opts.Schemas == nil {
		opts.Schemas = new(schema.Memo)
	}
	b := newBinder(t, opts)
	if b.bind(args); len(b.problems) > 0 {
		return nil, invalid(t, b.problems)
	}
	if b.corrected {
		b.call.former = bindFormer(t, args, opts)
	}
	return b.call, nil
}

func newBinder(t *tool.Tool, opts Options) *binder {
	b := &binder{
		Options: opts, call: &Call{tool: t, schemas: opts.Schemas, boundary: rand.Text()},
		schemas: opts.Schemas.NewSet(t.Defs), declared: parameters(t),
		params: &doc.Object{}, headers: &doc.Object{}, fields: &doc.Object{}, shared: &doc.Object{},
	}
	b.bodies = bodies(t, b.schemas)
	return b
}

func (b *binder) bind(args *doc.Object) {
	args = args.Copy()
	for name, v := range args.All() {
		if name == "body" {
			args.Set(name, cloneFields(v))
		} else {
			args.Set(name, doc.Clone(v))
		}
	}
	if b.call.tool.Undeclared != "" {
		b.loosen(args)
	}
	b.place(args)
	if len(b.call.tool.Pins) > 0 {
		b.fillPins(args)
	}
	if b.call.tool.Method == tool.MethodMCP && b.params.Len()+b.headers.Len() > 0 {
		b.failf("body", "must hold all the arguments of an MCP tool, which takes no params or headers")
	}
	for name, value := range b.Headers {
		if b.headers.Get(http.CanonicalHeaderKey(name)) == nil {
			b.headers.Set(http.CanonicalHeaderKey(name), value)
		}
	}
	b.bindParams()
	b.bindBody(args.Lookup("body"))
	if op := b.call.tool.GraphQL; op != nil {
		b.bindGraphQL(op)
	}
	b.bindHeaders()
	b.checkPins()
}

// cloneFields copies a body but for its lists, which are most of a large one. Only bindForm changes those.
func cloneFields(v any) any {
	fields, ok := v.(*doc.Object)
	if !ok {
		return v
	}
	fields = fields.Copy()
	for name, e := range fields.All() {
		fields.Set(name, cloneFields(e))
	}
	return fields
}

func (b *binder) failf(path, format string, args ...any) {
	b.report(fault.Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

func (b *binder) report(problems ...fault.Problem) {
	for _, p := range problems {
		if !b.full() && !slices.Contains(b.problems, p) {
			b.problems = append(b.problems, p)
		}
	}
}

// full is true one problem past the cap, which shows that the list was cut.
func (b *binder) full() bool { return len(b.problems) > maxProblems }

func invalid(t *tool.Tool, problems []fault.Problem) error {
	var said []string
	for _, p := range problems[:min(len(problems), problemsInWords)] {
		said = append(said, showPath(p.Path)+" "+p.Message)
	}
	if len(problems) > maxProblems {
		problems = problems[:maxProblems]
		said = append(said, fmt.Sprintf("and over %d more", maxProblems-problemsInWords))
	} else if len(problems) > problemsInWords {
		said = append(said, fmt.Sprintf("and %d more", len(problems)-problemsInWords))
	}
	err := fault.New(fault.Validation, "invalid arguments: %s", strings.Join(said, "; "))
	err.Problems = problems
	return fault.Offer(fault.Hinted(err, "run `errand info %s` to see its inputs", t.ID), fault.ShowTool, t.ID)
}

// showPath fits a path into a message. It holds the caller's keys, which may be long or hold escapes.
func showPath(path string) string {
	quoted := fmt.Sprintf("%.200q", path)
	return quoted[1 : len(quoted)-1]
}

// place sorts the arguments into parameters, headers and body fields.
func (b *binder) place(args *doc.Object) {
	for name, v := range b.section(args, "headers").All() {
		b.putHeader(name, v)
	}
	for name, v := range b.section(args, "params").All() {
		if !b.putParam(name, v) {
			b.undeclared("params."+name, name, v, false)
		}
	}
	for name, v := range args.All() {
		switch {
		case name == "params" || name == "headers" || name == "body":
		case b.putParam(name, v):
			b.shared.Set(name, v)
		case b.isField(name):
			b.fields.Set(name, v)
		default:
			b.undeclared(name, name, v, true)
		}
	}
	// A header named like another parameter shares its value unless it has its own.
	for _, p := range b.declared {
		key := http.CanonicalHeaderKey(p.Name)
		if v, ok := b.params.Lookup(p.Name); ok && p.In == tool.InHeader && !b.headers.Has(key) {
			b.headers.Set(key, v)
		}
	}
}

func (b *binder) section(args *doc.Object, name string) *doc.Object {
	v := parsedJSON(args.Get(name))
	o, ok := v.(*doc.Object)
	if !ok && v != nil {
		b.failf(name, "must be an object, not %s%s", doc.Describe(v), b.clash(name))
	}
	return o
}

// clash explains where a parameter named like a section goes.
func (b *binder) clash(name string) string {
	if !b.isParam(name) {
		return ""
	}
	return fmt.Sprintf("; the parameter %q goes inside params", name)
}

// parsedJSON reads a string that holds a JSON object or array.
func parsedJSON(v any) any {
	if s, ok := v.(string); ok && looksJSON(s) {
		if parsed, err := doc.ParseJSON("", []byte(s)); err == nil {
			return parsed
		}
	}
	return v
}

func looksJSON(s string) bool {
	s = strings.TrimLeft(s, " \t\r\n\ufeff")
	return strings.HasPrefix(s, "{") || strings.HasPrefix(s, "[")
}

// isParam reports whether name is a declared parameter other than a header.
func (b *binder) isParam(name string) bool {
	return slices.ContainsFunc(b.declared, func(p tool.Param) bool { return p.In != tool.InHeader && p.Name == name })
}

func (b *binder) isHeader(name string) bool {
	return slices.ContainsFunc(b.declared, func(p tool.Param) bool {
		return p.In == tool.InHeader && strings.EqualFold(p.Name, name)
	})
}

func (b *binder) putParam(name string, v any) bool {
	if i := slices.IndexFunc(b.declared, func(p tool.Param) bool { return p.Alias != "" && p.Alias == name }); i >= 0 {
		name = b.declared[i].Name
	}
	switch {
	case b.isParam(name):
		b.put(b.params, "params", name, v)
	case b.isHeader(name):
		b.putHeader(name, v)
	case b.isParam(rootName(name)):
		b.putBracketed(b.params, "params", name, v)
	default:
		return false
	}
	return true
}

func (b *binder) putHeader(name string, v any) {
	if s, ok := v.(string); ok {
		v = strings.Trim(s, " \t") // as net/http will
	}
	b.put(b.headers, "headers", http.CanonicalHeaderKey(name), v)
}

// put sets a member, merging objects and refusing a second, different value.
func (b *binder) put(into *doc.Object, path, name string, v any) {
	old, ok := into.Lookup(name)
	have, _ := old.(*doc.Object)
	more, _ := v.(*doc.Object)
	switch {
	case !ok:
		into.Set(name, v)
	case have != nil && more != nil:
		for k, e := range more.All() {
			b.put(have, path+"."+name, k, e)
		}
	case !bytes.Equal(doc.Canonical(old), doc.Canonical(v)) && text(old) != text(v):
		b.failf(path+"."+name, "is given twice, with different values")
	}
}

func (b *binder) undeclared(path, name string, v any, top bool) {
	if b.NoValidate || anyAt(b.Supplied, tool.InQuery, name) {
		b.putBracketed(b.params, "params", name, v)
		return
	}
	if b.full() {
		return
	}
	var names, fields []string
	for _, p := range b.declared {
		names = append(names, p.Name)
	}
	for _, m := range b.bodies {
		fields = append(fields, m.fields...)
	}
	switch {
	case top:
		b.failf(path, "is not an input of this tool%s",
			fault.DidYouMean(name, slices.Concat(names, fields, []string{"params", "headers", "body"})))
	case slices.Contains(fields, name):
		b.failf(path, "is not a parameter of this tool; it is a field of body")
	default:
		b.failf(path, "is not a parameter of this tool%s", fault.DidYouMean(name, names))
	}
}
