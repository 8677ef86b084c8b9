package server

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/door/server/mcpauth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
)

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(client.Mark, "1")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if s.service.Simulation.Offline() {
		w.Header().Set(client.Simulated, "1")
	}
	s.mux.ServeHTTP(w, r)
}

// guard is all that stands before a route's handler.
func (s *Server) guard(rt route) http.HandlerFunc {
	probe := rt.pattern == health || rt.pattern == readiness
	authenticate, isMCP := s.access.Authenticate, strings.HasSuffix(rt.pattern, " /mcp")
	if isMCP {
		authenticate = s.oauth.Authenticate
	}
	return func(plain http.ResponseWriter, r *http.Request) {
		w, began := &response{ResponseWriter: plain, control: http.NewResponseController(plain)}, time.Now()
		var p access.Principal
		client, private := s.client(r)
		if !probe {
			defer func() { s.watch.request(rt.pattern, w.status, time.Since(began), p.Name, client) }()
		}
		if r = r.WithContext(r.Context()); r.ContentLength != 0 { // a copy, since net/http reads the first one's body
			r.Body = deadlineBody{r.Body, w.control}
			_ = w.control.SetReadDeadline(began.Add(idleTimeout)) // for a body that no handler reads
		}
		if isMCP { // a refusal too, which tells the client how to sign in
			mcpauth.AllowAnyOrigin(w)
		}
		refusal := func(err error) *fault.Error { return s.withOutcome(rt, w, r, p, err) }
		if !private && !probe {
			e := fault.New(fault.PolicyDenied, "plain HTTP is taken only from this machine or a trusted proxy")
			fail(w, refusal(fault.Hinted(e, "connect through the proxy")))
			return
		}
		if rt.may != nil {
			var err error
			if p, err = authenticate(r); err != nil {
				s.access.Refuse(w, r, refusal(err))
				return
			}
			if !rt.may(p) && access.WantsPage(r) {
				e := fault.New(fault.PolicyDenied, "you are signed in as %s, with the role %s, and may not open this page",
					p.Name, p.Role)
				s.access.ShowSignIn(w, r, http.StatusForbidden, fault.Hinted(e, "the console is for approvers and admins"))
				return
			} else if !rt.may(p) {
				fail(w, refusal(forbidden(p)))
				return
			}
			if err := s.checkSimulation(r); err != nil {
				fail(w, refusal(err))
				return
			}
			r = r.WithContext(access.With(store.For(r.Context(), p.Name, p.Tenant), p))
		}
		if rt.lane != nil {
			leave, err := rt.lane.take(p.Name, p.Tenant)
			if err != nil {
				turnAway(w, refusal(err))
				return
			}
			defer leave()
		}
		rt.handler(w, r)
	}
}

// checkSimulation refuses a client that takes its calls for a test's, unless they are.
func (s *Server) checkSimulation(r *http.Request) error {
	header := r.Header.Get(client.Simulation)
	if header == "" {
		return nil
	}
	wanted, err := url.ParseQuery(header)
	if err != nil {
		return fault.New(fault.Validation, "the header %s cannot be read: %w", client.Simulation, err)
	}
	return s.service.Simulation.Grant(wanted)
}

func forbidden(p access.Principal) error {
	limits := ""
	if p.Tenant != "" {
		limits = fmt.Sprintf(" for the tenant %q", p.Tenant)
	}
	if p.Only.Limits() {
		limits += " with only some tools"
	}
	e := fault.New(fault.PolicyDenied, "%s has the role %s%s, which may not do this", p.Name, p.Role, limits)
	return fault.Hinted(e, "ask a person who may")
}

// client returns who is calling, for the log, and whether the token was hidden from the network on its way.
func (s *Server) client(r *http.Request) (address string, private bool) {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // the zero value is in no range
	ip := peer.Addr().Unmap()
	proxy := func(ip netip.Addr) bool {
		return slices.ContainsFunc(s.opts.Proxies, func(p netip.Prefix) bool { return p.Contains(ip) })
	}
	private = r.TLS != nil || ip.IsLoopback() || proxy(ip)
	// Each proxy appends its peer, so only the end of the list is to be believed.
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		earlier, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !proxy(ip) {
			break
		}
		ip = earlier.Unmap()
	}
	return ip.String(), private
}
