package vault

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Storage keeps named bytes for every process that shares it. It never sees a
// secret in the clear, so it can as well be a table as a folder.
type Storage interface {
	// Get returns nil for a name that is not there.
	Get(ctx context.Context, name string) ([]byte, error)
	// Put replaces the bytes in one durable step; nil removes them. The caller holds the name's lock.
	Put(ctx context.Context, name string, data []byte) error
	// Names lists the names that end in suffix.
	Names(ctx context.Context, suffix string) ([]string, error)
	// All returns the bytes of each of those names.
	All(ctx context.Context, suffix string) (map[string][]byte, error)
	// Lock waits for a name's lock, which a process that dies gives up.
	Lock(ctx context.Context, name string) (unlock func(), err error)
}

// Folder is a Storage with a file for each name. Reading creates nothing.
type Folder string

// FolderIn returns the credentials folder of a home.
func FolderIn(home string) Folder { return Folder(filepath.Join(home, "credentials")) }

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

// Get implements Storage.
func (f Folder) Get(_ context.Context, name string) ([]byte, error) {
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Put implements Storage.
func (f Folder) Put(_ context.Context, name string, data []byte) error {
	// The draft has a fixed name, so that the one a killed writer left does not outlive a disconnect.
	path, draft := f.path(name), f.path(name+".new")
	err := remove(draft)
	switch {
	case err != nil:
	case data == nil:
		err = remove(path)
	default:
		if err = writeSynced(draft, data); err == nil {
			err = os.Rename(draft, path)
		}
	}
	if dir, failed := os.Open(string(f)); failed == nil {
		_ = dir.Sync() // not every system can sync a folder
		dir.Close()
	}
	return err
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func writeSynced(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// Names implements Storage.
func (f Folder) Names(_ context.Context, suffix string) (names []string, err error) {
	files, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range files {
		if strings.HasSuffix(file.Name(), suffix) {
			names = append(names, file.Name())
		}
	}
	return names, err
}

// All implements Storage.
func (f Folder) All(ctx context.Context, suffix string) (map[string][]byte, error) {
	names, err := f.Names(ctx, suffix)
	all := map[string][]byte{}
	for _, name := range names {
		if all[name], err = f.Get(ctx, name); err != nil {
			return nil, err
		}
	}
	return all, err
}

// Lock implements Storage.
func (f Folder) Lock(ctx context.Context, name string) (func(), error) {
	if err := os.MkdirAll(f.path("locks"), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(f.path("locks"), name), flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil // closing the file frees it in any case
}
