package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// updateEntry writes the manifest's entry. A value that the user has changed
// stays; one that is still what the last import wrote follows the description.
func (m *importing) updateEntry(key string, entry *doc.Object, version string, old earlier) error {
	was, err := presetOf(key, entry, old.Server)
	if err != nil {
		return err
	}
	imported, wasVersion := m.importedAuth(entry, was, old), entry.Str("version")
	entry.Set("version", version)
	m.updateEndpoint(entry, "production_endpoint", m.opts.BaseURL, old.Server, m.api.Server)
	m.updateEndpoint(entry, "sandbox_endpoint", m.opts.SandboxURL, old.Sandbox, m.api.Sandbox)
	if m.opts.BaseURL != "" && slices.ContainsFunc(m.api.Tools, func(t *tool.Tool) bool { return t.Server != "" }) {
		entry.Set("pin_endpoint", true)
	}
	preset, err := m.choosePreset(key, entry)
	if err != nil {
		return err
	}
	if preset != nil {
		m.Preset = preset.Name
	}
	if preset != nil && m.format.file == graphQLFile {
		entry.Set("production_endpoint", cmp.Or(entry.Str("production_endpoint"), preset.Endpoint))
	}
	m.updateAuth(entry, preset, imported)
	m.askForVersion(entry, preset, wasVersion)
	if !entry.Has("execution_policy") {
		entry.Set("execution_policy", &doc.Object{})
	}
	if entry.Str("production_endpoint") != "" { // the importer's advice has been taken
		m.Warnings = slices.DeleteFunc(m.Warnings, func(w string) bool {
			return strings.HasSuffix(w, "with --base-url")
		})
	}
	return nil
}

func (m *importing) updateEndpoint(entry *doc.Object, key, flag, was, is string) {
	set := entry.Str(key)
	was, is = withoutUser(was), withoutUser(is)
	switch {
	case flag != "":
		entry.Set(key, strings.TrimRight(flag, "/"))
	case set == "":
		entry.Set(key, is)
	case is == "" || sameURL(set, is):
	case sameURL(set, was) && !entry.Bool("pin_endpoint") || m.newVars && is != was:
		entry.Set(key, is)
		m.warn("%s has changed from %s to %s", key, withoutUser(set), is)
	case was != "" && is != was:
		m.warn("the description's server is now %s; your own %s was kept", is, key)
	}
}

// withoutUser drops a user and password from a URL, which may hold {variables}
// and so cannot be parsed.
func withoutUser(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		return scheme + "://" + rest[at+1:]
	}
	return address
}

// updateTooling moves the enabled tools to the new version. Their pins stay, so
// one that has moved does not run until it is added again.
func (m *importing) updateTooling(p *project.Project, tooling *doc.Object) {
	i := m.Integration
	m.Mode = cmp.Or(tooling.Str("mode"), project.Production)
	listed, src := tooling.Ensure("integrations").Ensure(i.Key), m.src.object()
	listed.Set("version", i.Version)
	for _, key := range sourceKeys() { // for a clone that lacks the bundle's folder
		if v, ok := src.Lookup(key); ok {
			listed.Set(key, v)
		} else {
			listed.Delete(key)
		}
	}
	tools := make(map[string]*tool.Tool, len(m.api.Tools))
	for _, t := range m.api.Tools {
		tools[t.ID] = t
	}
	enabled := tooling.Obj("tools")
	for id, entry := range enabled.All() {
		pin, err := p.ParsePin(id, entry)
		key, _ := project.SplitRef(pin.Integration)
		if err != nil || key != i.Key && (key != "" || !owns(i.Key, id)) {
			continue
		}
		enabled.Obj(id).Set("integration", i.Ref())
		if t := tools[id]; t == nil {
			m.Vanished = append(m.Vanished, id)
		} else if !allows(pin, i.Key, t.Method, t.Path) || !unchanged(pin, t.Digest) {
			m.Moved = append(m.Moved, moveOf(pin, t))
		}
	}
}

func moveOf(pin project.Pin, t *tool.Tool) Move {
	return Move{t.ID, route(cmp.Or(pin.Method, t.Method), cmp.Or(pin.Path, t.Path)), route(t.Method, t.Path)}
}
