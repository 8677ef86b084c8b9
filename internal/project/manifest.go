package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Manifest is manifest.json. Each entry is checked when it is first asked for,
// so a fault in one costs only that integration.
type Manifest struct {
	path    string
	keys    []string
	entries map[string]func() (*Integration, error)
}

// Integration is one entry of the manifest. It must not be changed.
type Integration struct {
	Key                        string // provider.library
	Provider, Library, Version string
	Production, Sandbox        string // as written; Endpoint checks them
	AllowHTTP                  bool
	// TenantEndpoints are the addresses that a tenant's own base_url may have.
	TenantEndpoints SitePatterns
	// PinEndpoint sends even the operations that name their own server to the endpoint.
	PinEndpoint     bool
	Auth            *tool.Auth  // nil if absent
	ExecutionPolicy *doc.Object // not yet checked
	MCP             *tool.MCP   // nil unless it is an MCP server
	Shapes          []Shape
	Raw             *doc.Object

	file string
}

// Manifest returns the manifest as it is now: the same pointer until it is
// edited. A missing one is empty.
func (p *Project) Manifest() (*Manifest, error) {
	m, err := p.manifest.Get()
	if errors.Is(err, fs.ErrNotExist) {
		return p.noManifest, nil
	}
	return m, err
}

func parseManifest(path string, data []byte) (*Manifest, error) {
	o, err := parseObject(path, data)
	if err != nil {
		return nil, err
	}
	m := &Manifest{path: path, keys: o.Keys(), entries: map[string]func() (*Integration, error){}}
	for key, v := range o.All() {
		m.entries[key] = sync.OnceValues(func() (*Integration, error) { return ParseIntegration(path, key, v) })
	}
	return m, nil
}

// Keys returns the entries' keys in the file's order.
func (m *Manifest) Keys() []string { return m.keys }

// Integration returns the entry for provider.library@version, or else for provider.library.
func (m *Manifest) Integration(ref string) (*Integration, error) {
	key, _ := SplitRef(ref)
	for _, k := range []string{ref, key} {
		if entry, ok := m.entries[k]; ok {
			return entry()
		}
	}
	return nil, fault.Hinted(fault.New(fault.Config, "%s has no entry %q%s", m.path, key,
		fault.DidYouMean(key, m.keys)),
		"import it with `errand get <file or URL> --name %s`", strings.Split(key, ".")[0])
}

// SplitRef splits provider.library@version. The version may be absent.
func SplitRef(ref string) (key, version string) {
	if i := strings.LastIndexByte(ref, '@'); i >= 0 {
		return ref[:i], ref[i+1:]
	}
	return ref, ""
}

// Ref returns provider.library@version.
func (i *Integration) Ref() string { return i.Key + "@" + i.Version }

// Folder returns where the description is kept, relative to the project's Dir.
func (i *Integration) Folder() string {
	return path.Join("integrations", i.Provider, i.Library, i.Version)
}

// ParseIntegration checks one entry of the manifest at file.
func ParseIntegration(file, ref string, v any) (*Integration, error) {
	i := &Integration{file: file}
	if err := i.decode(ref, v); err != nil {
		return nil, fault.New(fault.Config, "%s: %w", file, err)
	}
	return i, nil
}

func (i *Integration) decode(ref string, v any) error {
	i.Key, i.Version = SplitRef(ref)
	i.Provider, i.Library, _ = strings.Cut(i.Key, ".")
	if !folderName(i.Provider) || !folderName(i.Library) {
		return fmt.Errorf("the key %q is not <provider>.<library>; the manifest holds nothing else", ref)
	}
	if i.Raw, _ = v.(*doc.Object); i.Raw == nil {
		return fmt.Errorf("%s must be an object, not %s", ref, doc.Describe(v))
	}
	err := decodeKeys(i.adopted(), ref+".", field{"version", &i.Version},
		field{"production_endpoint", &i.Production}, field{"sandbox_endpoint", &i.Sandbox},
		field{"allow_http", &i.AllowHTTP}, field{"pin_endpoint", &i.PinEndpoint},
		field{"tenant_endpoints", &i.TenantEndpoints},
		field{"auth", &i.Auth}, field{"execution_policy", &i.ExecutionPolicy}, field{"mcp", &i.MCP})
	if err == nil {
		i.Shapes, err = decodeShapes(i.Raw.Get("shape"), ref+".shape")
	}
	switch {
	case err != nil:
		return err
	case !folderName(i.Version):
		return fmt.Errorf("%s.version must name a folder in integrations/%s/%s, not %q", ref, i.Provider,
			i.Library, i.Version)
	case i.Auth != nil && i.MCP != nil && i.Auth.Type == tool.AuthSigV4:
		return fmt.Errorf("%s.auth.type cannot be aws_sigv4: errand does not sign requests to an MCP server", ref)
	case i.Auth != nil:
		return checkAuth(i.Auth, ref+".auth")
	}
	return nil
}

func folderName(s string) bool {
	return filepath.IsLocal(s) && s != "." && !strings.ContainsAny(s, `/\`)
}

func checkAuth(a *tool.Auth, at string) error {
	err := cmp.Or(
		oneOf(at+".type", a.Type, tool.AuthBearer, tool.AuthBasic, tool.AuthAPIKey, tool.AuthOAuth2, tool.AuthLogin,
			tool.AuthJWTBearer, tool.AuthGitHubApp, tool.AuthSigV4, tool.AuthNone),
		checkKeyed(a, at),
		oneOf(at+".in", cmp.Or(a.In, tool.InHeader), tool.InHeader, tool.InQuery, tool.InCookie, tool.InPath,
			tool.InBody, tool.InEnv))
	if err != nil {
		return err
	}
	if err := oneOf(at+".client_auth", cmp.Or(a.ClientAuth, "basic"), "basic", "body"); err != nil {
		return err
	}
	if i := slices.IndexFunc(a.Env, tool.Reserved); i >= 0 {
		return fmt.Errorf("%s.env names %s, which is errand's own secret and is sent to no provider", at, a.Env[i])
	}
	if a.CommandTimeoutMS < 0 || a.CommandTimeoutMS > 3_600_000 {
		return fmt.Errorf("%s.command_timeout_ms must be from 1 to 3600000", at)
	}
	if a.Name == "" && cmp.Or(a.In, tool.InHeader) != tool.InHeader && a.Type != tool.AuthNone {
		return fmt.Errorf("%s.name is needed, to say where in the %s the credential goes", at, a.In)
	}
	for n := range a.Also {
		at := fmt.Sprintf("%s.also[%d]", at, n)
		if len(a.Also[n].Env) == 0 {
			return fmt.Errorf("%s.env is needed, to name the variable that holds this credential", at)
		}
		if err := checkAuth(&a.Also[n], at); err != nil {
			return err
		}
	}
	return nil
}

func oneOf(at, value string, allowed ...string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s must be one of %s, not %q%s", at, strings.Join(allowed, ", "), value,
		fault.DidYouMean(value, allowed))
}
