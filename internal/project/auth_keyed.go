package project

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
)

// checkKeyed checks the settings of the credentials that mint or sign.
func checkKeyed(a *tool.Auth, at string) error {
	l := cmp.Or(a.Login, &tool.Login{})
	switch {
	case slices.ContainsFunc(a.Also, func(part tool.Auth) bool { return part.Keyed() || part.TLS != nil }):
		return fmt.Errorf("%s.also takes only plain keys; put that type, or tls, in %[1]s itself", at)
	case a.Type == tool.AuthSigV4 && (cmp.Or(a.In, tool.InHeader) != tool.InHeader || a.Name != "" || a.Prefix != nil):
		return fmt.Errorf("%s has in, name or prefix, but a signature has a fixed place; remove them", at)
	case a.Type != tool.AuthLogin:
		return nil
	case a.TokenURL == "":
		return fmt.Errorf("%s.token_url is needed, to say where to log in", at)
	case l.Token == "":
		return fmt.Errorf("%s.login.token is needed: a jq filter that finds the token in the reply, such as .token", at)
	case len(l.Secrets()) == 0:
		return fmt.Errorf(`%s.login sends no secret; mark each by name, as in "body": {"password": "{password}"}`, at)
	case l.Body != "" && l.Form != nil:
		return fmt.Errorf("%s.login has both body and form; a request has one", at)
	case l.ExpiresIn != "" && l.ExpiresAt != "":
		return fmt.Errorf("%s.login has both expires_in and expires_at; keep one", at)
	}
	return oneOf(at+".login.method", cmp.Or(l.Method, "POST"), "POST", "GET", "PUT")
}
