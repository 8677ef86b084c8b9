package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/errand/errand/internal/catalog/provider"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer/wreken"
	"github.com/errand/errand/internal/project"
)

const wrekenFile = "wrekenfile.yaml"

// errNoBundle is in the chain of the error for an integration of Swytchcode's with no files.
var errNoBundle = errors.New("has no bundle")

// errRefused is in the chain of the error for a method that is not a tool.
var errRefused = errors.New("cannot be used")

// noBundle is the error for an integration whose folder has no description.
func (c *Catalog) noBundle(i *project.Integration, dir string) error {
	if !c.project.Swytchcode() || c.wasImported(i) {
		return fault.Hinted(fault.New(fault.Config, "%s has no description that errand can read in %s", i.Ref(), dir),
			"run `errand bootstrap`, or import its OpenAPI description with `errand get <file or URL> --name %s`",
			snake(i.Provider))
	}
	return fault.Hinted(fault.New(fault.Config, "%s %w: %s is missing, and tooling.json holds no method or path",
		i.Ref(), errNoBundle, filepath.Join(dir, wrekenFile)),
		"%s", replaceBundle(i.Provider))
}

// wasImported tells an entry that `errand get` wrote from one of Swytchcode's.
func (c *Catalog) wasImported(i *project.Integration) bool {
	// Only an import writes an auth without a provider_slug, so most entries need no second file.
	if auth := i.Raw.Obj("auth"); auth == nil || auth.Has("provider_slug") {
		return false
	}
	t, err := c.project.Tooling()
	return err == nil && t.Integrations.Obj(i.Key).Has("source")
}

// replaceBundle says how to do without a bundle, which only Swytchcode's registry has.
func replaceBundle(name string) string {
	get := fmt.Sprintf("errand get <file or URL> --name %s", snake(name))
	if p := provider.Named(name); p != nil && p.Address("") != "" {
		get = "errand get " + p.Name
	}
	return fmt.Sprintf("copy a whole %s there from a machine that has one, or import the provider's OpenAPI "+
		"description with `%s` and `errand add` its tools, which have other ids", wrekenFile, get)
}

// unfetched reports whether err is only that an integration which the project
// does not use has no bundle. Swytchcode's manifest lists many such.
func unfetched(ref string, err error, t *project.Tooling) bool {
	key, _ := project.SplitRef(ref)
	if !errors.Is(err, errNoBundle) || t.Integrations.Has(key) {
		return false
	}
	for id := range t.Tools.All() {
		if used, _ := project.SplitRef(t.Tools.Obj(id).Str("integration")); used == key {
			return false
		}
	}
	return true
}

// atPinnedVersion prefers the bundle that a tool was enabled from. Swytchcode
// keeps several versions side by side, under one entry of the manifest.
func (c *Catalog) atPinnedVersion(i *project.Integration, ref string) *project.Integration {
	if _, version := project.SplitRef(ref); version != i.Version {
		if other := i.At(version); other != nil {
			if _, err := os.Stat(filepath.Join(c.project.Path(other.Folder()), wrekenFile)); err == nil {
				return other
			}
		}
	}
	return i
}

// amend applies the inputs that tooling.json lists for a wrekenfile's tool.
func (c *Catalog) amend(t *tool.Tool, id string, pin *project.Pin) error {
	if pin == nil || len(pin.Inputs) == 0 {
		return nil
	}
	if err := wreken.Amend(t, pin.Inputs); err != nil {
		return fault.New(fault.Config, "%s: tools.%s cannot be used: %w", c.project.Path(project.ToolingFile), id, err)
	}
	return nil
}

// refusal returns why a bundle's method is not a tool, or nil if it has none of that id.
func (b *bundle) refusal(ctx context.Context, id string) error {
	var why string
	if ok, err := b.decode(ctx, refusedRow+id, &why); !ok || err != nil {
		return err
	}
	file := filepath.Join(b.dir, wrekenFile)
	return fault.Hinted(fault.New(fault.Config, "%s: %s %w: %s", file, id, errRefused, why), "mend that method, or %s",
		replaceBundle(b.provider))
}
