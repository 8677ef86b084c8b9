package mcpcall

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/project"
)

func TestAServerThatWantsAClientCertificateSaysSo(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	pool := &Pool{Transport: server.Client().Transport}
	var f *engine.AttemptFailure
	for range 20 { // the server's reset can overtake its alert
		_, f = pool.List(t.Context(), Server{Integration: &project.Integration{Provider: "a"}, Endpoint: server.URL})
		if strings.Contains(f.Err.Hint, `"tls": true`) && f.Arrival == engine.Unsent && !f.Transient {
			return
		}
	}
	t.Errorf("got %+v: %v", f, f.Err)
}
