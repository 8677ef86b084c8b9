package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Release builds the latest release, as a rig within this one's folder. It installs no tools.
func (r *Rig) Release(ctx context.Context) (*Rig, error) {
	source, err := exec.CommandContext(ctx, r.Path(".ci/release")).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("finding the release: %w\n%s", err, source)
	}
	dir, err := os.MkdirTemp(r.Dir, "release-")
	if err != nil {
		return nil, err
	}
	old := &Rig{Binary: filepath.Join(dir, "errand"), Dir: dir, root: strings.TrimSpace(string(source))}
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", old.Binary, "./cmd/errand")
	build.Dir, build.Env = old.root, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the release: %w\n%s", err, out)
	}
	return old, nil
}

// ServedBy returns the project as a team of an errand-server that has been built already.
func (p *Project) ServedBy(binary string) Team { return Team{p, binary} }
