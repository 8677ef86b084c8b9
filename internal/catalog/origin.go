package catalog

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// origin is where a description is read from.
type origin struct {
	name     string // for messages
	location string // absolute, and free of secrets
	recorded string // for source.json
	read     func(ctx context.Context, location string) ([]byte, error)
}

// base returns the file's name.
func (o *origin) base() string {
	name, _, _ := strings.Cut(filepath.ToSlash(o.location), "?")
	return name[strings.LastIndexByte(name, '/')+1:]
}

func isURL(s string) bool {
	scheme, _, ok := strings.Cut(s, "://")
	return ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// PublicURL returns u without what may be a secret: its user and password, and
// every query value but those that only choose a document.
func PublicURL(u *url.URL) string {
	harmless := strings.Fields("api-version branch format group lang raw ref type v version")
	public := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
	var query []string
	for pair := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		if key, value, _ := strings.Cut(pair, "="); strings.Trim(value, "=") == "" {
			pair = "REDACTED" // a bare token, perhaps padded
		} else if !slices.Contains(harmless, strings.ToLower(key)) {
			pair = key + "=REDACTED"
		}
		query = append(query, pair)
	}
	public.RawQuery = strings.Join(query, "&")
	return public.String()
}

func (c *Catalog) originOf(opts ImportOptions) (*origin, error) {
	if isURL(opts.Source) {
		return webOrigin(opts)
	}
	if scheme, _, ok := strings.Cut(opts.Source, "://"); ok {
		return nil, fault.New(fault.Validation,
			"cannot read a %s: URL; give a file's path, or an http or https URL", scheme)
	}
	info, err := os.Stat(opts.Source)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		name, _, _ := strings.Cut(opts.Source, "?") // it may be a URL without its scheme
		return nil, fault.Hinted(fault.New(fault.Validation, "there is no file %q", name),
			"give the path of a description, or its URL starting with https://")
	case err != nil:
		return nil, fault.New(fault.Validation, "%w", err)
	case info.IsDir():
		return nil, fault.Hinted(fault.New(fault.Validation, "%s is a folder", opts.Source),
			"name the description's main file; the files it refers to are found from there")
	}
	path, err := filepath.Abs(opts.Source)
	if err != nil {
		return nil, fault.New(fault.Validation, "%w", err)
	}
	recorded := path
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil { // as the project's root is
		if rel, err := filepath.Rel(c.project.Root, filepath.Join(dir, filepath.Base(path))); err == nil {
			recorded = rel
		}
	}
	read := func(_ context.Context, path string) ([]byte, error) { return doc.ReadFile(path, MaxDescription) }
	return &origin{name: opts.Source, location: path, recorded: filepath.ToSlash(recorded), read: read}, nil
}

// webOrigin keeps the URL's secrets from the importer, which puts locations in
// warnings and in the bundle. Only Fetch sees them.
func webOrigin(opts ImportOptions) (*origin, error) {
	root, err := url.Parse(opts.Source)
	if err != nil || root.Hostname() == "" {
		return nil, fault.New(fault.Validation, "the description's URL is not of the form https://host/path")
	}
	if opts.Fetch == nil {
		return nil, fault.New(fault.Validation, "a description cannot be downloaded here; give a file")
	}
	public := PublicURL(root)
	read := func(ctx context.Context, location string) ([]byte, error) {
		if location == public {
			return opts.Fetch(ctx, opts.Source)
		}
		if u, err := url.Parse(location); err == nil && u.Scheme == root.Scheme && u.Host == root.Host {
			u.User = root.User
			location = u.String()
		}
		data, err := opts.Fetch(ctx, location)
		if isHTML(data) { // a server may answer every unknown path with its front page
			return nil, htmlError("the reply")
		}
		return data, err
	}
	return &origin{name: public, location: public, recorded: public, read: read}, nil
}

// parseDescription reads the main file of a description.
func parseDescription(name string, data []byte) (*doc.Object, error) {
	if isHTML(data) {
		return nil, htmlError(name)
	}
	tree, err := doc.Parse(name, data)
	root, ok := tree.(*doc.Object)
	_, isList := tree.([]any)
	switch other := unknownText(name, data); {
	case other != nil && formatOf(root).file == "":
		return nil, other
	case err != nil:
		return nil, fault.New(fault.Config, "%w", err)
	case tree == nil:
		return nil, fault.New(fault.Config, "%s is empty", name)
	case isList:
		return nil, unknownKind(name, "a list", "")
	case !ok:
		return nil, unknownKind(name, "plain text", "")
	}
	return root, nil
}

// isHTML reports whether data is a web page. Servers label descriptions too
// loosely for their Content-Type to decide.
func isHTML(data []byte) bool {
	start := strings.ToLower(strings.TrimLeft(string(data[:min(len(data), 2048)]), "\ufeff \t\r\n"))
	return strings.HasPrefix(start, "<") &&
		(strings.Contains(start, "<html") || strings.Contains(start, "<!doctype html"))
}

func htmlError(name string) error {
	return fault.Hinted(fault.New(fault.Config, "%s is an HTML page, not a description", name),
		"use the JSON or YAML file itself, which a documentation page usually links to; on a code host, its raw URL; "+
			"for a GraphQL endpoint, add --graphql")
}
