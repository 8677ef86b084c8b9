//go:build !unix

package cli

import "io"

// polled has nothing to do where a standard stream cannot be polled.
func polled(in io.Reader) io.Reader { return in }
