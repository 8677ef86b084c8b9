//go:build unix

package cli

import (
	"os/exec"
	"syscall"
)

// detach keeps a child from the signals that end its parent's terminal or process group.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
