package doctor

import (
	"path/filepath"
	"strings"
	"testing"
)

// Mounting a network file system takes a server and privileges, so this begins at the number that statfs gives.
func TestAHomeOnANetworkFileSystem(t *testing.T) {
	dir := t.TempDir()
	e := &exam{Options: Options{Home: filepath.Join(dir, "not", "made")}}
	if e.disk(networkFileSystem); len(e.findings) != 0 {
		t.Fatalf("a local folder gave %v", e.findings)
	}
	e.disk(func(asked string) string {
		if asked != dir {
			t.Errorf("it asked about %s, and not the nearest folder that exists", asked)
		}
		return networkMagic(0x6969)
	})
	if len(e.findings) != 1 || e.findings[0].Status != Warn || !strings.Contains(e.findings[0].Message, "(NFS)") {
		t.Errorf("got %v", e.findings)
	}
}
