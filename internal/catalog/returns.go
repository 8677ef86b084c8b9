package catalog

import (
	"context"

	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/text/doc"
)

// Returns outlines a tool's data, as [sample.Outline] does. It is empty if the description does not say.
func (c *Catalog) Returns(ctx context.Context, e *Entry) (string, error) {
	if e.Script != "" { // only running it would tell
		return "", nil
	} else if e.Workflow != nil {
		outputs := &doc.Object{}
		for _, o := range e.Workflow.Workflows[e.Workflow.Entry].Outputs {
			outputs.Set(o.Name, true)
		}
		return sample.Outline(doc.Of("properties", outputs), nil), nil
	}
	demo, err := c.Demo(ctx, e.Tool.ID)
	if demo.Outline != "" {
		return demo.Outline, err
	}
	return sample.OutlineOf(demo.Data), err
}
