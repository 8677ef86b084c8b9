//go:build e2e

package e2e

import (
	"testing"

	"github.com/errand/errand/e2e/crash"
)

func TestKillsNeverRepeatAWrite(t *testing.T) {
	t.Parallel()
	for _, door := range crash.Doors() {
		t.Run(door.Name, func(t *testing.T) {
			t.Parallel()
			report, err := crash.Run(t.Context(), suite.Rig, door, 80, 1)
			t.Log(report)
			check(t, err)
		})
	}
}
