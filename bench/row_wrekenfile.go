package main

import (
	"context"
	"errors"
	"time"

	"github.com/errand/errand/e2e/rig"
)

const onePrice = `
openapi: 3.1.0
info: {title: Prices, version: "1"}
paths:
  /v1/prices:
    post:
      operationId: create
      requestBody: {content: {application/x-www-form-urlencoded: {schema: {type: object}}}}
`

// execWrekenfile makes the same write, under the same preset, from Stripe's bundle and from one operation.
func execWrekenfile(ctx context.Context, b *bench) ([]line, error) {
	large, err := b.Project()
	if err != nil {
		return nil, err
	}
	tiny, err := b.Project()
	if err != nil {
		return nil, err
	}
	err = errors.Join(large.Adopt(b.corpus("swytchcode/create-and-send-payment-langgraph"), b.provider),
		tiny.Define(ctx, "stripe", onePrice, b.provider))
	if err != nil {
		return nil, err
	}
	create := func(p *rig.Project, tool string) trial {
		p.Env = []string{"STRIPE_API_KEY=" + token}
		return func() (time.Duration, error) {
			return timeCommand(p.Command(ctx, "exec", tool, "--body", `{"currency":"usd","unit_amount":500}`), proof)
		}
	}
	adopted := create(large, "prices.price.create")
	if _, err := adopted(); err != nil { // the first call compiles the bundle
		return nil, err
	}
	ours, base, err := interleave(b.runs, adopted, create(tiny, "stripe.create"))
	if err != nil {
		return nil, err
	}
	const work = "`exec` in a Swytchcode project with a 2 MB wrekenfile"
	return []line{ratio(work, ours, "itself, with one tool", base, 1.2)}, nil
}
