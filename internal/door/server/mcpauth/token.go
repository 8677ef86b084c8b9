package mcpauth

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/tokens"
)

const (
	codeGrant    = "authorization_code"
	refreshGrant = "refresh_token"

	refreshPrefix = access.MCPPrefix + "refresh_"
	// For this long a refresh that is repeated gets the same answer. A client's calls
	// refresh side by side when its token expires, and an answer can be lost.
	repeatWindow = 30 * time.Second
)

// secret is a code or a refresh token. All those of one grant begin with the same random
// family, so one that has been replaced is still known, with nothing stored for it.
type secret string

func (s secret) family() string {
	text := strings.TrimPrefix(string(s), refreshPrefix)
	return text[:min(len(text), tokens.SecretLength)]
}

// issued is the answer of the token endpoint.
type issued struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int64  `json:"expires_in"`
	Refresh   string `json:"refresh_token"`
}

// next returns the tokens that replace s. Neither the store, which has the salt, nor the holder of s
// can make them alone.
func (s secret) next(salt string) issued {
	derive := func(use string) string { return tokens.Hash(salt + " " + use + " " + string(s)) }
	return issued{
		Access: access.MCPPrefix + derive("access"), Type: "Bearer",
		Refresh: refreshPrefix + s.family() + derive("refresh"),
	}
}

// readForm gives client_id from wherever the client has put it.
func readForm(r *http.Request) (url.Values, error) {
	if r.ParseForm() != nil || len(r.PostForm) == 0 {
		return nil, invalid("invalid_request", "the body must be a form of at most %d KiB", maxBody>>10)
	}
	if id, _, ok := r.BasicAuth(); ok && !r.PostForm.Has("client_id") {
		r.PostForm.Set("client_id", id)
	}
	return r.PostForm, checkSingle(r.PostForm)
}

func (s *Server) token(r *http.Request) (any, error) {
	form, err := readForm(r)
	if err != nil {
		return nil, err
	}
	x := exchange{Server: s, form: form, resource: s.resource(r)}
	switch form.Get("grant_type") {
	case codeGrant:
		x.secret, x.isCode = secret(form.Get("code")), true
	case refreshGrant:
		x.secret = secret(form.Get("refresh_token"))
	default:
		return nil, invalid("unsupported_grant_type", "grant_type must be %s or %s", codeGrant, refreshGrant)
	}
	if !isResource(x.resource, form["resource"]) {
		return nil, invalid("invalid_target", "the only resource here is %s", x.resource)
	}
	if _, err := clientOf(form.Get("client_id")); err != nil {
		return nil, err
	}
	return x.run(r.Context())
}

// exchange is one request for tokens.
type exchange struct {
	*Server
	form     url.Values
	resource string
	secret   secret
	isCode   bool
}

func badGrant(why string) error { return invalid("invalid_grant", "%s; sign in again", why) }

func (x exchange) run(ctx context.Context) (answer issued, refusal error) {
	refusal = badGrant("the grant has ended, or is not known")
	err := x.change(ctx, `family_hash = ?`, tokens.Hash(x.secret.family()), func(tx *store.Tx, g *grant) error {
		now := tokens.Now(tx)
		if err := x.check(g, now); err != nil {
			return err
		}
		switch {
		case tokens.Hash(string(x.secret)) == g.secretHash:
			if err := g.rotate(tx, x.secret); err != nil {
				return err
			}
		case !x.repeatsRefresh(g, now): // two parties have had this secret, and there is no telling which is the client
			refusal = badGrant("that code or token has been used before, so the grant has been ended")
			return g.remove(tx)
		}
		answer, refusal = x.secret.next(g.salt), nil
		answer.ExpiresIn = max(1, int64(g.accessExpires.Sub(now).Seconds()))
		return nil
	})
	if err != nil {
		return issued{}, err
	}
	return answer, refusal
}

func (x exchange) repeatsRefresh(g *grant, now store.Time) bool {
	return !x.isCode && now.Sub(g.renewed) < repeatWindow && tokens.Hash(x.secret.next(g.salt).Refresh) == g.secretHash
}

// check refuses a request that leaves the grant as it is.
func (x exchange) check(g *grant, now store.Time) error {
	unused, redirect := g.challenge != "", x.form.Get("redirect_uri")
	switch {
	case g.clientID != x.form.Get("client_id") || g.resource != x.resource:
		return badGrant("the grant is for another client or resource")
	case x.isCode == strings.HasPrefix(string(x.secret), refreshPrefix):
		return badGrant("a code and a refresh token cannot stand for each other")
	case unused && now.Sub(g.created) > codeLife:
		return badGrant("the code has expired")
	case unused && oauth2.S256ChallengeFromVerifier(x.form.Get("code_verifier")) != g.challenge:
		return badGrant("the code_verifier does not match")
	case unused && redirect != "" && redirect != g.redirect:
		return badGrant("the redirect_uri is not the one that the code was sent to")
	}
	if _, err := x.agentOf(g); err != nil {
		return badGrant("whoever allowed the client no longer has access")
	}
	return nil
}

// rotate ends the grant's tokens, and begins those that follow from its secret.
func (g *grant) rotate(tx *store.Tx, old secret) error {
	g.salt, g.renewed = tokens.NewSecret(), tokens.Now(tx)
	next := old.next(g.salt)
	g.secretHash, g.accessExpires = tokens.Hash(next.Refresh), min(g.renewed.Add(accessLife), g.expires)
	return tx.Exec(`UPDATE mcp_grants SET challenge = '', salt = ?, secret_hash = ?, access_hash = ?,
		access_expires_at = ?, renewed_at = ? WHERE id = ?`,
		g.salt, g.secretHash, tokens.Hash(next.Access), g.accessExpires, g.renewed, g.id)
}

// change calls do with a grant under its lock, if there is one. Reading first keeps a stranger from taking a lock.
func (s *Server) change(ctx context.Context, where, hash string, do func(*store.Tx, *grant) error) error {
	var seen *grant
	err := s.db.Read(ctx, func(tx *store.Tx) (err error) {
		seen, err = findGrant(tx, where, hash)
		return err
	})
	if seen == nil {
		return err
	}
	return s.db.Durable(ctx, store.Key("grant", seen.id), func(tx *store.Tx) error {
		g, err := findGrant(tx, `id = ?`, seen.id)
		if g == nil {
			return err
		}
		return do(tx, g)
	})
}

// revoke is RFC 7009. Either token ends the whole grant, and one that is not known is no error.
func (s *Server) revoke(r *http.Request) (any, error) {
	form, err := readForm(r)
	if err != nil {
		return nil, err
	}
	token := form.Get("token")
	where, hash := `access_hash = ?`, tokens.Hash(token)
	if token == "" {
		return nil, invalid("invalid_request", "there is no token")
	} else if strings.HasPrefix(token, refreshPrefix) {
		where, hash = `family_hash = ?`, tokens.Hash(secret(token).family())
	}
	return struct{}{}, s.change(r.Context(), where, hash, func(tx *store.Tx, g *grant) error { return g.remove(tx) })
}
