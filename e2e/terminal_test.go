//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// terminal is one bash whose commands see a terminal, and so print what a person would see.
type terminal struct {
	t      *testing.T
	script *os.File
	screen *bufio.Reader
	hangUp func()
}

// endOfLine sets a line's exit code apart from what it printed.
const endOfLine = "\x1e"

func newTerminal(t *testing.T, dir string, env []string) *terminal {
	in, script, err := os.Pipe()
	check(t, err)
	defer in.Close()
	// The lines do not come through the terminal, which would echo them.
	bash := exec.Command("bash", "-o", "pipefail", "/dev/fd/3")
	bash.Dir, bash.Env, bash.ExtraFiles = dir, env, []*os.File{in}
	screen, err := pty.StartWithSize(bash, &pty.Winsize{Rows: 50, Cols: 120})
	check(t, err)
	// bash leads a process group of its own, which has the servers that it started too.
	hangUp := func() { _ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) }
	t.Cleanup(func() {
		hangUp()
		_ = bash.Wait() // it was killed
		script.Close()
		screen.Close()
	})
	return &terminal{t: t, script: script, screen: bufio.NewReader(screen), hangUp: hangUp}
}

// enter runs a line to its end.
func (term *terminal) enter(line string) (printed string, exit int) {
	term.t.Helper()
	defer time.AfterFunc(3*time.Minute, term.hangUp).Stop()
	_, err := fmt.Fprintf(term.script, "%s\nprintf '%s%%d%[2]s' $?\n", line, endOfLine)
	check(term.t, err)
	var parts [2]string
	for i := range parts {
		part, err := term.screen.ReadString(endOfLine[0])
		if err != nil {
			term.t.Fatalf("%s hung, or ended the shell:\n%s", line, part)
		}
		parts[i] = strings.TrimSuffix(part, endOfLine)
	}
	exit, err = strconv.Atoi(parts[1])
	check(term.t, err)
	// A progress bar is drawn over, after a carriage return.
	return regexp.MustCompile(`.*\r`).ReplaceAllString(strings.ReplaceAll(parts[0], "\r\n", "\n"), ""), exit
}
