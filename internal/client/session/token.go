package session

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/redact"
)

const (
	signIn = "run `errand login`"
	// A caller whose token still works spends no longer than this on retrying its renewal.
	earlyTimeout = 5 * time.Second
)

// Token returns the bearer token for a server: the service token in the process
// environment, or else that of the session under home, renewed if it is due.
// Call it for each request. With neither, the error is Auth.
func Token(ctx context.Context, home string, server Server) (redact.Secret, error) {
	if token, err := serviceToken(); token != "" || err != nil {
		return token, err
	}
	s := sessionsIn(home)
	r, err := s.read(ctx, server)
	if r != nil && !r.Token.Fresh() {
		r, err = s.current(ctx, home, server)
	}
	switch {
	case err != nil:
		return "", err
	case r == nil:
		return "", fault.Hinted(fault.New(fault.Auth, "you are not signed in to %s", server.Origin),
			signIn+", or set ERRAND_TOKEN to a service token")
	}
	return redact.Secret(r.Token.Access), nil
}

// TokenVariable names the variable that holds a service token, or is empty.
// It never looks in .env, which whoever can write to a project could fill.
func TokenVariable() string {
	for _, name := range []string{"ERRAND_TOKEN", "SWYTCHCODE_TOKEN"} {
		if strings.TrimSpace(os.Getenv(name)) != "" {
			return name
		}
	}
	return ""
}

func serviceToken() (redact.Secret, error) {
	return ParseToken(TokenVariable(), os.Getenv(TokenVariable()))
}

// ParseToken checks a token as a person has given it. name says where.
func ParseToken(name, text string) (redact.Secret, error) {
	text = strings.TrimSpace(text)
	if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }) {
		e := fault.New(fault.Auth, "%s holds a space, a quote or another character that no token has", name)
		return "", fault.Hinted(e, "set it to the token alone")
	}
	return redact.Secret(text), nil
}

// current holds the lock over the read, the exchange and the save, so that any
// number of processes make one exchange. It returns nil after a logout.
func (s sessions) current(ctx context.Context, home string, server Server) (*record, error) {
	queued := time.Now()
	unlock, err := s.Lock(ctx, server.Origin)
	if err != nil {
		return nil, err
	}
	defer unlock()
	r, err := s.read(ctx, server)
	if r == nil {
		return nil, err
	}
	switch {
	case r.Token.Fresh():
	case r.Dead, r.Token.Refresh == "":
	case r.Failure != nil && r.Failed.After(queued): // the caller ahead in the queue spent the budget
	case r.Doubt && r.Token.Usable():
		// Reusing a spent token can revoke the grant, so that waits until nothing is left to lose.
	default:
		if err := s.renew(ctx, home, server, r); err != nil {
			return nil, err
		}
		if r.Failure == nil {
			return r, nil
		}
	}
	if r.Token.Usable() {
		return r, nil
	}
	if r.Failure == nil {
		return nil, fault.Hinted(fault.New(fault.Auth, "your session at %s has expired", server.Origin), signIn)
	}
	e := *r.Failure
	e.Message = "your session at " + server.Origin + " could not be renewed: " +
		strings.TrimPrefix(e.Message, oauth.NoToken)
	if e.Category == fault.Auth {
		return nil, fault.Hinted(&e, signIn)
	}
	return nil, fault.Hinted(&e, "the session is kept; try again later")
}

// renew records in r, and in the file, how the exchange ended.
func (s sessions) renew(ctx context.Context, home string, server Server, r *record) error {
	// A kill leaves this mark, and a file that cannot be written fails before the token is spent.
	doubted, limited := r.Doubt, ctx
	r.Doubt = true
	if err := s.write(ctx, server, r); err != nil {
		return err
	}
	if r.Token.Usable() {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, earlyTimeout)
		defer cancel()
	}
	token, err := exchange(home, func(x *oauth.Exchange) (oauth.Token, error) {
		return x.Refresh(limited, &r.Client, r.Token)
	})
	failure, answered := errors.AsType[*oauth.Failure](err)
	switch {
	case err == nil && token.Access == "":
		r.Token.Refresh, r.Dead, r.Failure = token.Refresh, true,
			fault.New(fault.Auth, "the provider gives no ID token on a refresh")
	case err == nil:
		r.Token, r.Doubt, r.Failure = token, false, nil
	default:
		r.Doubt, r.Dead = doubted || answered && failure.Doubt, answered && failure.Dead()
		r.Token.Due = time.Now().Add(time.Until(r.Token.Expires) / 2)
		if ctx.Err() == nil || r.Dead { // one caller's interrupt is no answer for the rest
			r.Failure, r.Failed = fault.From(err, fault.Timeout), time.Now()
		}
	}
	if err := s.write(ctx, server, r); err != nil {
		return err
	}
	return ctx.Err()
}

// exchange runs a grant for an ID token. Its requests go in this machine's audit, as every token request does.
func exchange(home string, grant func(*oauth.Exchange) (oauth.Token, error)) (oauth.Token, error) {
	policy, err := execution.Resolve(execution.Sources{})
	if err != nil {
		return oauth.Token{}, err
	}
	db := store.New(home)
	defer db.Close()
	x := &oauth.Exchange{Transport: http.DefaultTransport, Policy: policy, DB: db,
		Row: audit.Attempt{Integration: "errand-server"}}
	return x.Identity(grant)
}
