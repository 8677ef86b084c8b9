package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// Preview returns the request of a prepared call as a dry run shows it.
func (c *Call) Preview(ctx context.Context) (*api.Preview, error) {
	masks := c.masks()
	if c.makesKey() {
		masks = append(masks, c.shownKey())
	}
	p, err := c.show(ctx, masks)
	if err == nil {
		p.Warnings = c.RequestWarnings()
	}
	return p, err
}

func (c *Call) shownKey() request.Extra {
	return request.Extra{In: c.key.In, Name: c.key.Name,
		Value: cmp.Or(c.ownKey(), c.Request.Key, "<a new key for each call>")}
}

// shownForApproval is the request as a person is asked to approve it.
func (c *Call) shownForApproval(ctx context.Context) (*api.Preview, error) {
	p, err := c.show(ctx, slices.Concat(c.credential.Masked(), c.given().Masked()))
	if err == nil {
		c.hideCookies(p)
	}
	return p, err
}

// hideCookies is for a request that others than its caller will see.
func (c *Call) hideCookies(p *api.Preview) {
	if p.Headers["Cookie"] == "" {
		return
	}
	cookies := strings.Split(p.Headers["Cookie"], "; ")
	for i, cookie := range cookies {
		// One that the description does not declare is most likely a session.
		if name, _, _ := strings.Cut(cookie, "="); !c.Args.Args().Obj("params").Has(name) {
			cookies[i] = name + "=" + redact.Mark
		}
	}
	p.Headers["Cookie"] = strings.Join(cookies, "; ")
}

// show returns the request with these values in their places, and no password.
func (c *Call) show(ctx context.Context, masks []request.Extra) (*api.Preview, error) {
	wire, err := c.encodeMasked(ctx, masks)
	if err != nil {
		return nil, err
	}
	p := &api.Preview{Method: wire.Method, URL: c.Secrets.String(wire.URL.String()), Headers: map[string]string{}}
	p.Body = validJSON(c.Secrets.Bytes(doc.Marshal(wire.Preview())))
	for name, values := range wire.Header {
		p.Headers[name] = c.Secrets.String(strings.Join(values, ", "))
	}
	return p, nil
}

func (c *Call) encodeMasked(ctx context.Context, masks []request.Extra) (*request.Wire, error) {
	shown := *c
	if args := c.Args.Args(); approval.MaskArgs(c.Entry.Tool, args, c.parent.Passwords(ctx)) {
		if err := shown.bind(args, true); err != nil { // a mask fits no schema
			return nil, err
		}
	}
	return shown.Args.Encode(c.Endpoint, masks...)
}

// Masked returns the request with masks for its credential and passwords, and this text for its idempotency key.
// The set has all that it hides, but for the key.
func (a *Attempt) Masked(ctx context.Context, key string) (*request.Wire, redact.Set, error) {
	masks := a.masks()
	if a.Keyed() {
		masks = append(masks, request.Extra{In: a.key.In, Name: a.key.Name, Value: key})
	}
	wire, err := a.encodeMasked(ctx, masks)
	return wire, a.secretsAndPasswords(ctx), err
}

// secretsAndPasswords adds the passwords in the call's arguments to its secrets.
func (c *Call) secretsAndPasswords(ctx context.Context) redact.Set {
	secrets := c.Secrets
	for _, password := range append(approval.Passwords(c.Entry.Tool, c.Args.Args()), c.parent.Passwords(ctx)...) {
		secrets = secrets.With(redact.Secret(password))
	}
	return secrets
}

// validJSON returns masked JSON as its text if a secret of digits stood in a number.
func validJSON(masked []byte) []byte {
	if json.Valid(masked) {
		return masked
	}
	return doc.Marshal(string(masked))
}

// DryRun checks a call and returns its request. It needs no credential, and records nothing.
func (*Engine) DryRun(ctx context.Context, c *Call) (*api.Preview, error) {
	if err := c.Prepare(); err != nil {
		return nil, err
	}
	if err := c.Rehearse(ctx); err != nil {
		return nil, err
	}
	return c.Preview(ctx)
}

// Demo checks a call and answers it from the description's examples. It needs no endpoint.
func (e *Engine) Demo(ctx context.Context, c *Call) (tool.Demo, error) {
	if err := e.Validate(c); err != nil {
		return tool.Demo{}, err
	}
	c.Target = api.Target{Method: c.Entry.Tool.Method, URL: c.Entry.Tool.Path}
	if _, err := c.build(); err != nil && c.Endpoint != "" {
		return tool.Demo{}, err
	}
	if err := c.Rehearse(ctx); err != nil {
		return tool.Demo{}, err
	}
	return c.Catalog.Demo(ctx, c.Request.Tool)
}
