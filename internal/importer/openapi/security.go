package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/httptext"
)

// access is how one operation differs from the API's security.
type access struct {
	auth   *tool.Auth
	public bool
}

// requirement is a `security` list.
type requirement struct {
	choices  []*tool.Auth // the preferred one first
	stated   bool
	optional bool
}

// security sets the API's credential, and returns each operation's access.
func (c *compiler) security(api *tool.API, ops []operation) []access {
	defer c.mutualTLS(api, ops)
	schemes := c.declaredSchemes()
	shared := c.requirement(c.root)
	needs := make([]requirement, len(ops))
	votes := map[string]int{}
	var candidates []*tool.Auth
	for i, op := range ops {
		if needs[i] = c.requirement(op.node()); !needs[i].stated {
			needs[i] = shared
		}
		for _, a := range needs[i].choices {
			key := placement(a)
			if votes[key]++; votes[key] == 1 {
				candidates = append(candidates, a)
			}
		}
	}
	used := len(candidates) > 0
	if !used { // many descriptions declare a scheme and never apply it
		for _, name := range schemes.Keys() {
			if a := c.scheme(name); a != nil {
				candidates = append(candidates, a)
			}
		}
	}
	if len(candidates) > 0 {
		api.Auth = slices.MinFunc(candidates, func(a, b *tool.Auth) int {
			return cmp.Or(cmp.Compare(votes[placement(b)], votes[placement(a)]), byPreference(a, b))
		})
		api.Auth = c.withSignIn(api.Auth)
	} else if schemes.Len() == 0 {
		return c.impliedSecurity(api, ops)
	}
	result := make([]access, len(ops))
	for i, need := range needs {
		result[i].public = need.optional || !need.stated && used
		isAPIs := func(a *tool.Auth) bool { return placement(a) == placement(api.Auth) }
		if len(need.choices) > 0 && !slices.ContainsFunc(need.choices, isAPIs) {
			result[i].auth = need.choices[0]
		}
		c.checkAuthorization(ops[i], cmp.Or(result[i].auth, api.Auth))
	}
	return result
}

// withSignIn gives a bearer token the endpoints of an OAuth scheme beside it, whose tokens go to the same place.
func (c *compiler) withSignIn(a *tool.Auth) *tool.Auth {
	for _, name := range c.declaredSchemes().Keys() {
		if other := c.schemes[name]; a.Type == tool.AuthBearer && other != nil && other.TokenURL != "" {
			with := *a
			with.TokenURL, with.DeviceURL = other.TokenURL, other.DeviceURL
			with.AuthorizationURL = other.AuthorizationURL
			return &with
		}
	}
	return a
}

func (c *compiler) declaredSchemes() *doc.Object {
	if c.swagger {
		return c.root.Obj("securityDefinitions")
	}
	return c.root.Obj("components").Obj("securitySchemes")
}

func (c *compiler) requirement(owner *doc.Object) requirement {
	list, stated := owner.Get("security").([]any)
	r := requirement{stated: stated, optional: stated && len(list) == 0}
	for _, alternative := range list[:min(len(list), maxHops)] {
		names := object(alternative).Keys()
		r.optional = r.optional || object(alternative) != nil && len(names) == 0
		var parts []*tool.Auth
		for _, name := range names[:min(len(names), maxHops)] {
			if a := c.scheme(name); a != nil {
				parts = append(parts, a)
			}
		}
		if parts = distinctPlacements(parts); len(parts) == 0 {
			continue
		}
		combined := *parts[0]
		for _, a := range parts[1:] {
			if !a.Keyed() { // a signature cannot share its header with the main credential
				combined.Also = append(combined.Also, *a)
			}
		}
		r.choices = append(r.choices, &combined)
	}
	r.choices = distinctPlacements(r.choices)
	return r
}

// distinctPlacements sorts by preference, and keeps the best of each placement.
func distinctPlacements(list []*tool.Auth) []*tool.Auth {
	slices.SortStableFunc(list, byPreference)
	seen := map[string]bool{}
	return slices.DeleteFunc(list, func(a *tool.Auth) bool {
		key := placement(a)
		again := seen[key]
		seen[key] = true
		return again
	})
}

