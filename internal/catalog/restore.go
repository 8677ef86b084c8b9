package catalog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// What Restore found of an integration's description.
const (
	Intact    = "ok"        // it has the recorded digest
	Restored  = "restored"  // it was missing, and its source still has that digest
	Modified  = "modified"  // it was edited after the import, and is left alone
	Unchecked = "unchecked" // no digest was recorded
)

// Restoration is what became of one integration. If Err is set the rest but Key is empty.
type Restoration struct {
	Key, Status string
	Tools       int
	Err         error
}

// Restore gets each description that the project lacks from its recorded source,
// checks every digest, and builds the index. It changes neither the manifest nor
// tooling.json, and one integration's failure does not stop the others.
func (c *Catalog) Restore(ctx context.Context, fetch reader) ([]Restoration, error) {
	t, err := c.project.Tooling()
	if err != nil {
		return nil, err
	}
	manifest, err := c.project.Manifest()
	if err != nil {
		return nil, err
	}
	keys := slices.Clone(manifest.Keys())
	for _, key := range t.Integrations.Keys() {
		isEntry := func(ref string) bool { listed, _ := project.SplitRef(ref); return listed == key }
		if !slices.ContainsFunc(keys, isEntry) {
			keys = append(keys, key)
		}
	}
	var all []Restoration
	for _, key := range keys {
		r := Restoration{Key: key}
		i, err := manifest.Integration(key)
		if err == nil {
			r.Status, r.Tools, err = c.restore(ctx, i, t.Integrations.Obj(i.Key), fetch)
		}
		if ctx.Err() != nil {
			return nil, fault.From(ctx.Err(), fault.Cancelled)
		}
		if unfetched(key, err, t) {
			continue
		} else if err != nil {
			r = Restoration{Key: key, Err: err}
		}
		all = append(all, r)
	}
	return all, nil
}

func (c *Catalog) restore(
	ctx context.Context, i *project.Integration, copied *doc.Object, fetch reader,
) (status string, tools int, err error) {
	b := &bundle{dir: c.project.Path(i.Folder())}
	b.source.path = filepath.Join(b.dir, sourceFile)
	src, err := readSource(b.source.path)
	// The folder may be missing whole, which is why tooling.json has a copy.
	lost := err == nil && src.From == "" && copied.Str("source") != "" && copied.Str("version") == i.Version
	if lost {
		src, err = decodeSource(c.project.Path(project.ToolingFile), copied)
	}
	if err != nil {
		return "", 0, err
	}
	var description []byte
	f, _, err := b.version()
	if errors.Is(err, fs.ErrNotExist) {
		status = Restored
		f, description, err = c.retrieve(ctx, i, src, fetch)
	} else if err == nil {
		status, err = verify(filepath.Join(b.dir, f.file), src)
	}
	if err == nil && (lost || description != nil) {
		err = c.project.Edit(ctx, func(e *project.Edit) error {
			if lost {
				if err := putSource(e, i.Folder(), src); err != nil || description == nil {
					return err
				}
			}
			return e.Put(path.Join(i.Folder(), f.file), description)
		})
	}
	if err != nil {
		return "", 0, fault.From(err, fault.Config)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	briefs, err := c.briefs(ctx, i)
	return status, len(briefs), err
}

// retrieve reads a description again, and returns it as an import would save it.
func (c *Catalog) retrieve(
	ctx context.Context, i *project.Integration, src source, fetch reader,
) (format, []byte, error) {
	refuse := func(problem, from string) (format, []byte, error) {
		return format{}, nil, fault.Hinted(fault.New(fault.Config, "the description of %s is missing, and %s",
			i.Key, problem),
			"copy %s from someone who has it, or import it afresh with `errand get %s --name %s`", i.Folder(), from,
			snake(i.Provider))
	}
	switch {
	case i.MCP != nil:
		return refuse("only its MCP server has it", i.Provider)
	case src.From == "" && c.project.Swytchcode():
		return format{}, nil, c.noBundle(i, c.project.Path(i.Folder()))
	case src.From == "" || src.SHA256 == "":
		return refuse("there is no record of where it came from", "<provider, file or URL>")
	case src.From == curlSource:
		return formatOf(curlDescription()), doc.Indent(curlDescription(), bundleLevels), nil
	case isURL(src.From) && src.Server != "":
		return refuse("it came from its endpoint", src.Server+src.Path+" --graphql")
	case isURL(src.From) && strings.Contains(src.From, "REDACTED"):
		return refuse("its URL held a secret that was not saved", "<URL>")
	}
	opts := ImportOptions{Source: src.From, Fetch: fetch}
	if file := filepath.FromSlash(src.From); !isURL(src.From) && !filepath.IsAbs(file) {
		opts.Source = filepath.Join(c.project.Root, file)
	}
	from, err := c.originOf(opts)
	if err != nil {
		return refuse(err.Error(), "<provider, file or URL>")
	}
	m := &importing{opts: opts}
	m.Name = snake(i.Provider)
	if err := c.gather(ctx, m, from); err != nil {
		e := *fault.From(err, fault.Config)
		e.Message = fmt.Sprintf("the description of %s is missing: %s", i.Key, e.Message)
		return format{}, nil, &e
	}
	data := doc.Indent(m.root, bundleLevels)
	if sum := sumOf(data); sum != src.SHA256 {
		if former := m.format.savedByRelease(ctx, from); sumOf(former) == src.SHA256 {
			return m.format, former, nil
		}
		return refuse(fmt.Sprintf("%s has changed since it was imported: its SHA-256 is %.12s, not %.12s", src.From,
			sum, src.SHA256), src.From)
	}
	return m.format, data, nil
}

// savedByRelease returns a description as the first release saved it, or nil if that is no different or cannot be had.
func (f format) savedByRelease(ctx context.Context, from *origin) []byte {
	if f.asReleased == nil {
		return nil
	}
	data, err := from.read(ctx, from.location)
	if err != nil {
		return nil
	}
	root, err := parseDescription(from.name, data)
	if err != nil || f.asReleased(ctx, root) != nil {
		return nil
	}
	return doc.Indent(root, bundleLevels)
}

// verify compares a saved description with its digest. Layout does not count,
// since a checkout may change its line ends.
func verify(file string, src source) (string, error) {
	if src.SHA256 == "" {
		return Unchecked, nil
	}
	data, err := doc.ReadFile(file, MaxDescription)
	if err != nil {
		return "", unreadable(err)
	}
	if sumOf(data) == src.SHA256 {
		return Intact, nil
	}
	root, err := parseDescription(file, data)
	if err != nil {
		return "", fault.Hinted(fault.From(err, fault.Config), "delete that file, and run `errand bootstrap` again")
	}
	if sumOf(doc.Indent(root, bundleLevels)) == src.SHA256 {
		return Intact, nil
	}
	return Modified, nil
}

func sumOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
