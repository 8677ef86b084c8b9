package catalog

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/provider"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// Placement says where this tool's credential goes, or is nil if the manifest
// and the bundle do not. An operation's own placement is used only while the
// manifest's is the description's, or is left open, as Swytchcode's are.
func (e *Entry) Placement() *tool.Auth {
	placed, set := e.placement(), e.Integration.Auth
	if set == nil || set.TLS == nil || placed.TLS != nil || placed.Type == tool.AuthNone && e.Tool.Server != "" {
		return placed
	}
	// A server asks for a client certificate before it knows the operation.
	with := *placed
	with.TLS = set.TLS
	return &with
}

func (e *Entry) placement() *tool.Auth {
	set, own := e.Integration.Auth, e.Tool.Auth
	switch {
	case own == nil:
		return set
	case set == nil && e.Auth == nil, own.Type == tool.AuthNone && e.Tool.Server != "":
		return own
	case e.Integration.KeyUnplaced():
	case set == nil || e.Auth == nil || !follows(set, e.Auth):
		return set
	case set.Keyed() && !own.Keyed(): // a key that signs is no other kind of secret
		return own
	case len(own.Also) > 0 || slices.ContainsFunc(set.Also, func(part tool.Auth) bool { return samePlace(&part, own) }):
		return e.ownParts()
	}
	// One secret in another place is taken for the same secret.
	placed := *set
	placed.Region, placed.Service = cmp.Or(own.Region, set.Region), cmp.Or(own.Service, set.Service)
	placed.Type, placed.In, placed.Name, placed.Prefix = own.Type, own.In, own.Name, own.Prefix
	return &placed
}

// ownParts returns an operation's own set of credentials. A part that the manifest
// has at the same place is that part, and any other has a variable of its own.
func (e *Entry) ownParts() *tool.Auth {
	set, parts := partsOf(e.Integration.Auth), partsOf(e.Tool.Auth)
	nameParts(e.Integration.Provider, parts)
	main := -1
	for n, part := range set {
		at := func(other tool.Auth) bool { return samePlace(&part, &other) }
		switch i := slices.IndexFunc(parts, at); {
		case i >= 0 && n == 0:
			parts[i], main = part, i
		case i >= 0:
			parts[i] = part
		case n > 0 && !slices.ContainsFunc(e.Auth.Also, at): // the user's own, for every call
			parts = append(parts, part)
		}
	}
	first := parts[max(main, 0)]
	first.Also, first.Apart = slices.Delete(parts, max(main, 0), max(main, 0)+1), main < 0
	return &first
}

func partsOf(a *tool.Auth) []tool.Auth {
	parts := append([]tool.Auth{*a}, a.Also...)
	parts[0].Also = nil
	return parts
}

// follows reports whether the manifest still has the description's placement. An earlier
// import may have missed the prefix.
func follows(set, declared *tool.Auth) bool {
	samePrefix := set.Prefix == nil || declared.Prefix != nil && *set.Prefix == *declared.Prefix
	return set.Type == declared.Type && samePrefix && samePlace(set, declared)
}

func samePlace(a, b *tool.Auth) bool {
	return (a.Type == b.Type || a.TakesToken() && b.TakesToken()) &&
		cmp.Or(a.In, tool.InHeader) == cmp.Or(b.In, tool.InHeader) &&
		strings.EqualFold(cmp.Or(a.Name, "Authorization"), cmp.Or(b.Name, "Authorization"))
}

// nameParts gives a variable to each credential that has none, other than the main one's.
func nameParts(name string, parts []tool.Auth) {
	taken := []string{"api_key", "token"}
	for n, part := range parts {
		suffix := cmp.Or(snake(part.Name), part.Type)
		for slices.Contains(taken, suffix) {
			suffix += "_2"
		}
		taken = append(taken, suffix)
		if part.Env == nil {
			parts[n].Env = []string{strings.ToUpper(name + "_" + suffix)}
		}
	}
}

// authValue is the manifest's "auth" for a description's placement.
func authValue(name string, declared *tool.Auth) any {
	auth := *cmp.Or(declared, &tool.Auth{Type: tool.AuthNone})
	auth.Also = slices.Clone(auth.Also)
	nameParts(name, auth.Also)
	v, _ := doc.From(auth) // plain data, which cannot fail
	return v
}

// importedAuth returns each "auth" that the last import may have written, if
// the user has not changed it. It may have been made by an earlier release.
func (m *importing) importedAuth(entry *doc.Object, was *provider.Preset, old earlier) []*tool.Auth {
	endpoint := entry.Str("production_endpoint")
	// The preset may have come to apply only since the last import.
	written := []*tool.Auth{old.Auth, was.Place(m.Name, old.Auth, old.Server, endpoint)}
	for _, a := range written[:2] {
		if a == nil {
			continue
		}
		written = append(written, a.At(endpoint), a.At(cmp.Or(old.Server, old.src.From)))
	}
	if a := old.Auth; a != nil && a.Type == tool.AuthAPIKey {
		written = append(written, &tool.Auth{Type: a.Type, In: a.In, Name: a.Name, Also: a.Also})
	} else if a != nil && a.Type == tool.AuthBearer {
		written = append(written, &tool.Auth{Type: a.Type, Also: a.Also})
	}
	return written
}

// updateAuth writes the entry's "auth", unless it is the user's own.
func (m *importing) updateAuth(entry *doc.Object, preset *provider.Preset, imported []*tool.Auth) {
	auth, placed := entry.Get("auth"), preset.Place(m.Name, m.api.Auth, m.api.Server, entry.Str("production_endpoint"))
	is := func(a *tool.Auth) bool { return bytes.Equal(doc.Canonical(auth), doc.Canonical(authValue(m.Name, a))) }
	if auth == nil || slices.ContainsFunc(imported, is) {
		entry.Set("auth", authValue(m.Name, placed))
	} else if is(nil) && placed != nil && placed.Type != tool.AuthNone {
		m.warn(`the description wants a credential, and your "auth" of the type "none" was kept; ` +
			"delete it from manifest.json and import again to have one sent")
	}
}
