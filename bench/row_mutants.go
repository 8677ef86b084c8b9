package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// A mutant is the product with one fix taken out: in a file, the only copy of some text is replaced.
type mutant struct{ fault, file, fixed, broken string }

// exploreMutants shows that the explorer's quick tests find each fault. The source on disk is not changed.
func exploreMutants(ctx context.Context, _ *bench) (lines []line, err error) {
	dir, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	// A finding says something of a mutant only if the product itself has none.
	if found, err := firstFinding(ctx, dir); err != nil {
		return nil, err
	} else if found != nil {
		return nil, fmt.Errorf("with no mutation, the explorer finds %s", found.sequence)
	}
	for _, m := range mutants() {
		found, failure := m.explore(ctx, dir)
		if failure == nil && found == nil {
			found, failure = &finding{verdict: "not found"}, errors.New("it was not found")
		}
		if found != nil {
			lines = append(lines, line{m.fault, found.sequence, "", found.verdict, "found", failure == nil})
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", m.fault, failure))
		}
	}
	return lines, err
}

func (m mutant) explore(ctx context.Context, dir string) (*finding, error) {
	source, err := os.ReadFile(m.file)
	if err != nil {
		return nil, err
	}
	if n := strings.Count(string(source), m.fixed); n != 1 {
		return nil, fmt.Errorf("%s has %d copies of %q; mend the mutant in bench/mutants.go", m.file, n, m.fixed)
	}
	flag, err := overlay(dir, m.file, strings.Replace(string(source), m.fixed, m.broken, 1))
	if err != nil {
		return nil, err
	}
	return firstFinding(ctx, dir, flag)
}

// overlay returns the flag that has go build take source for a file's. It writes in dir.
func overlay(dir, file, source string) (flag string, _ error) {
	changed, list := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	text, err := json.Marshal(map[string]any{"Replace": map[string]string{file: changed}})
	return "-overlay=" + list,
		errors.Join(err, os.WriteFile(list, text, 0o600), os.WriteFile(changed, []byte(source), 0o600))
}

type finding struct{ sequence, verdict string }

// firstFinding returns nil if the tests pass.
func firstFinding(ctx context.Context, dir string, buildFlags ...string) (*finding, error) {
	program, err := buildExplorer(ctx, dir, buildFlags...)
	if err != nil {
		return nil, err
	}
	out, err := exec.CommandContext(ctx, program, "-test.run=Sequences$", "-test.failfast").CombinedOutput()
	if err == nil {
		return nil, nil
	}
	found := regexp.MustCompile(`(?s): found ([^\n]+).*?broken: ([^\n]+)`).FindStringSubmatch(string(out))
	if found == nil {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	return &finding{"`" + found[1] + "`", found[2]}, nil
}
