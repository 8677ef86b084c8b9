package engine

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/provider"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// Outline is the part of an explanation that any prepared call has.
func (c *Call) Outline(ctx context.Context) (e *api.Explanation, err error) {
	e = &api.Explanation{
		Tool: c.Entry.Tool.ID, Method: c.Target.Method, URL: c.Target.URL, Mode: c.Entry.Mode,
		Effect: string(c.Entry.Effect()), ScheduleMS: []int64{},
	}
	inForce := *c.Policy
	if inForce.Confirm.Presets() && !c.HasConfirm(ctx) {
		inForce.Confirm = nil
	}
	e.Policy, _ = json.Marshal(inForce) // plain data always marshals
	e.Rules, err = c.describeRules(ctx)
	return e, err
}

// Explain checks a call and describes it. It opens no connection and records nothing.
func (*Engine) Explain(ctx context.Context, c *Call) (*api.Explanation, error) {
	if err := c.Prepare(); err != nil {
		return nil, err
	}
	e, err := c.Outline(ctx)
	if err != nil {
		return nil, err
	}
	e.Credential, e.Preset = c.describeCredential(ctx), c.Entry.Preset
	e.Retried, e.Why = c.whyRetried()
	for n := range min(c.Policy.MaxRetries, 20) {
		e.ScheduleMS = append(e.ScheduleMS, c.Policy.Schedule().Delay(n).Milliseconds())
	}
	if key := provider.InferredKey(c.Entry.Tool); key != nil {
		e.PresetSets = append(e.PresetSets, doc.Marshal(doc.Of("idempotency", key)))
	}
	for _, layer := range c.Entry.PresetLayers {
		e.PresetSets = append(e.PresetSets, doc.Marshal(layer))
	}
	return e, nil
}

func (c *Call) whyRetried() (bool, string) {
	method := c.Target.Method
	if c.Policy.Effect != tool.DefaultEffect(method) {
		method = fmt.Sprintf("this %s, whose effect is %s,", method, c.Policy.Effect)
	}
	switch {
	case c.Policy.MaxRetries == 0:
		return false, "max_retries is 0"
	case c.Policy.Repeatable:
		return true, "it is marked repeatable"
	case !c.guarded():
		return true, method + " is safe to send twice"
	case c.makesKey() || c.ownKey() != "":
		return true, fmt.Sprintf("every attempt carries the same idempotency key, in the %s %s", c.key.In, c.key.Name)
	case c.Policy.RetryUnapplied:
		return true, method + " has no idempotency key, so only when it was never sent or was throttled (retry_unapplied)"
	case c.Target.Method == tool.MethodMCP:
		return false, "MCP has no idempotency key, so a retry could apply it twice; if the tool takes one as an " +
			`argument, name it in idempotency.body_field, and set idempotency.mode to "dynamic"`
	}
	return false, method + ` has no idempotency key, so a retry could apply it twice; if the provider takes keys, set ` +
		`idempotency.mode to "dynamic"`
}
