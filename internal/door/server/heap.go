package server

import (
	"os"
	"runtime"
	"runtime/debug"
)

// tuneCollector lets the heap grow by 26 MB and two fifths of itself between collections. Defer its result.
// Go's default is to double it, which collects a replica's usual few megabytes all the time, and large arguments late.
func tuneCollector() (keep func()) {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	// Go has no setting for a least growth. These bytes count as heap, and take no memory since they are never touched.
	ballast := make([]byte, 64<<20)
	debug.SetGCPercent(40)
	return func() { runtime.KeepAlive(ballast) }
}
