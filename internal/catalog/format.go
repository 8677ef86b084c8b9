package catalog

import (
	"context"

	"github.com/errand/errand/internal/catalog/provider"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer/google"
	"github.com/errand/errand/internal/importer/openapi"
	"github.com/errand/errand/internal/importer/postman"
	"github.com/errand/errand/internal/importer/wreken"
	"github.com/errand/errand/internal/text/doc"
)

// MaxDescription is the size of the largest description that is read.
const MaxDescription = 128 << 20

// format is one kind of description. Another kind needs only an entry in formats.
type format struct {
	// file is its name in a bundle's folder.
	file string
	// foreign means that another program puts the file there, and that its ids are whole.
	foreign bool
	// takesRequests means that tools made from curl commands can stand beside its own.
	takesRequests bool
	// claims reports whether a description is of this kind.
	claims func(root *doc.Object) bool
	// gather makes a description self-contained, and returns warnings.
	gather  func(ctx context.Context, root *doc.Object, location string, read reader) ([]string, error)
	compile func(ctx context.Context, root *doc.Object, src source, progress progressFunc) (*tool.API, error)
	// asReleased is gather as the first release had it, if that saved something else.
	asReleased func(ctx context.Context, root *doc.Object) error
}

// progressFunc is told how many of the operations have been compiled. It may be nil.
type progressFunc = func(done, total int)

type reader = func(ctx context.Context, location string) ([]byte, error)

const googleFile = "discovery.json"

// formats lists the kinds.
func formats() []format {
	return []format{{
		file: "openapi.json", takesRequests: true,
		claims: func(root *doc.Object) bool { return root.Has("openapi") || root.Has("swagger") },
		gather: openapi.Bundle,
		compile: func(ctx context.Context, root *doc.Object, src source, progress progressFunc) (*tool.API, error) {
			opts := openapi.Options{Vars: src.Vars, Progress: progress}
			if isURL(src.From) {
				opts.Source = src.From
			}
			root, warnings, err := provider.Mend(ctx, src.Mended, root)
			if err != nil {
				return nil, err
			}
			api, err := openapi.Compile(ctx, root, opts)
			if err == nil {
				api.Warnings = append(warnings, api.Warnings...)
			}
			return api, err
		},
	}, {
		file: "postman.json", takesRequests: true,
		claims: postman.Is,
		gather: func(ctx context.Context, root *doc.Object, _ string, _ reader) ([]string, error) {
			return postman.Reduce(ctx, root)
		},
		compile: func(_ context.Context, root *doc.Object, src source, _ progressFunc) (*tool.API, error) {
			return postman.Compile(root, src.Vars)
		},
		asReleased: postman.ReduceAsReleased,
	}, mcpFormat(), {
		file: wrekenFile, foreign: true,
		claims: wreken.Is,
		gather: func(context.Context, *doc.Object, string, reader) ([]string, error) {
			return nil, fault.Hinted(fault.New(fault.Config, "a wrekenfile is not imported, but read where it stands"),
				"put it at .swytchcode/integrations/<provider>/<library>/<version>/%s, as manifest.json names them",
				wrekenFile)
		},
		compile: func(ctx context.Context, root *doc.Object, src source, _ progressFunc) (*tool.API, error) {
			preset := provider.Choose(src.provider, wreken.Server(root))
			opts := wreken.Options{Provider: src.provider, Brackets: preset != nil && preset.Brackets}
			return wreken.Compile(ctx, root, opts)
		},
	}, graphQLFormat(), {
		file: googleFile, takesRequests: true,
		claims: google.Is, gather: selfContained,
		compile: func(ctx context.Context, root *doc.Object, _ source, _ progressFunc) (*tool.API, error) {
			return google.Compile(ctx, root)
		},
	}, {
		file: "curl.json", takesRequests: true,
		claims: func(root *doc.Object) bool { return root.Str("curl") == curlDescription().Str("curl") },
		gather: selfContained,
		compile: func(_ context.Context, _ *doc.Object, src source, _ progressFunc) (*tool.API, error) {
			return &tool.API{Title: "curl commands", Server: src.Server}, nil
		},
	}}
}

func selfContained(context.Context, *doc.Object, string, reader) ([]string, error) { return nil, nil }

// tools compiles a description, and what was added to it.
func (f format) tools(
	ctx context.Context, root *doc.Object, src source, progress progressFunc,
) (*tool.API, error) {
	api, err := f.compile(ctx, root, src, progress)
	if err != nil {
		return nil, err
	}
	return api, addRequests(api, src.Requests)
}

// formatOf returns the zero format for a document that none claims.
func formatOf(root *doc.Object) format {
	for _, f := range formats() {
		if f.claims(root) {
			return f
		}
	}
	return format{}
}
