package access

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/tokens"
)

const (
	sessionCookie = "errand_session"
	// The provider is not asked again during a session, so this bounds how long someone whom it has removed stays in.
	sessionLife = 8 * time.Hour
)

// secure is false only for plain HTTP on loopback. The header needs no trusted
// proxy, since it can only make a cookie stricter.
func secure(r *http.Request) bool {
	return r.TLS != nil || !project.Loopback(r.Host) || r.Header.Get("X-Forwarded-Proto") == "https"
}

// Origin returns the scheme and host at which the client of r reaches the server.
func (a *Authenticator) Origin(r *http.Request) string {
	switch {
	case a.provider != nil && a.provider.redirectURL != "":
		origin, _, _ := strings.Cut(a.provider.redirectURL, callbackPath)
		return origin
	case secure(r):
		return "https://" + strings.TrimSuffix(lowerASCII(r.Host), ":443")
	}
	return "http://" + lowerASCII(r.Host)
}

// cookieName has a prefix that keeps a neighbouring subdomain from setting the cookie.
func cookieName(r *http.Request, name string) string {
	if secure(r) {
		return "__Host-" + name
	}
	return name
}

func readCookie(r *http.Request, name string) string {
	c, err := r.Cookie(cookieName(r, name))
	if err != nil {
		return ""
	}
	return c.Value
}

// setCookie removes the cookie if life is negative. Strict would withhold it
// when the provider, or a link in a chat, sends the browser here.
func setCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r, name), Value: value, Path: "/", MaxAge: int(life / time.Second),
		HttpOnly: true, Secure: secure(r), SameSite: http.SameSiteLaxMode,
	})
}

// sameOrigin refuses a change that another site's page asks for. SameSite alone
// would let in a neighbouring subdomain, or another port.
func sameOrigin(r *http.Request) error {
	if new(http.CrossOriginProtection).Check(r) != nil {
		return refused("use the console's own pages, or send a bearer token", "the request came from another site's page")
	}
	return nil
}

// begin starts a session, in place of any that the browser has, for a person or else for a service token.
func (a *Authenticator) begin(w http.ResponseWriter, r *http.Request, who *person, tokenHash string) error {
	secret := tokens.NewSecret()
	described, _ := json.Marshal(who) // plain data always marshals
	err := a.db.Write(r.Context(), store.Key("sessions"), func(tx *store.Tx) error {
		err := tx.Exec(`DELETE FROM console_sessions WHERE expires_at <= ? OR hash = ?`,
			tokens.Now(tx), tokens.Hash(readCookie(r, sessionCookie)))
		if err != nil {
			return err
		}
		return tx.Exec(`INSERT INTO console_sessions (hash, token_hash, person, expires_at) VALUES (?, ?, ?, ?)`,
			tokens.Hash(secret), tokenHash, string(described), tokens.Now(tx).Add(sessionLife))
	})
	if err != nil {
		return a.outage("its store", err)
	}
	setCookie(w, r, sessionCookie, secret, sessionLife)
	return nil
}

// sessionHolder finds the role afresh, so that a revoked token or a changed setting holds for open sessions too.
func (a *Authenticator) sessionHolder(tx *store.Tx, secret string) (Principal, error) {
	var tokenHash, described string
	var who person
	found, err := tx.Get([]any{&tokenHash, &described, &who.expires},
		`SELECT token_hash, person, expires_at FROM console_sessions WHERE hash = ? AND expires_at > ?`,
		tokens.Hash(secret), tokens.Now(tx))
	switch {
	case err != nil:
		return Principal{}, err
	case found && tokenHash != "":
		return tokenHolder(tx, tokenHash)
	case found && a.provider != nil && json.Unmarshal([]byte(described), &who) == nil:
		return a.provider.principal(who)
	}
	return Principal{}, refused(reload, "your session has ended")
}

func (a *Authenticator) signOut(w http.ResponseWriter, r *http.Request) error {
	if err := sameOrigin(r); err != nil {
		return err
	}
	secret := readCookie(r, sessionCookie)
	if secret == "" {
		return a.anonymous()
	}
	// Reading first keeps a stranger from taking a lock.
	known, key := false, tokens.Hash(secret)
	err := a.db.Read(r.Context(), func(tx *store.Tx) (err error) {
		known, err = tx.Get([]any{new(string)}, `SELECT hash FROM console_sessions WHERE hash = ?`, key)
		return err
	})
	if known {
		err = a.db.Durable(r.Context(), store.Key("sessions"), func(tx *store.Tx) error {
			return tx.Exec(`DELETE FROM console_sessions WHERE hash = ?`, key)
		})
	}
	if err != nil {
		return a.outage("its store", err)
	}
	setCookie(w, r, sessionCookie, "", -time.Second)
	if !known {
		return a.anonymous()
	}
	SeeOther(w, a.console)
	return nil
}
