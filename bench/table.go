package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

const heading = "| Work | errand | Beside | Result | Target | |\n|---|---|---|---|---|---|\n"

// line is one line of the table.
type line struct {
	work, ours, beside, result, target string
	met                                bool
}

func (l line) String() string {
	verdict := "**missed**"
	if l.target == "" {
		verdict = ""
	} else if l.met {
		verdict = "met"
	}
	return "| " + strings.Join([]string{l.work, l.ours, l.beside, l.result, l.target, verdict}, " | ") + " |"
}

// ratio is the line for a median that may be at most limit times the peer's.
func ratio(work string, ours timing, peer string, theirs timing, limit float64) line {
	r := float64(ours.median()) / float64(theirs.median())
	return line{work, ours.String(), peer + ": " + theirs.String(), fmt.Sprintf("%.2f×", r),
		fmt.Sprintf("≤ %.3g×", limit), r <= limit}
}

// added is the line for a median that may be at most limit milliseconds more than the peer's.
func added(work string, ours timing, peer string, theirs timing, limit float64) line {
	more := millis(ours.median() - theirs.median())
	result := fmt.Sprintf("%+.1f ms (mean %+.1f)", more, millis(ours.mean()-theirs.mean()))
	return line{work, ours.String(), peer + ": " + theirs.String(), result, fmt.Sprintf("≤ +%g ms", limit), more <= limit}
}

// hardware describes the machine, and how busy it already is.
func hardware(ctx context.Context) string {
	curl, _ := exec.CommandContext(ctx, "curl", "--version").Output() // a row that needs it will say so
	version, _, _ := strings.Cut(string(curl), " (")
	load, _, _ := strings.Cut(procField("/proc/loadavg", ""), " ")
	var kB float64
	_, _ = fmt.Sscan(procField("/proc/meminfo", "MemTotal"), &kB)
	return fmt.Sprintf("%s, %d cores, %.0f GiB, %s/%s, %s, %s; load average %s at the start.",
		procField("/proc/cpuinfo", "model name"), runtime.NumCPU(), kB/(1<<20), runtime.GOOS, runtime.GOARCH,
		runtime.Version(), version, load)
}

// statusMB asks a running process for a size, such as VmHWM. A finished one's peak can be its parent's at the fork.
func statusMB(pid int, name string) (float64, error) {
	var kB float64
	_, err := fmt.Sscan(procField(fmt.Sprintf("/proc/%d/status", pid), name), &kB)
	return kB * 1024 / 1e6, err
}

func procField(file, name string) string {
	text, _ := os.ReadFile(file) // only Linux has it
	for l := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(l, name); ok {
			return strings.Trim(value, ": \t\n")
		}
	}
	return "unknown"
}
