package access

import "testing"

func TestGoogleProvesADomainByItsClaim(t *testing.T) {
	for issuer, want := range map[string]string{google: "hd", "https://id.example.com": ""} {
		s, err := readSettings([]string{
			"ERRAND_OIDC_ISSUER=" + issuer, "ERRAND_OIDC_CLIENT_ID=errand", "ERRAND_OIDC_AGENTS=domain:example.com",
		})
		if err != nil || s.domainClaim != want {
			t.Errorf("%s gave %+v, %v", issuer, s, err)
		}
	}
}
