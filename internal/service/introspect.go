package service

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/service/download"
	"github.com/errand/errand/internal/text/redact"
)

// ImportEndpoint imports the GraphQL API at opts.Source from its own introspection.
func (s *Service) ImportEndpoint(
	ctx context.Context, d *download.Downloader, opts catalog.ImportOptions,
) (*catalog.Imported, error) {
	endpoint, _, _ := strings.Cut(opts.Source, "?")
	u, err := project.ParseEndpoint(endpoint)
	if err != nil {
		e := fault.New(fault.Validation, "with --graphql the argument is an endpoint, and it %w", err)
		return nil, fault.Hinted(e, "a schema's file needs no --graphql")
	}
	opts.Fetch = func(ctx context.Context, address string) ([]byte, error) {
		if address != opts.Source { // an overlay
			return d.Fetch(ctx, address)
		}
		credential, err := s.endpointCredential(ctx, opts.Name, u)
		if err != nil {
			return nil, err
		}
		return d.Introspect(ctx, address, credential.Extras(), redact.Set{}.With(credential.Secrets()...))
	}
	return s.Catalog.Import(ctx, opts)
}

// endpointCredential finds what the integration's calls will be sent with. A name that is only guessed from a host
// gets none: github.example.com must not be given GitHub's.
func (s *Service) endpointCredential(ctx context.Context, name string, u *url.URL) (*auth.Credential, error) {
	name = catalog.Name(name)
	preset := catalog.GraphQLPreset(name, u.String())
	if preset != nil {
		name = cmp.Or(name, preset.Name)
	}
	need := auth.Need{
		Name: name, Optional: true, Mode: project.Production, Endpoint: u.String(),
		Auth:  preset.Place(name, &tool.Auth{Type: tool.AuthBearer}, "", u.String()),
		Given: func(string, string) (string, bool) { return "", false },
	}
	x, allowHTTP := &oauth.Exchange{}, false
	if i := s.Existing(name); i != nil {
		var err error
		if x, err = s.TokenExchange(i, ""); err != nil {
			return nil, err
		}
		need.Auth, allowHTTP = i.Auth, i.AllowHTTP
	}
	if name == "" || u.Scheme == "http" && !project.Loopback(u.Host) && !allowHTTP {
		return &auth.Credential{}, nil
	}
	return s.Credentials.Resolve(ctx, need, x)
}

// Existing returns the integration of that name, or nil if the project has none yet or its entry is broken.
func (s *Service) Existing(name string) (i *project.Integration) {
	if manifest, _ := s.Project.Manifest(); manifest != nil { // the import reports a broken one
		i, _ = manifest.Integration(name + "." + name)
	}
	return i
}
