//go:build e2e

package e2e

import (
	"bytes"
	"strings"
	"testing"
)

// isAt waits for the console, which must be at this address.
func (b browser) isAt(address string) {
	b.t.Helper()
	b.await("nav")
	if at := evaluate[string](b, "location.href"); at != address {
		b.t.Fatalf("at %s, want %s", at, address)
	}
}

// isRefused waits for the sign-in page with a reason.
func (b browser) isRefused(reason ...string) {
	b.t.Helper()
	b.await("[role=alert]")
	b.see("[role=alert]", reason...)
}

func TestSigningInWithGoogle(t *testing.T) {
	t.Parallel()
	s := newSite(withThings(t, serve(t, answerOK)), siteOptions{
		Shape: "google", People: map[string]map[string]any{"personal": {"hd": nil}, "bot": {"hd": nil}},
		env: []string{"ERRAND_OIDC_APPROVERS=domain:example.com"},
	})
	b, link := newBrowser(t), s.url+"/console/#/integrations"
	asAda := func() {
		t.Helper()
		b.click("form[action='/auth/login'] button")
		b.await("[name=login]")
		evaluate[string](b, `document.querySelector("[name=login]").value = ""`)
		b.answerProvider("ada")
		b.isAt(link)
	}

	b.toProvider(link)
	b.click("a[href$='/abort']")
	b.isRefused("cancelled")
	b.open(evaluate[string](b, "location.href"))
	b.isRefused("cancelled")
	asAda()

	// The address is verified and at the domain, but the account is not the domain's.
	b.signIn(link, "personal")
	b.isRefused("has no role", "no domain (hd)")
	asAda()

	b.signIn(link, "bot")
	b.isRefused("bot@example.com, with the role agent")
	b.write("#token", s.token("narrow")+"\r")
	b.see("[role=alert]", "narrow, with the role agent")
	b.write("#token", s.token("ops", "--role", "approver")+"\r")
	b.isAt(link)

	// Google's device flow wants the client's secret, and its id in the form.
	u := s.agent(t, "")
	if out := u.expect(0, u.login()).Stdout; !bytes.Contains(out, []byte(`"approver"`)) {
		t.Errorf("got %s", out)
	}
	u.exec("things.list")
	if out := u.run("logout", "--json").Stdout; !decode[struct{ Revoked bool }](t, out).Revoked {
		t.Errorf("got %s", out)
	}
}

func TestSigningInWithEntraForOneTenant(t *testing.T) {
	t.Parallel()
	s := newSite(withThings(t, serve(t, answerOK)), siteOptions{
		Shape: "entra", People: map[string]map[string]any{
			"ada": {"org": "acme"}, "guest": {"org": "acme", "email": "root@example.com", "xms_edov": false},
		},
		env: []string{"ERRAND_OIDC_TENANT_CLAIM=org", "ERRAND_OIDC_ALL_TENANTS=email:root@example.com"},
	})
	app := s.agent(t, s.token("web", "--role", "app"))
	for tenant, tool := range map[string]string{"acme": "things.list", "rival": "things.create"} {
		minted := strings.TrimSpace(string(app.run("token", "create", "--tenant", tenant, "--only", tool).Stdout))
		s.agent(t, minted).exec(tool)
	}
	b, link := newBrowser(t), s.url+"/console/#/calls"

	b.signIn(link, "root")
	b.isAt(link)
	b.see("main", "things.list", "things.create")
	b.signIn(link, "ada")
	b.isAt(link)
	if b.see("main", "things.list"); strings.Contains(b.text("main"), "things.create") {
		t.Errorf("ada is shown %s", b.text("main"))
	}
	b.open(s.url + "/auth/account")
	b.see("main", "ada@example.com", "for the tenant acme")

	b.signIn(link, "grace")
	b.isRefused("has no tenant")
	b.signIn(link, "guest")
	b.isRefused("no verified email address")
}
