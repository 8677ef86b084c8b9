package tool

import "encoding/json"

// Pin is an input whose value the project has fixed.
type Pin struct {
	// Field is such as params.owner, headers.X-Team or body.input.teamId.
	Field string          `json:"field"`
	Value json.RawMessage `json:"value"`
	// Undeclared means that the tool has no such input. The value is then not sent, and another is still refused.
	Undeclared bool `json:"undeclared,omitempty"`
}
