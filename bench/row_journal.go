package main

import (
	"context"
	"fmt"
)

func journalCost(ctx context.Context, b *bench) ([]line, error) {
	return b.besideRepeatable(ctx, "A POST, with the journal", "file")
}

// besideRepeatable times a write whose request is kept, in an environment that puts the key in keyPlace.
func (b *bench) besideRepeatable(ctx context.Context, work, keyPlace string, env ...string) ([]line, error) {
	write, repeatable, err := b.twoGitHubs(ctx)
	if err != nil {
		return nil, err
	}
	if err := repeatable.Configure("github", `{"execution_policy": {"repeatable": true}}`); err != nil {
		return nil, err
	}
	write.Env, repeatable.Env = append(write.Env, env...), append(repeatable.Env, env...)
	const tool, body = "github.issues.create", `{"title":"A bug","body":"It broke."}`
	with, without, err := interleave(b.runs, execTrial(ctx, write, tool, "--body", body),
		execTrial(ctx, repeatable, tool, "--body", body))
	if err != nil {
		return nil, err
	}
	recorded, err := write.Calls(ctx)
	if err != nil {
		return nil, err
	}
	stray, err := repeatable.Calls(ctx)
	if err != nil {
		return nil, err
	}
	if len(recorded) < b.runs || len(stray) > 0 {
		return nil, fmt.Errorf("the journal has %d of %d writes, and %d repeatable calls", len(recorded), b.runs, len(stray))
	}
	if err := keptKeyIsIn(write.Home, keyPlace); err != nil {
		return nil, err
	}
	return []line{ratio(work, with, "the same, `repeatable`", without, 1.3)}, nil
}
