package project

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/text/doc"
)

// Edit is a set of changes to a project's files, made under its lock.
type Edit struct {
	p       *Project
	changes []*change
	after   []func()
	undo    []func()
}

type change struct {
	name      string
	old, data []byte // old is nil for a new file
	tree      *doc.Object
	was       []byte // tree as it was read, to tell whether it was changed
}

// Edit calls fn while no other process is editing the project, then writes the
// files that it changed, each in one step and in the order it first named them.
// If fn or a write fails, or ctx ends first, the project is left as it was. A
// project that does not exist yet is created.
func (p *Project) Edit(ctx context.Context, fn func(*Edit) error) (err error) {
	e := &Edit{p: p}
	unlock := func() {}
	defer func() {
		if err != nil {
			for _, undo := range slices.Backward(e.undo) {
				undo()
			}
		}
		unlock()
	}()
	if err := e.mkdir(p.locked()); err != nil {
		return unwritable(err)
	}
	lock, err := p.lock(ctx)
	if err != nil {
		return fault.From(fmt.Errorf("cannot lock the project: %w", err), fault.Config)
	}
	unlock = func() { _ = lock.Unlock() } // the process's end releases it too
	if err := fn(e); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return fault.From(err, fault.Cancelled)
	}
	for _, c := range e.changes {
		if err := e.write(c); err != nil {
			return unwritable(err)
		}
	}
	for _, fn := range e.after {
		fn()
	}
	return nil
}

// Object returns a JSON file, named relative to the project's Dir, to be changed
// in place. A missing file reads as empty, and is created.
func (e *Edit) Object(name string) (*doc.Object, error) {
	if i := slices.IndexFunc(e.changes, func(c *change) bool { return c.name == name && c.tree != nil }); i >= 0 {
		return e.changes[i].tree, nil
	}
	c, err := e.add(name)
	if err != nil {
		return nil, err
	}
	if c.tree = (&doc.Object{}); c.old == nil {
		return c.tree, nil
	}
	if c.tree, err = parseObject(e.p.Path(name), c.old); err != nil {
		return nil, err
	}
	c.was = doc.Marshal(c.tree)
	return c.tree, nil
}

// Put replaces a file's contents.
func (e *Edit) Put(name string, data []byte) error {
	c, err := e.add(name)
	if err == nil {
		c.data = data
	}
	return err
}

// After calls fn once every file is written, with the lock still held.
func (e *Edit) After(fn func()) { e.after = append(e.after, fn) }

func (e *Edit) add(name string) (*change, error) {
	old, err := os.ReadFile(e.p.Path(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(err)
	}
	c := &change{name: name, old: old}
	e.changes = append(e.changes, c)
	return c, nil
}

func (e *Edit) write(c *change) error {
	if c.tree != nil {
		if bytes.Equal(doc.Marshal(c.tree), c.was) {
			return nil // the user's own layout stays
		}
		levels := 4
		if c.name == ToolingFile {
			levels = 2 // one line a tool
		}
		c.data = doc.Indent(c.tree, levels)
	}
	if c.old != nil && bytes.Equal(c.data, c.old) {
		return nil
	}
	path := e.p.Path(c.name)
	if err := e.mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := home.WriteFile(path, bytes.NewReader(c.data), 0o644); err != nil {
		return err
	}
	e.undo = append(e.undo, func() { // the failure that led here is the one to report
		if c.old == nil {
			_ = os.Remove(path)
		} else {
			_ = home.WriteFile(path, bytes.NewReader(c.old), 0o644)
		}
	})
	return nil
}

// mkdir is os.MkdirAll that can be undone.
func (e *Edit) mkdir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := e.mkdir(filepath.Dir(dir)); err != nil {
		return err
	}
	mode := fs.FileMode(0o755)
	if state, err := home.Locate(""); err == nil && state == dir {
		mode = 0o700 // a project in the user's own folder shares ~/.errand with their state
	}
	if err := os.Mkdir(dir, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	e.undo = append(e.undo, func() { _ = os.Remove(dir) })
	return nil
}

// lock locks the project's own folder, which leaves no file to commit by mistake.
func (p *Project) lock(ctx context.Context) (*flock.Flock, error) {
	const poll = 5 * time.Millisecond
	lock := flock.New(p.locked(), flock.SetFlag(os.O_RDONLY))
	_, err := lock.TryLockContext(ctx, poll)
	if err != nil && ctx.Err() == nil { // Windows and NFS lock only files
		lock = flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("errand-%.8x.lock", sha256.Sum256([]byte(p.Root)))))
		_, err = lock.TryLockContext(ctx, poll)
	}
	return lock, err
}

func parseObject(path string, data []byte) (*doc.Object, error) {
	o, err := doc.ParseObject(path, data)
	if err != nil {
		return nil, fault.New(fault.Config, "%w", err)
	}
	return o, nil
}

func unwritable(err error) error {
	return fault.New(fault.Config, "cannot write the project's files: %w", err)
}
