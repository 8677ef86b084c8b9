package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const scriptReads = 100

func scriptCost(ctx context.Context, b *bench) ([]line, error) {
	p, err := b.github(ctx, b.provider)
	if err != nil {
		return nil, err
	}
	var lines bytes.Buffer
	code := fmt.Appendf(nil, `const all = [];
		for (let i = 0; i < %d; i++) all.push(await call("github.repos.get", {params: {owner: "octo", repo: "r" + i}}));
		return all;`, scriptReads)
	plain, err := b.withoutQuickJS(ctx)
	err = errors.Join(err, writeBatch(&lines, scriptReads), os.WriteFile(filepath.Join(p.Dir, "reads.js"), code, 0o600),
		os.WriteFile(filepath.Join(p.Dir, "reads.jsonl"), lines.Bytes(), 0o600))
	if err != nil {
		return nil, err
	}
	run := func(binary string, args ...string) trial {
		return func() (time.Duration, error) {
			cmd := p.Command(ctx, args...)
			cmd.Path = binary
			return timeCommand(cmd, proof)
		}
	}
	script, batch, err := interleave(max(b.runs/5, 3), run(b.Binary, "script", "reads.js"),
		run(b.Binary, "exec", "--batch", "reads.jsonl", "--concurrency", "1"))
	if err != nil {
		return nil, err
	}
	one := []string{"exec", "github.repos.get", "--param", "owner=octo", "--param", "repo=hello"}
	with, without, err := interleave(b.runs, run(b.Binary, one...), run(plain, one...))
	if err != nil {
		return nil, err
	}
	return []line{
		ratio("A script of 100 reads", script, "the same as a batch, one at a time", batch, 3),
		ratio("One `exec`, with QuickJS linked", with, "a build without it", without, 1.05),
	}, nil
}

// withoutQuickJS builds errand with an empty file in place of the only one that imports it.
func (b *bench) withoutQuickJS(ctx context.Context) (binary string, _ error) {
	flag, err := overlay(b.Dir, b.Path("internal/runs/script/child.go"), "package script\n")
	if err != nil {
		return "", err
	}
	binary = filepath.Join(b.Dir, "errand-without-quickjs")
	build := exec.CommandContext(ctx, "go", "build", flag, "-o", binary, "./cmd/errand")
	build.Dir, build.Env = b.Path("."), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return binary, nil
}
