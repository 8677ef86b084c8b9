package server

import (
	"net/http"

	"github.com/errand/errand/internal/auth/link"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/door/server/linkpage"
	"github.com/errand/errand/internal/service"
)

// connectionRoutes has each route under a tenant for an app, and again without one for the team's own credentials.
func (s *Server) connectionRoutes() []route {
	app, admin := access.Principal.MayManage, access.Principal.MayAdminister
	// These wait for providers, and anyone can ask for a page, so neither kind may fill the lane of the rest.
	changes, pages := &lane{limit: 64}, &lane{limit: 64}
	all := []route{
		question(s, service.ListConnections(), app, s.others),
		question(s, service.ListConnections().For(""), app, s.others),
		question(s, service.Connect(), app, changes),
		question(s, service.Connect().For(""), admin, changes),
		question(s, service.Disconnect(), app, changes),
		question(s, service.Disconnect().For(""), admin, changes),
		s.linkRoute(service.CreateLink(), app),
		s.linkRoute(service.CreateLink().For(""), admin),
		question(s, service.ConfirmLink(), app, s.others),
		question(s, service.ListCredentials(), app, s.others),
	}
	for pattern, handler := range linkpage.Routes(s.service.Links(), s.opts.Log) {
		all = append(all, route{pattern: pattern, lane: pages, handler: handler})
	}
	return all
}

// linkRoute tells the service at which address the server was reached.
func (s *Server) linkRoute(op service.Op[link.Request, link.Link], may func(access.Principal) bool) route {
	rt := question(s, op, may, s.others)
	rt.handler = func(w http.ResponseWriter, r *http.Request) {
		q, made := link.Request{}, link.Link{}
		err := decodeRequest(r, &q)
		if err == nil {
			q.Server = s.access.Origin(r)
			made, err = op.Ask(r.Context(), s.service, access.From(r.Context()).Caller(), q)
		}
		if err != nil {
			fail(w, err)
			return
		}
		reply(w, http.StatusOK, made)
	}
	return rt
}