// placement is equal for credentials that look the same on the wire.
func placement(a *tool.Auth) string {
	key := a.Type
	switch {
	case a.Type == tool.AuthOAuth2:
		key = tool.AuthBearer
	case a.In == tool.InHeader:
		key = a.In + " " + strings.ToLower(a.Name)
	case a.In != "":
		key = a.In + " " + a.Name
	}
	keys := []string{key}
	for _, also := range a.Also {
		keys = append(keys, placement(&also))
	}
	slices.Sort(keys)
	return strings.Join(keys, "\n")
}

// byPreference puts first what needs one secret, and keeps it out of URLs.
func byPreference(a, b *tool.Auth) int {
	order := func(a *tool.Auth) int {
		return slices.Index([]bool{
			a.Type == tool.AuthBearer,
			a.In == tool.InHeader && strings.EqualFold(a.Name, "Authorization") || a.Type == tool.AuthSigV4,
			a.Type == tool.AuthOAuth2,
			a.In == tool.InHeader,
			a.Type == tool.AuthBasic,
			a.In == tool.InQuery,
			true,
		}, true)
	}
	return cmp.Or(cmp.Compare(len(a.Also), len(b.Also)), cmp.Compare(order(a), order(b)))
}

// scheme returns a named security scheme, or nil, with a warning if it is unusable.
func (c *compiler) scheme(name string) *tool.Auth {
	a, ok := c.schemes[name]
	if !ok {
		var err error
		if a, err = c.readScheme(name); err != nil {
			c.warn("security scheme %q is left out: %v", name, err)
		}
		c.schemes[name] = a
	}
	return a
}

func (c *compiler) readScheme(name string) (*tool.Auth, error) {
	declared := c.declaredSchemes().Get(name)
	if declared == nil {
		declared = c.target(name) // OpenAPI 3.2 allows a reference for a name
	}
	if declared == nil {
		return nil, errors.New("it is not declared")
	}
	node, err := c.deref(declared)
	if err != nil {
		return nil, err
	}
	kind := strings.ToLower(node.Str("type"))
	if kind == "http" {
		kind = strings.ToLower(node.Str("scheme"))
	}
	if signsForAWS(node) {
		return &tool.Auth{Type: tool.AuthSigV4}, nil
	}
	switch kind {
	case "mutualtls": // it has no place in a request
		return nil, nil
	case "basic":
		return &tool.Auth{Type: tool.AuthBasic}, nil
	case "bearer", "openidconnect":
		return &tool.Auth{Type: tool.AuthBearer}, nil
	case "oauth2":
		return oauth(node), nil
	case "apikey":
		a := &tool.Auth{Type: tool.AuthAPIKey, In: location(node), Name: node.Str("name")}
		if a.In == tool.InHeader && httptext.IsToken(a.Name) ||
			(a.In == tool.InQuery || a.In == tool.InCookie) && a.Name != "" {
			if prefix := statedPrefix(name, node); prefix != "" && strings.EqualFold(a.Name, "Authorization") {
				a.Prefix = &prefix
			}
			return a, nil
		}
		return nil, errors.New(`it needs a "name", and an "in" of header, query or cookie`)
	}
	return nil, fmt.Errorf("errand cannot send credentials of the kind %q", kind)
}

// oauth takes each URL from the first flow that has it. A relative one stays so: it
// is on whichever server is called, and a sandbox's secret must not go to the live one.
func oauth(scheme *doc.Object) *tool.Auth {
	a := &tool.Auth{Type: tool.AuthOAuth2}
	flows := []*doc.Object{scheme} // Swagger's one flow
	for _, name := range []string{"authorizationCode", "deviceAuthorization", "clientCredentials", "password",
		"implicit"} {
		flows = append(flows, scheme.Obj("flows").Obj(name))
	}
	for _, flow := range flows {
		a.TokenURL = cmp.Or(a.TokenURL, flow.Str("tokenUrl"))
		a.AuthorizationURL = cmp.Or(a.AuthorizationURL, flow.Str("authorizationUrl"))
		a.DeviceURL = cmp.Or(a.DeviceURL, flow.Str("deviceAuthorizationUrl"))
	}
	return a
}

// signsForAWS reports whether a scheme is Signature Version 4, as API Gateway and AWS's own descriptions mark it.
func signsForAWS(scheme *doc.Object) bool {
	return strings.EqualFold(scheme.Str("x-amazon-apigateway-authtype"), "awsSigv4") ||
		strings.EqualFold(scheme.Str("scheme"), "AWS4-HMAC-SHA256")
}
