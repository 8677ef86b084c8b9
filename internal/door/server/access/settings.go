package access

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/client/session"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/redact"
)

const (
	settingPrefix = "ERRAND_OIDC_"
	google        = "https://accounts.google.com"
)

// settings are the ERRAND_OIDC_* variables.
type settings struct {
	issuer, clientID, cliClientID string
	secret                        redact.Secret
	redirectURL, groupsClaim      string
	scopes                        []string
	// cliSecret is given to anyone who asks how to sign in.
	cliSecret string
	// tenantClaim confines everyone but allTenants. domainClaim proves a domain, in place of the address.
	tenantClaim, domainClaim string
	allTenants               []grant
	// grants has the highest role first.
	grants []grant
}

// grant gives a role to a group, an email address or a domain.
type grant struct {
	role        Role
	kind, value string
}

// readSettings returns nil if none is set.
func readSettings(environ []string) (*settings, error) {
	known := []string{
		"ISSUER", "CLIENT_ID", "CLIENT_SECRET", "CLI_CLIENT_ID", "CLI_CLIENT_SECRET", "REDIRECT_URL", "SCOPES",
		"GROUPS_CLAIM", "TENANT_CLAIM", "DOMAIN_CLAIM", "ADMINS", "APPROVERS", "AGENTS", "ALL_TENANTS",
	}
	set := map[string]string{}
	for _, entry := range environ {
		variable, value, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(variable, settingPrefix)
		if !ours {
			continue
		}
		if value = strings.TrimSpace(value); value == "" {
			delete(set, name)
			continue
		}
		if !slices.Contains(known, name) {
			return nil, fault.New(fault.Config, "%s is not a setting%s", variable, fault.DidYouMean(name, known))
		}
		set[name] = value
	}
	if len(set) == 0 {
		return nil, nil
	}
	s := &settings{
		issuer: set["ISSUER"], clientID: set["CLIENT_ID"], cliClientID: cmp.Or(set["CLI_CLIENT_ID"], set["CLIENT_ID"]),
		secret: redact.Secret(set["CLIENT_SECRET"]), redirectURL: set["REDIRECT_URL"],
		groupsClaim: cmp.Or(set["GROUPS_CLAIM"], "groups"),
		scopes:      strings.Fields(strings.ReplaceAll(set["SCOPES"], ",", " ")),
		cliSecret:   set["CLI_CLIENT_SECRET"], tenantClaim: set["TENANT_CLAIM"], domainClaim: set["DOMAIN_CLAIM"],
	}
	if s.issuer == google { // a personal account there can have a verified address at any domain
		s.domainClaim = cmp.Or(s.domainClaim, "hd")
	}
	if len(s.scopes) > 0 && !slices.Contains(s.scopes, "openid") {
		s.scopes = slices.Insert(s.scopes, 0, "openid")
	}
	// These go in a header.
	for _, name := range []string{"ISSUER", "CLIENT_ID", "CLI_CLIENT_ID", "CLI_CLIENT_SECRET", "SCOPES"} {
		if strings.ContainsFunc(set[name], func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
			return nil, fault.New(fault.Config, "%s%s holds a quote, a backslash or a character outside ASCII", settingPrefix,
				name)
		}
	}
	for _, role := range []Role{Admin, Approver, Agent} {
		name := strings.ToUpper(string(role)) + "S"
		grants, err := parseGrants(role, name, set[name])
		if err != nil {
			return nil, err
		}
		s.grants = append(s.grants, grants...)
	}
	var err error
	s.allTenants, err = parseGrants("", "ALL_TENANTS", set["ALL_TENANTS"])
	return s, cmp.Or(err, s.check())
}

func parseGrants(role Role, name, list string) (grants []grant, _ error) {
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		g, ok := parseGrant(role, entry)
		if !ok {
			e := fault.New(fault.Config, "%s%s has %q, which names no group, email address or domain",
				settingPrefix, name, entry)
			return nil, fault.Hinted(e, "write it like group:platform, email:name@example.com, domain:example.com")
		}
		grants = append(grants, g)
	}
	return grants, nil
}

// parseGrant guesses no kind, since a group's name can look like an address.
func parseGrant(role Role, entry string) (grant, bool) {
	kind, value, _ := strings.Cut(entry, ":")
	g := grant{role, strings.ToLower(strings.TrimSpace(kind)), strings.TrimSpace(value)}
	switch g.kind {
	case "group":
		return g, g.value != ""
	case "email":
		g.value = lowerASCII(g.value)
		return g, strings.Count(g.value, "@") == 1 && !strings.ContainsAny(g.value, " *;")
	case "domain":
		g.value = lowerASCII(strings.TrimPrefix(g.value, "@"))
		return g, g.value != "" && !strings.ContainsAny(g.value, " *;@")
	}
	return g, false
}

// lowerASCII leaves other letters alone: the Kelvin sign's lower case is k.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, text)
}

func (s *settings) check() error {
	back, err := url.Parse(s.redirectURL)
	switch {
	case s.issuer == "" || s.clientID == "":
		return fault.New(fault.Config, "signing in needs both ERRAND_OIDC_ISSUER and ERRAND_OIDC_CLIENT_ID")
	case !session.Private(s.issuer):
		return fault.New(fault.Config, "ERRAND_OIDC_ISSUER must be an https:// address; plain HTTP is for this machine only")
	case s.redirectURL != "" && (err != nil || !session.Private(s.redirectURL) || back.Path != callbackPath):
		return fault.New(fault.Config, "ERRAND_OIDC_REDIRECT_URL must be the server's https:// origin and then %s",
			callbackPath)
	case s.cliSecret != "" && (s.cliClientID == s.clientID || s.cliSecret == string(s.secret)):
		e := fault.New(fault.Config,
			"ERRAND_OIDC_CLI_CLIENT_SECRET is given to anyone who asks, so it cannot be the console's")
		return fault.Hinted(e, "register a client for devices, and name it in ERRAND_OIDC_CLI_CLIENT_ID")
	case len(s.allTenants) > 0 && s.tenantClaim == "":
		return fault.New(fault.Config, "ERRAND_OIDC_ALL_TENANTS needs ERRAND_OIDC_TENANT_CLAIM, or no one is confined")
	case len(s.grants) == 0:
		return fault.Hinted(fault.New(fault.Config, "no one who signs in would have a role"),
			"set ERRAND_OIDC_ADMINS, ERRAND_OIDC_APPROVERS or ERRAND_OIDC_AGENTS, such as to group:platform")
	}
	return nil
}
