package tape

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/text/doc"
)

// File is a tape on disk, which other processes may be adding to. It is safe for concurrent use.
type File struct {
	Path string

	// adding keeps this process's writers from polling for the lock.
	adding sync.Mutex
	// written is the last tape that Add saved, which need not be parsed again.
	written atomic.Pointer[saved]

	mu      sync.Mutex
	seen    fs.FileInfo
	tape    *Tape
	version string
}

type saved struct {
	tape *Tape
	text []byte
}

// Load returns the tape as it is now, which must not be changed. The version is the same for as long as its
// exchanges are, however the file is laid out.
func (f *File) Load() (_ *Tape, version string, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	info, err := os.Stat(f.Path)
	if err == nil && f.seen != nil && os.SameFile(info, f.seen) && info.Size() == f.seen.Size() &&
		info.ModTime().Equal(f.seen.ModTime()) {
		return f.tape, f.version, nil
	}
	t, err := f.read()
	if err != nil {
		return nil, "", err
	}
	sum := sha256.New()
	for _, x := range t.Exchanges {
		doc.WriteCanonical(sum, []any{x.Tool, x.Tenant, x.Request, x.NoReply, cmp.Or(x.Reply.tree(), &doc.Object{})})
	}
	f.seen, f.tape, f.version = info, t, fmt.Sprintf("%.12x", sum.Sum(nil))
	return f.tape, f.version, nil
}

func (f *File) read() (*Tape, error) {
	data, err := doc.ReadFile(f.Path, maxTape)
	if err != nil {
		return nil, fault.Hinted(fault.New(fault.Config, "the tape cannot be read: %w", err),
			"check the path, which is taken from the working folder; ERRAND_RECORD makes a tape")
	}
	if last := f.written.Load(); last != nil && bytes.Equal(last.text, data) {
		return last.tape, nil
	}
	return Parse(f.Path, data)
}

// readOrNew takes a file that is missing or empty for a tape with nothing on it.
func (f *File) readOrNew() (*Tape, error) {
	if info, err := os.Stat(f.Path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return &Tape{}, nil
	}
	return f.read()
}

// CheckWritable returns why Add would fail, as far as that is known before there is anything to add.
func (f *File) CheckWritable() error {
	if _, err := f.readOrNew(); err != nil {
		return err
	}
	if info, err := os.Stat(f.Path); err == nil && info.Size() > maxTape-MaxBody {
		return f.full()
	}
	err := os.MkdirAll(filepath.Dir(f.Path), 0o750)
	if err == nil {
		var probe *os.File
		if probe, err = os.CreateTemp(filepath.Dir(f.Path), ".errand-*.tmp"); err == nil {
			err = errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	}
	if err != nil {
		return fault.Hinted(fault.New(fault.Config, "the tape %s cannot be written: %w", f.Path, err),
			"set ERRAND_RECORD to a file in a folder of yours")
	}
	return nil
}

func (f *File) full() error {
	e := fault.New(fault.Config, "the tape %s has no room within the limit of %d MiB", f.Path, maxTape>>20)
	return fault.Hinted(e, "record each test on a tape of its own")
}

// Add puts an exchange after those of the same request. The rest are in the order of their requests, so calls that
// run side by side give the same file each time. The file is replaced in one step.
func (f *File) Add(ctx context.Context, x *Exchange) error {
	f.adding.Lock()
	defer f.adding.Unlock()
	unlock, err := f.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	t, err := f.readOrNew()
	if err != nil {
		return err
	}
	at := len(t.Exchanges)
	for at > 0 && compare(t.Exchanges[at-1], x) > 0 {
		at--
	}
	t = &Tape{Exchanges: slices.Insert(slices.Clone(t.Exchanges), at, x)}
	text := t.text()
	if len(text) > maxTape {
		return f.full()
	}
	f.written.Store(&saved{t, text})
	return home.WriteFile(f.Path, bytes.NewReader(text), 0o644)
}

func compare(a, b *Exchange) int {
	if order := cmp.Or(cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Tenant, b.Tenant)); order != 0 {
		return order
	}
	return bytes.Compare(doc.Canonical(a.Request), doc.Canonical(b.Request))
}

// lock uses a file beside the tape, since recorders need not share a home. It is removed, so that nobody commits it.
func (f *File) lock(ctx context.Context) (unlock func(), _ error) {
	for name := filepath.Join(filepath.Dir(f.Path), "."+filepath.Base(f.Path)+".lock"); ; {
		lock := flock.New(name)
		if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
			return nil, err
		}
		held, err := lock.Stat()
		if now, _ := os.Stat(name); err == nil && os.SameFile(held, now) {
			return func() {
				_ = os.Remove(name) // Windows keeps a file that is open, which does no harm
				lock.Close()
			}, nil
		}
		if lock.Close(); err != nil && !errors.Is(err, fs.ErrNotExist) { // or else its last holder has removed it
			return nil, err
		}
	}
}
