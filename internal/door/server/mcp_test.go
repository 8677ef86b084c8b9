package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/testing/rig"
)

func TestAWebPageReachesMCPWithATokenAndNotWithACookie(t *testing.T) {
	tm := newTeam(t, `{}`)
	r, token := tm.replica(Options{}), tm.token("bot", access.Admin, "")
	ask := func(route, body string, header ...string) *httptest.ResponseRecorder {
		method, path, _ := strings.Cut(route, " ")
		req, w := httptest.NewRequest(method, r.url+path, strings.NewReader(body)), httptest.NewRecorder()
		req.RemoteAddr, req.Header = "127.0.0.1:1", http.Header{
			"Origin": {"https://chat.example.org"}, "Content-Type": {"application/json"},
			"Accept": {"application/json, text/event-stream"},
		}
		for i := 0; i < len(header); i += 2 {
			req.Header.Set(header[i], header[i+1])
		}
		r.ServeHTTP(w, req)
		rig.Equal(t, "", w.Header().Get("Access-Control-Allow-Credentials"))
		return w
	}
	const allowed, initialize = "Access-Control-Allow-Origin", `{"jsonrpc":"2.0","id":1,"method":"initialize",
		"params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"page","version":"1"}}}`

	w := ask("OPTIONS /mcp", "")
	rig.Equal(t, "200 * Authorization, *", w.Code, w.Header().Get(allowed), w.Header().Get("Access-Control-Allow-Headers"))
	w = ask("POST /mcp", initialize)
	rig.Equal(t, "401 *", w.Code, w.Header().Get(allowed))
	rig.Says(t, w.Header().Get("Access-Control-Expose-Headers"), "WWW-Authenticate", "Mcp-Session-Id")
	w = ask("POST /mcp", initialize, "Authorization", "Bearer "+token)
	rig.Equal(t, "200 * true", w.Code, w.Header().Get(allowed), w.Header().Get("Mcp-Session-Id") != "")

	w = ask("POST /auth/login", "token="+token, "Origin", r.url, "Content-Type", "application/x-www-form-urlencoded")
	cookie, _, _ := strings.Cut(w.Header().Get("Set-Cookie"), ";")
	rig.Equal(t, "200", ask("POST /mcp", initialize, "Cookie", cookie, "Origin", r.url).Code)
	rig.Equal(t, "401", ask("POST /mcp", initialize, "Cookie", cookie).Code)

	for _, route := range []string{"OPTIONS /v1/exec", "GET /v1/calls", "GET /console/api/status"} {
		rig.Equal(t, route, route+ask(route, "", "Authorization", "Bearer "+token).Header().Get(allowed))
	}
}
