// Package self lets the running program start itself, as a child for work that may have to be killed.
package self

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
)

// Executable returns the program to start.
func Executable() (string, error) {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie" {
				return "", fmt.Errorf("a program built with -buildmode=%s cannot start itself", s.Value)
			}
		}
	}
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // still this version after an upgrade has replaced the file
	}
	return os.Executable()
}

// BecomeChild is the first thing that a child does.
func BecomeChild() {
	// A signal to the whole process group is the parent's to act on.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	if runtime.GOOS == "linux" { // if the machine runs out of memory, lose this process and not its parent
		_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	}
}
