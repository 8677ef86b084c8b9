package auth

import "github.com/errand/errand/internal/text/redact"

// StandIn returns a credential that has a mask in each place that the call's arguments leave open. It is for a call
// that reaches no provider.
func StandIn(n Need) *Credential {
	c := Given(n)
	if n.Auth != nil {
		for _, place := range Places(n.Auth) {
			if !c.has(place) {
				c.parts = append(c.parts, part{place.In, place.Name, redact.Secret(place.Value)})
			}
		}
	}
	c.advice = "the call is simulated, so the refusal is the tape's or that of ERRAND_FAULTS"
	return c
}
