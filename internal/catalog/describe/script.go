package describe

import (
	"fmt"
	"strings"

	"github.com/errand/errand/internal/catalog/sample"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/screen"
)

type scriptInfo struct{ info }

func (d scriptInfo) Print(s screen.Screen) error {
	t := d.entry.Tool
	fmt.Fprintf(s.Out, "%s\nThe script .errand/%s\n", screen.Line(t.ID), screen.Line(t.Path))
	if text := strings.TrimSpace(t.Summary + "\n" + t.Description); text != "" {
		fmt.Fprintf(s.Out, "\n%s\n", screen.Printable(screen.Clip(text, 1500)))
	}
	fmt.Fprintf(s.Out, "\nEnabled: %s\n", d.enabled())
	if err := printInputs(s, request.Inputs(t)); err != nil {
		return err
	}
	return printExample(s, t.ID, sample.Args(t))
}
