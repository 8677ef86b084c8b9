package publicnet

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

func TestOnlyPublicAddressesAreDialled(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	var dialer Dialer
	transport := &http.Transport{Proxy: Proxy, DialContext: dialer.Dial, DisableKeepAlives: true}
	byName := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	req := httptest.NewRequestWithContext(t.Context(), http.MethodGet, byName, nil)
	resp, err := transport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	if dialer.Check(t.Context(), req.URL) != nil || dialer.Check(Only(t.Context()), req.URL) == nil {
		t.Error("a connection that was left open is not kept from a stranger's request alone")
	}
	if resp, err = transport.RoundTrip(req.WithContext(Only(t.Context()))); err == nil {
		resp.Body.Close()
		t.Fatal("a name that leads to this machine was called")
	} else if !strings.Contains(err.Error(), "leads to a private address") {
		t.Errorf("the error is %v", err)
	}
}

func TestWhichAddressesArePublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "203.0.113.9 2001:db8::9 ::ffff:203.0.113.9 64:ff9b::203.0.113.9",
		false: "127.0.0.1 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 0.0.0.0 255.255.255.255 224.0.0.1 " +
			":: ::1 fd00::1 fe80::1%eth0 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::",
	} {
		for _, address := range strings.Fields(addresses) {
			if Has(netip.MustParseAddr(address)) != want {
				t.Errorf("%s is public: %v", address, !want)
			}
		}
	}
}
