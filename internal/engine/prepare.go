package engine

import (
	"cmp"
	"slices"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/jq"
)

const maxDistinct = 100

// Prepare checks all that the caller gave and works out where the call goes, so that no mistake is found after a write
// is sent.
func (c *Call) Prepare() error {
	if err := c.Validate(c); err != nil {
		return err
	}
	_, err := c.build()
	return err
}

// Validate is Prepare for a call that needs no endpoint.
func (*Engine) Validate(c *Call) error {
	if err := c.bind(c.Request.Args, c.Request.NoValidate); err != nil {
		return err
	}
	var keys []request.Extra
	if _, given := c.Args.Given(tool.InHeader, "Idempotency-Key"); given {
		keys = append(keys, request.Extra{In: tool.InHeader, Name: "Idempotency-Key"})
	}
	if c.ownKey() != "" && (c.key.In == tool.InHeader || c.makesKey()) {
		keys = append(keys, c.key)
	}
	if err := c.parent.Vet(c.Caller.Confined, c.given().Masked(), keys); err != nil {
		return err
	}
	var err error
	if !c.Policy.PresetsIdentity() { // one that does not fit is only left out, by the claim
		_, err = c.identityFields()
	}
	return cmp.Or(c.CheckOptions(), err, c.checkConfirm())
}

// CheckOptions checks the request, less its arguments.
func (c *Call) CheckOptions() (err error) {
	req := &c.Request
	for _, name := range [][2]string{
		{"key", req.Key}, {"workflow id", req.WorkflowID}, {"tenant", req.Tenant}, {"request id", req.RequestID},
	} {
		if err := api.CheckName(name[0], name[1]); err != nil {
			return err
		}
	}
	if len(req.DistinctFrom) > maxDistinct || slices.ContainsFunc(req.DistinctFrom,
		func(id string) bool { return !store.IsID(id) }) {
		return fault.New(fault.Validation, "distinct_from takes up to %d ids of earlier calls, as a possible_duplicate "+
			"names them", maxDistinct)
	}
	if req.JQ != "" {
		c.filter, err = jq.Compile(req.JQ, headersVariable)
		if err != nil {
			return fault.New(fault.Validation, "the jq filter is not valid: %w", err)
		}
	}
	req.Output, err = c.Caller.Output(req.Output)
	return err
}

// bind places the arguments, with what the policy adds to them: rules and the digest must see that too.
func (c *Call) bind(args *doc.Object, noValidate bool) (err error) {
	opts := request.Options{NoValidate: noValidate, Supplied: auth.Places(c.Entry.Placement()), Headers: c.Policy.Headers}
	if c.Caller.Files != nil {
		opts.Open = c.Caller.Files.Open
	}
	c.key = c.keyPlace()
	if c.makesKey() {
		opts.Supplied = append(opts.Supplied, c.key)
	}
	t := c.parent.Widen(c.Entry.Tool, &opts)
	if t == c.Entry.Tool {
		opts.Schemas = c.schemas
	} else {
		c.identityCheck = &identityCheck{}
	}
	if with := c.Policy.Idempotency.BodyWith; with.Len() > 0 && c.makesKey() {
		// A first binding shows what the caller gave, however it was spelt.
		given, err := request.Bind(t, args, opts)
		if err != nil {
			return err
		}
		if args = given.Args(); !args.Has("body") || args.Obj("body") != nil {
			for name, value := range with.All() {
				args.Ensure("body").Set(name, value)
			}
		}
	}
	c.Args, err = request.Bind(t, args, opts)
	if err == nil {
		c.Secrets = c.Secrets.With(c.given().Secrets()...)
	}
	return err
}

// RequestWarnings name what the arguments have that the provider may ignore or misread.
func (c *Call) RequestWarnings() (all []string) {
	for _, warning := range c.Args.Warnings() {
		all = append(all, c.Secrets.String(warning))
	}
	return all
}

// masks has a mask for each place where a credential is or will be.
func (c *Call) masks() []request.Extra {
	if c.Entry.Placement() == nil {
		return c.given().Masked()
	}
	return append(c.given().Masked(), auth.Places(c.Entry.Placement())...)
}

// build picks the endpoint, and returns the request as it may be shown.
func (c *Call) build(more ...request.Extra) (shown *request.Wire, err error) {
	if c.noSite != nil {
		return nil, c.noSite
	} else if c.Endpoint == "" {
		c.Endpoint, err = c.Entry.Endpoint()
		if err != nil {
			return nil, err
		}
	}
	if shown, err = c.Args.Encode(c.Endpoint, append(c.masks(), more...)...); err != nil {
		return nil, err
	}
	c.Target = api.Target{Method: shown.Method, URL: shown.URL.String()}
	return shown, nil
}
