// Package mcpauth is the authorization server by which an MCP client, given only the address of /mcp, gets
// a token for it. People sign in as they do to the console. All its state is in the store, so any replica serves it.
package mcpauth

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/tokens"
)

const (
	resourcePath  = "/mcp"
	registerPath  = "/oauth/register"
	authorizePath = "/oauth/authorize"
	tokenPath     = "/oauth/token"
	revokePath    = "/oauth/revoke"

	maxBody = 16 << 10
)

// Server is safe for concurrent use.
type Server struct {
	db               *store.DB
	access           *access.Authenticator
	onOutage         func(error)
	consent, account access.Page
}

// New opens nothing. onOutage is told why a client got a 503, which the client is not.
func New(db *store.DB, a *access.Authenticator, onOutage func(error)) *Server {
	return &Server{db, a, onOutage, access.NewPage(consentText), access.NewPage(accountText)}
}

// OpenRoutes returns the routes that a client uses before it has a token, by ServeMux pattern.
func (s *Server) OpenRoutes() map[string]http.HandlerFunc {
	routes := map[string]http.HandlerFunc{
		"GET " + access.MetadataPath:                  s.answer(http.StatusOK, s.describeResource),
		"GET /.well-known/oauth-authorization-server": s.answer(http.StatusOK, s.describeServer),
		"POST " + registerPath:                        s.answer(http.StatusCreated, register),
		"POST " + tokenPath:                           s.answer(http.StatusOK, s.token),
		"POST " + revokePath:                          s.answer(http.StatusOK, s.revoke),
	}
	for _, pattern := range slices.Collect(maps.Keys(routes)) {
		_, path, _ := strings.Cut(pattern, " ")
		routes["OPTIONS "+path] = preflight
	}
	routes["OPTIONS "+resourcePath] = preflight
	return routes
}

// AllowAnyOrigin lets a client in a web page read the answer. Under "*" a browser shows a page no answer
// to a request that had cookies, so the page can act only with a token that it holds.
func AllowAnyOrigin(w http.ResponseWriter) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Access-Control-Expose-Headers", "WWW-Authenticate, Mcp-Session-Id, Retry-After")
}

func preflight(w http.ResponseWriter, _ *http.Request) {
	AllowAnyOrigin(w)
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	// MCP names some headers after a tool's inputs. The wildcard covers every header but Authorization.
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, *")
	w.WriteHeader(http.StatusOK)
}

// Pages returns the routes for a person of any role. Each needs their principal in the request's context.
func (s *Server) Pages() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"GET " + authorizePath:       s.ask,
		"POST " + authorizePath:      s.decide,
		"GET " + access.AccountPath:  s.showAccount,
		"POST " + access.AccountPath: s.endOwnGrant,
	}
}

// Authenticate is that of package access, for /mcp. It also takes the tokens of grants.
func (s *Server) Authenticate(r *http.Request) (access.Principal, error) {
	if token, given := access.Bearer(r); given && strings.HasPrefix(token, access.MCPPrefix) {
		return s.access.Find(r.Context(), func(tx *store.Tx) (access.Principal, error) {
			return s.holderOf(tx, token, s.resource(r))
		})
	}
	return s.access.Authenticate(r)
}

func (s *Server) holderOf(tx *store.Tx, token, resource string) (access.Principal, error) {
	g, err := findGrant(tx, `access_hash = ?`, tokens.Hash(token))
	switch {
	case err != nil:
		return access.Principal{}, err
	case g == nil || g.accessExpires <= tokens.Now(tx):
		return access.Principal{}, refused("the token has expired, or was replaced or revoked")
	case g.resource != resource:
		return access.Principal{}, refused("the token was not issued for %s", resource)
	}
	return s.agentOf(g)
}

func (s *Server) agentOf(g *grant) (access.Principal, error) {
	var h access.Holder
	if err := json.Unmarshal([]byte(g.holder), &h); err != nil {
		return access.Principal{}, err
	}
	return s.access.AgentFor(h)
}

func refused(format string, args ...any) error {
	return fault.Hinted(fault.New(fault.Auth, format, args...), "let the client sign in, or give it a service token")
}

func (s *Server) resource(r *http.Request) string { return s.access.Origin(r) + resourcePath }

// isResource allows for the ways in which a person may have typed the address. None at all means the only one there is.
func isResource(resource string, asked []string) bool {
	for _, one := range asked {
		one = strings.TrimSuffix(one, "/")
		if !strings.EqualFold(one, resource) && !strings.EqualFold(one+resourcePath, resource) {
			return false
		}
	}
	return true
}

func (s *Server) describeResource(r *http.Request) (any, error) {
	return map[string]any{
		"resource": s.resource(r), "resource_name": "errand", "authorization_servers": []string{s.access.Origin(r)},
		"bearer_methods_supported": []string{"header"},
	}, nil
}

func (s *Server) describeServer(r *http.Request) (any, error) {
	issuer, public := s.access.Origin(r), []string{"none"}
	return map[string]any{
		"issuer":                                         issuer,
		"registration_endpoint":                          issuer + registerPath,
		"authorization_endpoint":                         issuer + authorizePath,
		"token_endpoint":                                 issuer + tokenPath,
		"revocation_endpoint":                            issuer + revokePath,
		"response_types_supported":                       []string{"code"},
		"response_modes_supported":                       []string{"query"},
		"grant_types_supported":                          []string{codeGrant, refreshGrant},
		"code_challenge_methods_supported":               []string{"S256"},
		"token_endpoint_auth_methods_supported":          public,
		"revocation_endpoint_auth_methods_supported":     public,
		"authorization_response_iss_parameter_supported": true,
	}, nil
}

// oauthError is a refusal in the words of RFC 6749.
type oauthError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *oauthError) Error() string { return e.Description }

func invalid(code, format string, args ...any) error {
	return &oauthError{code, fmt.Sprintf(format, args...)}
}

// answer makes a route of a function that gives JSON.
func (s *Server) answer(success int, serve func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		status := success
		body, err := serve(r)
		if refusal, ok := errors.AsType[*oauthError](err); ok {
			status, body = http.StatusBadRequest, refusal
		} else if err != nil {
			s.onOutage(err)
			status, body = http.StatusServiceUnavailable, oauthError{"temporarily_unavailable", "try again shortly"}
			w.Header().Set("Retry-After", "1")
		}
		AllowAnyOrigin(w)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // the client has gone
	}
}
