package fault

import (
	"testing"
	"time"
)

func TestSeconds(t *testing.T) {
	for d, want := range map[time.Duration]string{
		250 * time.Millisecond: "0.25 s", time.Hour: "3600 s", 24*time.Hour - time.Second: "86399 s (about 24 hours)",
	} {
		if got := Seconds(d); got != want {
			t.Errorf("%v is %q, want %q", d, got, want)
		}
	}
}
