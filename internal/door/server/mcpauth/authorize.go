package mcpauth

import (
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/tokens"
)

//go:embed consent.html
var consentText string

// request is what a client asks a person for.
type request struct {
	client                     client
	redirect, challenge, state string
}

// consentForm is what the consent page shows: a question, or why there is none.
type consentForm struct {
	Problem                     string
	Who                         access.Principal
	Client, Destination, Action string
	Days                        int
}

func (s *Server) readRequest(r *http.Request) (q request, err error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if _, bearer := access.Bearer(r); bearer { // or a token that lasts an hour could be traded for a grant
		return q, errors.New("consent is given in a browser that has signed in, and not with a bearer token")
	} else if err != nil || len(r.URL.RequestURI()) > access.LongestNext {
		return q, fmt.Errorf("its address cannot be read, or is longer than %d bytes", access.LongestNext)
	}
	if err := checkSingle(query); err != nil {
		return q, err
	}
	if q.client, err = clientOf(query.Get("client_id")); err != nil {
		return q, err
	}
	var registered bool
	q.redirect, registered = q.client.redirectFor(query.Get("redirect_uri"))
	q.challenge, q.state = query.Get("code_challenge"), query.Get("state")
	digest, err := base64.RawURLEncoding.DecodeString(q.challenge)
	switch {
	case !registered:
		return q, errors.New("its redirect_uri is not one that it registered")
	case query.Get("response_type") != "code":
		return q, errors.New("its response_type is not code")
	case query.Get("code_challenge_method") != "S256" || err != nil || len(digest) != 32:
		return q, errors.New("it has no code_challenge by the method S256")
	case !isResource(s.resource(r), query["resource"]):
		return q, fmt.Errorf("it asks for another resource than %s", s.resource(r))
	}
	return q, nil
}

// checkSingle refuses a parameter that is given twice, which two readers could take in two ways.
func checkSingle(params url.Values) error {
	for name, values := range params {
		if len(values) > 1 && name != "resource" {
			return invalid("invalid_request", "a parameter is given twice")
		}
	}
	return nil
}

// ask always asks, and shows a fault rather than redirect with it: anyone can register any address.
func (s *Server) ask(w http.ResponseWriter, r *http.Request) {
	q, err := s.readRequest(r)
	if err != nil {
		s.consent.Show(w, http.StatusBadRequest, consentForm{Problem: err.Error()})
		return
	}
	s.consent.Show(w, http.StatusOK, consentForm{
		Who: access.From(r.Context()), Client: q.client.shownName(), Destination: destination(q.redirect),
		Action: r.URL.RequestURI(), Days: int(grantLife.Hours() / 24),
	})
}

// decide takes the consent page's form. The session's own check has refused one from another origin.
func (s *Server) decide(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	q, err := s.readRequest(r)
	if err != nil {
		s.consent.Show(w, http.StatusBadRequest, consentForm{Problem: err.Error()})
		return
	}
	answer := url.Values{"iss": {s.access.Origin(r)}}
	if q.state != "" {
		answer.Set("state", q.state)
	}
	if r.PostFormValue("decision") != "allow" {
		answer.Set("error", "access_denied")
	} else if code, err := s.allow(r, q); err != nil {
		s.onOutage(err)
		answer.Set("error", "temporarily_unavailable")
	} else {
		answer.Set("code", code)
	}
	separator := "?"
	if strings.Contains(q.redirect, "?") {
		separator = "&"
	}
	access.SeeOther(w, q.redirect+separator+answer.Encode())
}

// allow stores a grant, of which the code is the first secret.
func (s *Server) allow(r *http.Request, q request) (code string, _ error) {
	p := access.From(r.Context())
	holder, key := p.Holder()
	described, _ := json.Marshal(holder) // plain data always marshals
	family := tokens.NewSecret()
	code = family + tokens.NewSecret()
	g := &grant{
		id: store.NewID("grant"), holderKey: key, holderName: p.Name, holder: string(described),
		clientID: q.client.id(), redirect: q.redirect, resource: s.resource(r), challenge: q.challenge,
		familyHash: tokens.Hash(family), secretHash: tokens.Hash(code), accessHash: tokens.Hash(tokens.NewSecret()),
	}
	return code, s.db.Write(r.Context(), store.Key("new grant"), func(tx *store.Tx) error {
		now := tokens.Now(tx)
		g.created, g.renewed, g.expires = now, now, now.Add(grantLife)
		if p.TokenID != "" && p.Expires != 0 {
			g.expires = min(g.expires, p.Expires)
		}
		return g.insert(tx)
	})
}
