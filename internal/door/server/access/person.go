package access

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/tokens"
)

// person is what the provider vouches for. A session or a grant stores it, and no role.
type person struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
	// Email is empty unless it is verified.
	Email  string   `json:"email,omitempty"`
	Groups []string `json:"groups,omitempty"`
	// Claims has those that the settings name for the tenant and the domain, if each is one text.
	Claims map[string]string `json:"claims,omitempty"`

	// expires is when the ID token or the session ends.
	expires store.Time
}

// personIn reads the claims of an ID token, whose numbers are json.Number.
func (s *settings) personIn(claims map[string]any) person {
	who := person{Issuer: s.issuer, Groups: texts(claims[s.groupsClaim]), Claims: map[string]string{}}
	who.Subject, _ = claims["sub"].(string)
	// Entra sends xms_edov, that the address's domain is its owner's, and no email_verified.
	verified := isTrue(cmp.Or(scalar(claims["email_verified"]), scalar(claims["xms_edov"])))
	if email, _ := claims["email"].(string); strings.Contains(email, "@") && verified {
		who.Email = lowerASCII(email)
	}
	for _, name := range []string{s.tenantClaim, s.domainClaim} {
		values := texts(claims[name])
		if id, ok := claims[name].(json.Number); ok {
			values = []string{id.String()}
		}
		if name != "" && len(values) == 1 {
			who.Claims[name] = values[0]
		}
	}
	return who
}

// scalar returns nil for a list or an object, which cannot be compared.
func scalar(claim any) any {
	switch claim.(type) {
	case bool, string:
		return claim
	}
	return nil
}

// isTrue takes a flag as text too, which is how Cognito, and at times Entra, write it.
func isTrue(claim any) bool { return claim == true || claim == "true" || claim == "1" }

// texts reads a claim that is a text or a list of them.
func texts(claim any) (found []string) {
	list, several := claim.([]any)
	if !several {
		list = []any{claim}
	}
	for _, item := range list {
		if text, ok := item.(string); ok {
			found = append(found, text)
		}
	}
	return found
}

// principal gives a person the highest role that is granted to them, and their tenant.
func (s *settings) principal(who person) (Principal, error) {
	p := Principal{Name: cmp.Or(who.Email, "user:"+who.Subject), Expires: who.expires, person: &who}
	covers := func(g grant) bool { return who.Issuer == s.issuer && s.covers(g, who) }
	i := slices.IndexFunc(s.grants, covers)
	if i < 0 {
		return Principal{}, s.noRole(p.Name, who)
	}
	p.Role = s.grants[i].role
	if s.tenantClaim == "" || slices.ContainsFunc(s.allTenants, covers) {
		return p, nil
	}
	// A claim that is missing must not open every tenant.
	p.Tenant = who.Claims[s.tenantClaim]
	if p.Tenant == "" || tokens.CheckTenant(p.Tenant) != nil {
		return Principal{}, refused("ask the server's operator to set it at the provider, or to add you to "+
			"ERRAND_OIDC_ALL_TENANTS",
			"%s has no tenant: the provider's claim %q does not name exactly one", p.Name, s.tenantClaim)
	}
	return p, nil
}

func (s *settings) noRole(name string, who person) error {
	gave := "a verified email address"
	if who.Email == "" {
		gave = "no verified email address"
	}
	if s.domainClaim != "" && who.Claims[s.domainClaim] == "" {
		gave += ", no domain (" + s.domainClaim + ")"
	}
	return refused(
		"ask the server's operator to add you to ERRAND_OIDC_AGENTS, ERRAND_OIDC_APPROVERS or ERRAND_OIDC_ADMINS",
		"%s has no role on this server: the provider gave %s, and the groups %q", name, gave, who.Groups)
}

func (s *settings) covers(g grant, who person) bool {
	switch {
	case g.kind == "group":
		return slices.Contains(who.Groups, g.value)
	case g.kind == "email":
		return who.Email == g.value
	case s.domainClaim != "":
		return lowerASCII(who.Claims[s.domainClaim]) == g.value
	}
	return strings.HasSuffix(who.Email, "@"+g.value)
}

// Holder is whom a grant acts for, as it is stored: a person's claims, or a service token's limits.
type Holder struct {
	Person *person    `json:"person,omitempty"`
	Token  *Principal `json:"token,omitempty"`
}

// Holder returns p as a grant stores them, and a key that is the same each time that they sign in.
func (p Principal) Holder() (h Holder, key string) {
	if p.person != nil {
		return Holder{Person: p.person}, p.person.Issuer + " " + p.person.Subject
	}
	return Holder{Token: &p}, p.TokenID
}

// AgentFor returns the agent who acts for a holder. A person must still have a role under today's settings.
func (a *Authenticator) AgentFor(h Holder) (p Principal, err error) {
	switch {
	case h.Token != nil:
		p = *h.Token
	case h.Person != nil && a.provider != nil:
		p, err = a.provider.principal(*h.Person)
	default:
		err = refused(signInAgain, "this server no longer has an OpenID provider")
	}
	if err != nil {
		return Principal{}, err
	}
	return Principal{Name: p.Name, Role: Agent, Tenant: p.Tenant, Only: p.Only}, nil
}
