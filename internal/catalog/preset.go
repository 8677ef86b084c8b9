package catalog

import (
	"strings"
	"time"

	"github.com/errand/errand/internal/catalog/provider"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// presetOf returns the preset of a manifest entry whose description has this
// server, or nil. The entry's "preset" names one, or is false for none.
func presetOf(key string, entry *doc.Object, server string) (*provider.Preset, error) {
	switch set := entry.Get("preset"); set {
	case nil, true:
		name, _, _ := strings.Cut(key, ".")
		return provider.Choose(name, server, entry.Str("production_endpoint")), nil
	case false, "none":
		return nil, nil
	default:
		name, names := entry.Str("preset"), provider.Names()
		if p := provider.Named(name); p != nil {
			return p, nil
		}
		return nil, fault.Hinted(fault.New(fault.Config,
			"manifest.json: %s.preset must be a preset's name or false, not %s%s",
			key, doc.Marshal(set), fault.DidYouMean(name, names)), "the presets are %s", strings.Join(names, ", "))
	}
}

// choosePreset returns an imported entry's preset. One that was asked for, or that only
// the description's title gives away, is written into the entry.
func (m *importing) choosePreset(key string, entry *doc.Object) (*provider.Preset, error) {
	preset, err := presetOf(key, entry, m.api.Server)
	if err != nil || entry.Get("preset") != nil {
		return preset, err
	}
	name := m.opts.Preset
	if name == "" && preset == nil {
		name = provider.Titled(m.api.Title)
	}
	if name != "" && (preset == nil || preset.Name != name) {
		entry.Set("preset", name)
		preset = provider.Named(name)
	}
	return preset, nil
}

// askForVersion has calls name the version that the description is of, which is a date. An
// entry that was there without it is left so, since its replies would change their shape.
func (m *importing) askForVersion(entry *doc.Object, preset *provider.Preset, was string) {
	version := m.api.Version
	if _, err := time.Parse(time.DateOnly, version[:min(len(version), len(time.DateOnly))]); err != nil ||
		preset == nil || preset.VersionHeader == "" {
		return
	}
	switch set, ok := entry.Obj("execution_policy").Obj("headers").Lookup(preset.VersionHeader); {
	case !m.Replaced || set == was:
		entry.Ensure("execution_policy").Ensure("headers").Set(preset.VersionHeader, folderVersion(version))
	case !ok:
		m.warn(`calls run under your account's API version, and the description is of %s; to ask for that, `+
			`set "headers": {%q: %[1]q} in execution_policy`, version, preset.VersionHeader)
	}
}
