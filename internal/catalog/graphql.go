package catalog

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand/errand/internal/catalog/provider"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer/graphql"
	"github.com/errand/errand/internal/text/doc"
)

const graphQLFile = "graphql.json"

func graphQLFormat() format {
	return format{
		file: graphQLFile, claims: graphql.Is,
		gather: func(_ context.Context, root *doc.Object, _ string, _ reader) ([]string, error) {
			graphql.Reduce(root)
			return nil, nil
		},
		compile: func(ctx context.Context, root *doc.Object, src source, _ progressFunc) (*tool.API, error) {
			opts := graphql.Options{Operations: src.Operations, Adding: src.adding, Path: src.Path}
			api, err := graphql.Compile(ctx, root, opts)
			if err == nil {
				api.Title, api.Server = "the GraphQL schema in "+src.From, src.Server
				api.Name = strings.TrimSuffix(path.Base(src.From), path.Ext(src.From))
			}
			return api, err
		},
	}
}

// operationsError is the error of reading a file of GraphQL operations as a description.
type operationsError struct {
	from *origin
	text string
}

func (o operationsError) Error() string {
	return o.from.name + " holds GraphQL operations, not a schema"
}

// readGraphQL returns the document of a schema's text, an operationsError, or nil for any other file.
func readGraphQL(from *origin, data []byte) (*doc.Object, error) {
	text, _ := doc.Text(data)
	if !utf8.Valid(text) {
		return nil, nil // the reader of JSON and YAML reports a fault in the encoding
	}
	kind := graphql.KindOf(string(text))
	if kind == graphql.Operations {
		return nil, operationsError{from, string(text)}
	}
	named := IsGraphQLFile(from.base()) && len(bytes.TrimSpace(text)) > 0
	if kind == graphql.Schema || named && !strings.HasPrefix(strings.TrimSpace(string(text)), "{") {
		return graphql.Document(string(text)), nil
	}
	if named && !doc.Valid(text) {
		return nil, operationsError{from, string(text)} // a query with no name, which the importer explains
	}
	return nil, nil
}

// IsGraphQLFile reports whether a file is named as one of GraphQL.
func IsGraphQLFile(name string) bool {
	return slices.Contains([]string{".graphql", ".graphqls", ".gql"}, strings.ToLower(path.Ext(name)))
}

// GraphQLPreset returns the preset for a GraphQL API with this name or endpoint, or nil.
func GraphQLPreset(name, endpoint string) *provider.Preset {
	p := provider.Choose(name, endpoint)
	if p == nil {
		return nil
	}
	return cmp.Or(provider.Named(p.Name+"_graphql"), p) // for a provider that has a REST API too
}

// noteEndpoint records what only the endpoint tells of a GraphQL API, and names it after that if nothing else has.
func (m *importing) noteEndpoint(from *origin) {
	if m.opts.GraphQL {
		m.src.Server, _, _ = strings.Cut(from.location, "?")
		if m.src.Server != from.location {
			m.warn(`calls will not have the URL's query; if it holds a key, say where under "auth" in manifest.json`)
		}
	}
	endpoint := cmp.Or(m.opts.BaseURL, m.src.Server)
	if strings.HasSuffix(endpoint, "/") { // which a manifest's endpoint loses, and some servers need
		m.src.Server, m.src.Path = strings.TrimRight(m.src.Server, "/"), "/"
	}
	if p := GraphQLPreset(m.Name, endpoint); p != nil {
		m.Name, m.opts.Preset = cmp.Or(m.Name, p.Name), p.Name
	} else if u, err := url.Parse(endpoint); m.Name == "" && err == nil {
		labels := strings.Split(u.Hostname(), ".")
		if _, err := netip.ParseAddr(u.Hostname()); err != nil && len(labels) > 1 {
			m.Name, _ = CheckName(labels[len(labels)-2]) // else the file's name serves
		}
	}
}

// importOperations adds a file of named operations to the schema that --name names.
func (c *Catalog) importOperations(ctx context.Context, m *importing, o operationsError) (*Imported, error) {
	const advice = "import the schema first, and then give its name with --name"
	if len(o.text) > graphql.MaxOperationsFile {
		return nil, fault.New(fault.Config, "%s is larger than the limit of %d KiB for a file of operations",
			o.from.name, graphql.MaxOperationsFile>>10)
	}
	if m.opts.Name == "" || len(m.opts.Overlays) > 0 {
		return nil, fault.Hinted(fault.New(fault.Validation, "%w", o), advice)
	}
	done, err := c.addTo(ctx, m, func(earlier) error {
		if m.format.file != graphQLFile {
			return fault.Hinted(fault.New(fault.Validation, "%w, and %s has none", o, m.Name), advice)
		}
		m.src.adding = o.from.recorded
		if m.src.Operations == nil {
			m.src.Operations = map[string]string{}
		}
		maps.DeleteFunc(m.src.Operations, func(_, text string) bool { return graphql.Supersedes(o.text, text) })
		m.src.Operations[m.src.adding] = strings.ReplaceAll(o.text, "\r\n", "\n")
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, t := range m.api.Tools {
		if t.GraphQL.Document != "" {
			done.Added = append(done.Added, t.ID)
		}
	}
	return done, nil
}
