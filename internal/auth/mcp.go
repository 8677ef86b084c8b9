package auth

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/redact"
)

// MayStart refuses an MCP server's command unless the user has allowed it, as it is now, in this project.
func (r *Resolver) MayStart(ctx context.Context, i *project.Integration, endpoint string) error {
	chosen, err := r.choices(ctx)
	launch := i.MCP.Launch(i.Auth)
	if err != nil || chosen.allows(Need{Name: i.Provider, Endpoint: endpoint}, launch) {
		return err
	}
	e := fault.New(fault.Auth, "this project starts the MCP server %s with `%s`, which you have not allowed",
		i.Provider, launch)
	return fault.Hinted(e, "if you trust that command, run `errand auth allow %s`", shellWord(i.Provider))
}

// AllowStart allows an MCP server's command that the user has just given. It allows no helper.
func (r *Resolver) AllowStart(ctx context.Context, i *project.Integration, endpoint string) error {
	return r.choose(ctx, func(c *choices) {
		c.Allowed = append(slices.DeleteFunc(c.Allowed, func(a allowance) bool { return a.Name == i.Provider }),
			allowance{Name: i.Provider, Command: i.MCP.Launch(i.Auth), Origins: []string{Origin(endpoint)}})
	})
}

// Plain returns the credential that has a secret for each of n's parts, and the connection that stores it.
func Plain(n Need, secrets []redact.Secret) (*Credential, *Connection) {
	credential := &Credential{}
	c := &Connection{Mode: n.Mode, Origins: []string{Origin(n.Endpoint)}, Also: map[string]redact.Sealed{}}
	for i, a := range placements(n.Auth) {
		credential.add(a, secrets[i])
		if i == 0 {
			c.Token.Access = redact.Sealed(secrets[i])
		} else {
			c.Also[a.Env[0]] = redact.Sealed(secrets[i])
		}
	}
	return credential, c
}

// innerSecret finds only long values: a password such as "postgres" would be masked all over a result.
var innerSecret = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:bearer |basic |://[^/\s:@]*:|(?:key|token|secret|password)["']?[\s=:]+["']?)` +
		`([^\s"'@,;&]{12,})`)
})

// secretsWithin returns the keys inside a server's setting, such as a database's address. The server takes that
// apart, so its errors quote them alone.
func secretsWithin(setting string) (found []redact.Secret) {
	for _, m := range innerSecret().FindAllStringSubmatch(setting, -1) {
		found = append(found, redact.Secret(m[1]))
	}
	return found
}

// Connected returns the owner's connection for a need, or nil.
func (r *Resolver) Connected(ctx context.Context, o Owner, n Need) (*Connection, error) {
	rec, err := r.read(ctx, o)
	if rec == nil {
		return nil, err
	}
	return rec.find(n), nil
}

// SameKeys reports whether two connections hold the same secrets.
func (c *Connection) SameKeys(other *Connection) bool {
	return c.Token.Access == other.Token.Access && maps.Equal(c.Also, other.Also)
}

// SignsIn reports whether an integration is an MCP server whose tokens come from where the server itself says.
func SignsIn(i *project.Integration) bool {
	return i.MCP != nil && !i.MCP.Starts() &&
		(i.Auth == nil || i.Auth.Type == tool.AuthNone || i.Auth.Type == tool.AuthOAuth2 && i.Auth.TokenURL == "")
}
