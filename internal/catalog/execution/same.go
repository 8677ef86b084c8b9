package execution

import (
	"fmt"
	"slices"
)

// The values of look_alike. With none, a model's call is asked about and nobody else's is.
const (
	LookAlikeAsk     = "ask"
	LookAlikeApprove = "approve"
	LookAlikeOff     = "off"
)

// Sameness says which calls of a tool are one write, or may be.
type Sameness struct {
	Identity     []string `json:"identity,omitempty"`
	LookAlike    string   `json:"look_alike,omitempty"`
	LookAlikeFor Millis   `json:"look_alike_ms"`

	presetsIdentity bool
}

// PresetsIdentity reports whether Identity is the preset's, and not the project's own.
func (s Sameness) PresetsIdentity() bool { return s.presetsIdentity }

func (s Sameness) checkSameness() error {
	switch {
	case !slices.Contains([]string{"", LookAlikeAsk, LookAlikeApprove, LookAlikeOff}, s.LookAlike):
		return fmt.Errorf(`look_alike must be "ask", "approve" or "off", not %q`, s.LookAlike)
	case s.LookAlikeFor < 0:
		return fmt.Errorf("look_alike_ms must not be negative")
	}
	return nil
}
