//go:build unix

package cli

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

// polled has Go's poller wait for a parent's pipe, so that the thread that reads a request goes on to serve it.
// A blocking read keeps its thread, and another must be woken for each request.
func polled(in io.Reader) io.Reader {
	if in != os.Stdin {
		return in
	}
	info, err := os.Stdin.Stat()
	out, _ := os.Stdout.Stat()
	// A terminal, or a socket that is also the output, has other users who expect it to block.
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 || os.SameFile(info, out) ||
		syscall.SetNonblock(syscall.Stdin, true) != nil {
		return in
	}
	return os.NewFile(uintptr(syscall.Stdin), os.Stdin.Name())
}
