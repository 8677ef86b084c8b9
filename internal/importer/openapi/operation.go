package openapi

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/httptext"
)

// operation fills in t, whose server and security are already set.
func (c *compiler) operation(t *tool.Tool, op operation, apiAuth *tool.Auth) error {
	node, err := c.deref(op.value)
	if err != nil {
		return err
	}
	if !httptext.IsToken(op.method) {
		return errors.New("that is not an HTTP method")
	}
	if strings.ContainsFunc(op.path, unicode.IsControl) {
		return errors.New("its path holds a control character")
	}
	t.Method, t.Path = op.method, op.path
	t.OperationID = importer.Text(node.Get("operationId"))
	t.ID = importer.ID(t.OperationID, t.Method, t.Path)
	t.Summary, t.Description = prose(op, "summary"), prose(op, "description")
	t.Deprecated = flag(node, "deprecated")
	for _, tag := range node.List("tags") {
		if name := importer.Text(tag); name != "" {
			t.Tags = append(t.Tags, name)
		}
	}

	declared, err := c.declaredParameters(op)
	if err != nil {
		return err
	}
	auth := apiAuth
	if t.Auth != nil {
		auth = t.Auth
	}
	var uses []*definition
	params, plain := c.parameters(op, declared)
	if plain != t.Path {
		t.Plain = plain
	}
	for _, p := range params {
		if t.Public || !carriesCredential(p.Param, auth) {
			t.Params, uses = append(t.Params, p.Param), append(uses, p.uses...)
		}
	}
	bodies, err := c.bodiesOf(op, node, declared)
	if err != nil {
		return err
	}
	t.Bodies = bodies.media
	t.BodyRequired, uses = bodies.required && len(t.Bodies) > 0, append(uses, bodies.uses...)
	var whole bool
	if t.Defs, whole = c.defs(uses); !whole {
		c.warn("%s: its schemas pass %d KiB, so the most deeply nested are not checked", op, c.defsLimit>>10)
	}
	c.responses(t, node)
	return nil
}

// prose returns an operation's text, or else its path item's.
func prose(op operation, key string) string {
	if s := strings.TrimSpace(importer.Text(op.node().Get(key))); s != "" {
		return s
	}
	return strings.TrimSpace(importer.Text(op.item.Get(key)))
}

// carriesCredential reports whether p repeats a security scheme, which would
// make callers pass the secret as an argument.
func carriesCredential(p tool.Param, auth *tool.Auth) bool {
	if auth == nil {
		return false
	}
	return p.In == auth.In && sameName(p.In, p.Name, auth.Name) ||
		slices.ContainsFunc(auth.Also, func(a tool.Auth) bool { return carriesCredential(p, &a) })
}

func sameName(in, a, b string) bool {
	return a == b || in == tool.InHeader && strings.EqualFold(a, b)
}
