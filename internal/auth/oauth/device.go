package oauth

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/errand/errand/internal/fault"
)

// pollStep is the default interval of RFC 8628, and what slow_down adds to it.
const pollStep = 5 * time.Second

// Device runs the device flow: the user enters a code on any other machine.
func (x *Exchange) Device(ctx context.Context, c *Client, deviceURL string, show func(Prompt)) (Token, error) {
	r, err := x.post(ctx, post{client: c, url: deviceURL, form: c.scoped(url.Values{}), wants: "device_code"})
	if err != nil {
		return Token{}, err
	}
	// Google says verification_url.
	prompt := Prompt{URL: cmp.Or(r.text("verification_uri_complete"), r.text("verification_uri"),
		r.text("verification_url")), UserCode: r.text("user_code")}
	if page, err := url.Parse(prompt.URL); err != nil || page.Scheme != "https" && page.Scheme != "http" {
		return Token{}, fault.New(fault.Auth, "the authorization server named no web page at which to enter the code")
	}
	show(prompt)

	interval := max(cmp.Or(r.seconds("interval"), pollStep), time.Second)
	expired := time.After(cmp.Or(r.seconds("expires_in"), consentTimeout))
	form := url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:device_code"},
		"device_code": {r.text("device_code")}}
	for {
		select {
		case <-time.After(interval):
		case <-expired:
			return Token{}, fault.New(fault.Auth, "the code expired before access was granted")
		case <-ctx.Done():
			return Token{}, ctx.Err()
		}
		t, err := x.token(ctx, c, form, singleUse)
		failure, failed := errors.AsType[*Failure](err)
		switch {
		case failed && failure.Code == "authorization_pending":
		case failed && (failure.Code == "slow_down" || failure.transient):
			interval += pollStep
		default:
			return t, err
		}
	}
}
