package project

import (
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/internal/text/doc"
)

func withSites(t *testing.T, patterns string) (*Integration, error) {
	entry, err := doc.ParseJSON("entry", []byte(`{"version":"1","production_endpoint":"https://{site}.example.com/api/v2",
		"tenant_endpoints":["`+strings.ReplaceAll(patterns, " ", `","`)+`"]}`))
	if err != nil {
		t.Fatal(err)
	}
	return ParseIntegration("manifest.json", "shop.shop", entry)
}

func TestASiteMustMatchTheList(t *testing.T) {
	const wild, anyone = "https://*.example.com", "https://*"
	for _, c := range []struct{ patterns, baseURL, want string }{
		{wild, "https://acme.example.com", "https://acme.example.com/api/v2 public"},
		{wild, " HTTPS://Acme.Example.com.:0443/ ", "https://acme.example.com/api/v2 public"},
		{wild, "https://eu.acme.example.com/other/", "https://eu.acme.example.com/other public"},
		{wild + "/api", "https://acme.example.com", "https://acme.example.com/api/v2 public"},
		{wild + "/rest", "https://acme.example.com", "https://acme.example.com/rest public"},
		{wild + ":*", "https://acme.example.com:8443", "https://acme.example.com:8443/api/v2 public"},
		{"https://example.com/ex/*", "https://example.com/ex/A-1/x", "https://example.com/ex/A-1/x"},
		{anyone + " https://git.example.org", "https://git.example.org", "https://git.example.org/api/v2"},
		{anyone + " https://10.0.0.7", "https://10.0.0.7", "https://10.0.0.7/api/v2"},
		{"https://*.corp.internal", "https://git.corp.internal", "https://git.corp.internal/api/v2"},
		{"http://[::1]:*", "http://[0:0::1]:81", "http://[::1]:81/api/v2"},
		{anyone, "https://example.org", "https://example.org/api/v2 public"},
	} {
		i, err := withSites(t, c.patterns)
		if err != nil {
			t.Fatal(err)
		}
		site, err := i.Site(Production, c.baseURL)
		if got := site.Endpoint + map[bool]string{true: " public"}[site.PublicOnly]; got != c.want || err != nil {
			t.Errorf("%q under %s is %q, %v; want %s", c.baseURL, c.patterns, got, err, c.want)
		}
	}
	for patterns, refused := range map[string]string{
		wild: `acme.example.com https://example.com https://acmeexample.com https://.example.com https://*.example.com
			https://acme.example.com.example.net http://acme.example.com https://acme.example.com:8443
			https://example.net/.example.com https://example.net?.example.com https://example.net#.example.com
			https://example.net\.example.com https://a@b.example.com https://b.example.com:x@example.net
			https://example.net%2f.example.com https://ácme.example.com https://acme.example.com/{token}`,
		"https://example.com/ex/*": `https://example.com https://example.com/ex https://example.com/exit/a
			https://example.com/ex/.. https://example.com/ex/%2e%2e https://example.com/ex//a https://example.com/ex/*`,
		anyone: `https://localhost https://a.localhost https://db https://db.internal https://127.0.0.1 https://10.1.2.3
			https://[::1] https://[::ffff:192.168.0.1] https://[fe80::1%25eth0]
			https://2130706433 https://0x7f.1 https://0.0.0.0`,
		"http://*.example.com": "http://acme.example.com",
	} {
		i, err := withSites(t, patterns)
		if err != nil {
			t.Fatal(err)
		}
		for _, baseURL := range strings.Fields(refused) {
			if site, err := i.Site(Production, baseURL); err == nil {
				t.Errorf("%s under %s is taken, as %+v", baseURL, patterns, site)
			}
		}
	}
}

func TestAFaultyPatternIsNamed(t *testing.T) {
	const faulty = "*.example.com https://*example.com https://a.*.com https://example.com/a* ftp://a.com *"
	for _, pattern := range strings.Fields(faulty) {
		_, err := withSites(t, "https://example.com "+pattern)
		if !strings.Contains(fmt.Sprint(err), "tenant_endpoints[1]") {
			t.Errorf("%s gave %v", pattern, err)
		}
	}
}
