//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"
)

func TestSigningInBehindAProxy(t *testing.T) {
	t.Parallel()
	s := newSite(withThings(t, serve(t, answerOK)), siteOptions{})
	b := newBrowser(t)
	link := s.url + "/console/#/integrations"
	b.signIn(link, "ada")
	b.await("nav")
	if at := evaluate[string](b, "location.href"); at != link {
		t.Errorf("at %s", at)
	}
	token := s.token("bot")
	s.agent(t, token).exec("things.list")
	if status, who := s.do(t, token, "GET /v1/whoami", ""); status != http.StatusOK || !strings.Contains(string(who), "bot") {
		t.Errorf("%d %s", status, who)
	}
}
