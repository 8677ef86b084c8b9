//go:build !unix

package cli

import "os/exec"

// detach has nothing to do where a child outlives its parent anyway.
func detach(*exec.Cmd) {}
