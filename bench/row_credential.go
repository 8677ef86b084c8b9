package main

import (
	"context"
	"strings"
)

// credentialCost sets a key from the store, whose own key is in a file, beside one from the environment.
func credentialCost(ctx context.Context, b *bench) ([]line, error) {
	stored, plain, err := b.twoGitHubs(ctx)
	if err != nil {
		return nil, err
	}
	stored.Env = []string{"ERRAND_KEYRING=off"}
	connect := stored.Command(ctx, "auth", "connect", "github", "--stdin")
	connect.Stdin = strings.NewReader(token)
	if _, err := timeCommand(connect, "Connected"); err != nil {
		return nil, err
	}
	const tool = "github.repos.get"
	with, without, err := interleave(b.runs, execTrial(ctx, stored, tool), execTrial(ctx, plain, tool))
	if err != nil {
		return nil, err
	}
	return []line{added("A read, with a stored credential", with, "the same, from the environment", without, 2)}, nil
}
