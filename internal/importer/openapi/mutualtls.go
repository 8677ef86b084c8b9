package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
)

// mutualTLS asks for a client certificate if most operations cannot do without one. It belongs to the connection, so
// it is the whole API's or no operation's.
func (c *compiler) mutualTLS(api *tool.API, ops []operation) {
	isTLS := func(name string) bool {
		node, err := c.deref(c.declaredSchemes().Get(name))
		return err == nil && strings.EqualFold(node.Str("type"), "mutualTLS")
	}
	names := slices.DeleteFunc(slices.Clone(c.declaredSchemes().Keys()), func(name string) bool { return !isTLS(name) })
	if len(names) == 0 {
		return
	}
	without := func(choice any) bool { return !slices.ContainsFunc(names, object(choice).Has) }
	needing := 0
	for _, op := range ops {
		owner := c.root
		if op.node().Has("security") {
			owner = op.node()
		}
		if choices := owner.List("security"); len(choices) > 0 && !slices.ContainsFunc(choices, without) {
			needing++
		}
	}
	if 2*needing <= len(ops) {
		c.warn(`some operations take a client certificate; to send one, set "tls": true under "auth" in manifest.json`)
		return
	}
	with := *cmp.Or(api.Auth, &tool.Auth{Type: tool.AuthNone})
	with.TLS = &tool.TLS{}
	api.Auth = &with
}
