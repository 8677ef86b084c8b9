package main

import (
	"context"
	"fmt"
	"strings"
)

func rulesCost(ctx context.Context, b *bench) ([]line, error) {
	guarded, free, err := b.twoGitHubs(ctx)
	if err != nil {
		return nil, err
	}
	if err := setRules(guarded, hundredRules()...); err != nil {
		return nil, err
	}
	const tool, body = "github.issues.create", `{"title":"A bug","body":"It broke.","labels":["bug","web"],"milestone":3}`
	with, without, err := interleave(b.runs, execTrial(ctx, guarded, tool, "--body", body),
		execTrial(ctx, free, tool, "--body", body))
	if err != nil {
		return nil, err
	}
	// Only the last rule stops this one, which shows that all of them are read and applied.
	run, _ := guarded.Do(ctx, "exec", tool, "--param", "owner=octo", "--param", "repo=hello", "--body",
		`{"title":"A bug","labels":["label-99"]}`)
	if !strings.Contains(string(run.Stderr), `"policy_id":"rule-99"`) {
		return nil, fmt.Errorf("the last rule did not fire: %v", run)
	}
	return []line{added("A whole `exec`, with 100 rules that all target it", with, "with none", without, 1)}, nil
}

// hundredRules returns a mix of conditions, none of which the timed call meets.
func hundredRules() []string {
	conditions := []string{
		`{"field":"body.milestone","operator":">","value":1%d}`,
		`{"field":"title","operator":"matches","value":"(?i)secret-%d\\b"}`,
		`{"field":"body","operator":"contains","value":"host-%d.internal"}`,
		`{"operator":"all","conditions":[{"field":"owner","operator":"==","value":"octo"},` +
			`{"field":"params.repo","operator":"starts_with","value":"private-%d"}]}`,
		`{"field":"body.labels.*","operator":"in","value":["wontfix","security","label-%d"]}`,
	}
	rules := make([]string, 100)
	for n := range rules {
		rules[n] = fmt.Sprintf(`{"id":"rule-%d","target":["github.issues.*"],"when":%s,`+
			`"action":{"type":"POLICY_BLOCKED","message":"This issue is not for an agent to open"}}`,
			n, fmt.Sprintf(conditions[n%len(conditions)], n))
	}
	return rules
}
