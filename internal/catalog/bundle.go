package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// The rows of a bundle's index. The last three are followed by a tool's id.
const (
	apiRow     = "api"
	briefsRow  = "briefs"
	toolRow    = "tool/"
	demoRow    = "demo/"
	refusedRow = "refused/"
)

const sourceFile = "source.json"

// source is source.json: what, beside the description, decides a bundle's tools.
type source struct {
	From   string            `json:"source"`
	Vars   map[string]string `json:"vars,omitempty"`
	SHA256 string            `json:"sha256"`
	// IDs holds, by "METHOD path", the ids that more than one operation wanted.
	IDs map[string]string `json:"ids,omitempty"`
	// Mended names the preset whose overlay is applied to the description.
	Mended string `json:"mended,omitempty"`
	// Server is the base URL where the description has none, and Path is "/" for a GraphQL endpoint that ends in one.
	Server string `json:"server,omitempty"`
	Path   string `json:"path,omitempty"`
	// Operations holds the files of GraphQL operations by name, and Requests the tools from curl commands by id.
	Operations map[string]string `json:"operations,omitempty"`
	Requests   *doc.Object       `json:"requests,omitempty"`

	provider string // from the manifest, and not saved
	adding   string // the file of operations that is being imported
}

func sourceKeys() []string {
	return []string{"source", "vars", "sha256", "ids", "mended", "server", "path", "operations", "requests"}
}

func (s source) object() *doc.Object {
	v, _ := doc.From(s) // strings alone, which cannot fail
	return v.(*doc.Object)
}

func putSource(e *project.Edit, folder string, src source) error {
	return e.Put(folder+"/"+sourceFile, doc.Indent(src.object(), 2))
}

// about is what an index knows of the API as a whole.
type about struct {
	Title   string     `json:"title,omitempty"`
	Server  string     `json:"server,omitempty"`
	Sandbox string     `json:"sandbox,omitempty"`
	Auth    *tool.Auth `json:"auth,omitempty"`
}

// bundle is an integration's folder, with the index of its present contents.
type bundle struct {
	dir, provider string
	source        digest
	index         *index
	foreign       bool // as its format is
	// pinnable remembers anyTakes, by version, glob and field.
	pinnable map[[3]string]bool
}

// bundleOf returns an integration's bundle. Its index is a new one after an edit.
func (c *Catalog) bundleOf(i *project.Integration) (*bundle, error) {
	b := c.bundles[i.Ref()]
	if b == nil {
		dir := c.project.Path(i.Folder())
		b = &bundle{dir: dir, provider: i.Provider, source: digest{path: filepath.Join(dir, sourceFile)}}
		b.pinnable = map[[3]string]bool{}
		c.bundles[i.Ref()] = b
	}
	f, version, err := b.version()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, c.noBundle(i, b.dir)
	} else if err != nil {
		return nil, unreadable(err)
	}
	if b.index == nil || b.index.version != version {
		b.index.close()
		b.foreign = f.foreign
		b.index = &index{
			home: c.home, source: b.dir, version: version,
			compile:   func(ctx context.Context) (rows, error) { api, err := b.compile(ctx, f); return rowsOf(api), err },
			unchanged: func() bool { return b.isAt(version) },
		}
	}
	return b, nil
}

// version finds the bundle's format and stamps its files.
func (b *bundle) version() (format, string, error) {
	for _, f := range formats() {
		info, err := os.Stat(filepath.Join(b.dir, f.file))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return f, "", err
		}
		sum, err := b.source.current()
		if errors.Is(err, fs.ErrNotExist) { // a bundle put there by hand
			sum, err = "0", nil
		}
		return f, fmt.Sprintf("%x-%x-%s", info.Size(), info.ModTime().UnixNano(), sum), err
	}
	return format{}, "", fs.ErrNotExist
}

func (b *bundle) isAt(version string) bool {
	_, now, err := b.version()
	return err == nil && now == version
}

func (b *bundle) compile(ctx context.Context, f format) (*tool.API, error) {
	src, err := readSource(b.source.path)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(b.dir, f.file)
	data, err := doc.ReadFile(path, MaxDescription)
	if err != nil {
		return nil, unreadable(err)
	}
	src.provider = b.provider
	var api *tool.API
	root, err := parseDescription(path, data)
	if err == nil {
		if api, err = f.tools(ctx, root, src, nil); err != nil {
			err = inFile(path, err)
		}
	}
	switch {
	case err != nil && f.foreign && ctx.Err() == nil:
		return nil, fault.Hinted(fault.New(fault.Config, "the bundle of %s is broken: %w", b.provider, err), "%s",
			replaceBundle(b.provider))
	case err != nil:
		return nil, err
	case !f.foreign:
		assignIDs(b.provider, api.Tools, src.IDs)
	}
	return api, nil
}

func readSource(path string) (source, error) {
	var src source
	data, err := doc.ReadFile(path, project.MaxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return src, nil
	} else if err != nil {
		return src, unreadable(err)
	}
	o, err := doc.ParseObject(path, data)
	if err != nil {
		return src, fault.New(fault.Config, "%w", err)
	}
	return decodeSource(path, o)
}

func decodeSource(path string, o *doc.Object) (src source, err error) {
	known := &doc.Object{}
	for _, key := range sourceKeys() {
		known.Set(key, o.Get(key))
	}
	if err := doc.Decode(known, &src, "source"); err != nil {
		return src, fault.New(fault.Config, "%s: %w", path, err)
	}
	return src, nil
}

func rowsOf(api *tool.API) rows {
	return func(put func(string, []byte) error) error {
		putJSON := func(key string, v any) error {
			value, err := json.Marshal(v)
			if err != nil {
				return fmt.Errorf("cannot index %s: %w", key, err)
			}
			return put(key, value)
		}
		briefs := make([]Brief, len(api.Tools))
		for n, t := range api.Tools {
			briefs[n] = briefOf(t)
			for _, id := range slices.Compact([]string{t.ID, cmp.Or(t.Alias, t.ID)}) {
				if err := errors.Join(putJSON(toolRow+id, t), putJSON(demoRow+id, t.Demo)); err != nil {
					return err
				}
			}
		}
		for id, why := range api.Refused {
			if err := putJSON(refusedRow+id, why); err != nil {
				return err
			}
		}
		return errors.Join(putJSON(briefsRow, briefs),
			putJSON(apiRow, about{api.Title, api.Server, api.Sandbox, api.Auth}))
	}
}

// decode reads one row into v, and reports whether there is one.
func (b *bundle) decode(ctx context.Context, key string, v any) (bool, error) {
	row, err := b.index.get(ctx, key)
	if row == nil || err != nil {
		return false, err
	}
	return true, json.Unmarshal(row, v)
}
