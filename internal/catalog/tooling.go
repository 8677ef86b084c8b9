package catalog

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

const (
	settingsRow = "settings"
	// smallTooling is the size below which parsing is quicker than opening an index.
	smallTooling = 8 << 10
)

// tooling is one version of tooling.json.
type tooling struct {
	index    *index
	mode     string
	defaults *doc.Object
	network  project.Network
	events   any
}

// digest follows a file's checksum without holding its contents.
type digest struct {
	path  string
	stamp project.Stamp
	sum   string
}

func (d *digest) current() (string, error) {
	stamp, err := project.StampOf(d.path)
	if err != nil || d.stamp.Covers(stamp) {
		return d.sum, err
	}
	f, err := os.Open(d.path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	crc := crc32.NewIEEE()
	size, err := io.Copy(crc, io.LimitReader(f, project.MaxFileSize))
	if err != nil {
		return "", err
	}
	d.stamp, d.sum = stamp, fmt.Sprintf("%x-%x-%x", size, stamp.ModTime().UnixNano(), crc.Sum32())
	return d.sum, nil
}

// currentTooling returns the same pointer until the file changes.
func (c *Catalog) currentTooling(ctx context.Context) (*tooling, error) {
	version, err := c.toolingFile.current()
	if err != nil {
		return nil, unreadable(err)
	}
	if c.tooling == nil || c.tooling.index.version != version {
		if c.tooling != nil {
			c.tooling.index.close()
		}
		x := &index{source: c.toolingFile.path, version: version, compile: c.compileTooling, unchanged: func() bool {
			now, err := c.toolingFile.current()
			return err == nil && now == version
		}}
		if c.toolingFile.stamp.Size() > smallTooling {
			x.home = c.home
		}
		c.tooling = &tooling{index: x}
	}
	if t := c.tooling; t.mode == "" {
		row, err := t.index.get(ctx, settingsRow)
		if err != nil {
			return nil, err
		}
		settings, err := doc.ParseObject(settingsRow, row)
		if err != nil {
			return nil, err
		}
		if err := doc.Decode(settings.Get("network"), &t.network, "network"); err != nil {
			return nil, err
		}
		t.mode, t.defaults, t.events = settings.Str("mode"), settings.Obj("defaults"), settings.Get("events")
	}
	return c.tooling, nil
}

func (c *Catalog) compileTooling(context.Context) (rows, error) {
	t, err := c.project.Tooling()
	if err != nil {
		return nil, err
	}
	return func(put func(string, []byte) error) error {
		for id, entry := range t.Tools.All() {
			if o, ok := entry.(*doc.Object); ok {
				o.Delete("output") // Swytchcode's copy of the reply's schema, which no call reads
			}
			if err := put(toolRow+id, doc.Marshal(entry)); err != nil {
				return err
			}
		}
		settings := doc.Of("mode", t.Mode, "events", t.Events)
		if t.Defaults != nil {
			settings.Set("defaults", t.Defaults)
		}
		if t.Network != nil {
			hosts, _ := doc.From(t.Network) // strings alone, which cannot fail
			settings.Set("network", hosts)
		}
		return put(settingsRow, doc.Marshal(settings))
	}, nil
}

// pin returns the entry that enables a tool, or nil.
func (c *Catalog) pin(ctx context.Context, t *tooling, id string) (*project.Pin, error) {
	row, err := t.index.get(ctx, toolRow+id)
	if row == nil || err != nil {
		return nil, err
	}
	v, err := doc.ParseJSON(id, row)
	if err != nil {
		return nil, err
	}
	pin, err := c.project.ParsePin(id, v)
	return &pin, err
}

func unreadable(err error) error {
	return fault.New(fault.Config, "cannot read a project file: %w", err)
}

// Events returns "events" in tooling.json as it is written, or nil.
func (c *Catalog) Events(ctx context.Context) (any, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, fault.New(fault.Config, "the project has been closed")
	}
	t, err := c.refreshTooling(ctx)
	if t == nil {
		return nil, err
	}
	return t.events, nil
}
