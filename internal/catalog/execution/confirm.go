package execution

import (
	"github.com/errand/errand/internal/text/doc"
)

// Confirm is a read that can show that an unknown write took effect.
type Confirm struct {
	// Tool is an id, or a method and a path of the same integration.
	Tool  string `json:"tool"`
	Args  string `json:"args,omitempty"`
	Found string `json:"found"`
	// ID names the member that tells one result from another. With it, a match must be the only one.
	ID string `json:"id,omitempty"`

	presets, off bool
}

// Presets reports whether it is the preset's, which applies only while its read is enabled.
func (c *Confirm) Presets() bool { return c != nil && c.presets }

// DecodeValue takes false, for none.
func (c *Confirm) DecodeValue(v any, path string) error {
	if v == false {
		c.off = true
		return nil
	}
	type plain Confirm
	return doc.Decode(v, (*plain)(c), path)
}
