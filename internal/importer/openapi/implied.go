package openapi

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

// wordBeforeKey finds `prefixed with "token"`, `Token <key>` and `Authorization: ApiKey YOUR_KEY`.
var wordBeforeKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?i:prefix|prefixed (?:with|by)|prepended (?:with|by)) [\"'`]([A-Za-z-]+) ?[\"'`]" +
		`|Authorization: ?([A-Za-z-]+) (?:[<{\[$]|(?i:your|xxx))` +
		`|\b(Bearer|Token|Bot|Basic|ApiKey|Api-Key|SSWS) (?:[<{\[$]|YOUR)`)
})

var deniesBearer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:without|no|not a|(?:not|n't) (?:include|add|use|need|prefix))\b` +
		`[^.]{0,20}bearer`)
})

// statedPrefix returns the word that goes before a key in the Authorization header, with its
// space, or "". Swagger has no field for it, so a scheme or a parameter says it in other ways.
func statedPrefix(name string, node *doc.Object) string {
	said := []string{name}
	for _, o := range []*doc.Object{node, node.Obj("schema")} {
		for _, key := range []string{"description", "example", "default", "scheme", "x-bearer-format"} {
			said = append(said, o.Str(key))
		}
	}
	all := strings.Join(said, ".\n")
	if deniesBearer().MatchString(all) {
		return ""
	}
	if m := wordBeforeKey().FindStringSubmatch(all); m != nil {
		return m[1] + m[2] + m[3] + " "
	}
	if node.Has("bearerFormat") || strings.Contains(strings.ToLower(all), "bearer") {
		return "Bearer "
	}
	return ""
}

// credentialHeaders returns an operation's header parameters that are named as only a credential is.
func (c *compiler) credentialHeaders(op operation) []*doc.Object {
	declared, _ := c.declaredParameters(op) // the fault is reported with the operation
	return slices.DeleteFunc(declared, func(p *doc.Object) bool {
		name := p.Str("name")
		return location(p) != tool.InHeader || !httptext.IsToken(name) || !importer.IsCredential(name)
	})
}

func isAuthorization(p *doc.Object) bool { return strings.EqualFold(p.Str("name"), "Authorization") }

// impliedSecurity serves a description that has no schemes, and declares its credential as a header parameter.
// Authorization is the API's credential if any operation has it, and otherwise the first such header is.
func (c *compiler) impliedSecurity(api *tool.API, ops []operation) []access {
	result := make([]access, len(ops))
	var chosen *doc.Object
	for i, op := range ops {
		result[i].public = true // so that a header of another name stays an input
		for _, p := range c.credentialHeaders(op) {
			if chosen == nil || isAuthorization(p) && !isAuthorization(chosen) {
				chosen = p
			}
			result[i].public = result[i].public && (!isAuthorization(p) || !flag(p, "required"))
		}
	}
	if chosen == nil {
		return make([]access, len(ops))
	}
	prefix := ""
	if isAuthorization(chosen) {
		if prefix = statedPrefix("", chosen); prefix == "" {
			c.warn("the description does not say what goes before the key in Authorization; " +
				`"Bearer " is sent, which auth.prefix in manifest.json changes`)
		}
		prefix = cmp.Or(prefix, "Bearer ")
	}
	api.Auth = new(importer.HeaderAuth(chosen.Str("name"), prefix))
	return result
}

// checkAuthorization warns of a required Authorization header that no scheme fills, since it is not an input either.
func (c *compiler) checkAuthorization(op operation, a *tool.Auth) {
	fills := func(a tool.Auth) bool { return strings.EqualFold(cmp.Or(a.Name, "Authorization"), "Authorization") }
	if a != nil && (fills(*a) || slices.ContainsFunc(a.Also, fills)) {
		return
	}
	for _, p := range c.credentialHeaders(op) {
		if isAuthorization(p) && flag(p, "required") {
			c.warn(`some operations require an Authorization header that no security scheme gives; ` +
				`add it under auth.also in manifest.json, as {"type": "bearer", "env": ["VARIABLE"]}`)
		}
	}
}
