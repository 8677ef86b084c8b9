package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// fileLock is dropped by the system the moment its process dies. Unlike a
// lease, it never takes a slow or paused caller for a dead one.
type fileLock struct{ *flock.Flock }

func (s *sqliteSession) tryLock(name string, _ bool) (holding, error) {
	if err := os.MkdirAll(s.locks, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.locks, name))
	if ok, err := lock.TryLock(); !ok {
		return nil, err
	}
	return fileLock{lock}, nil
}

func (s *sqliteSession) free(name string) (bool, error) {
	lock := flock.New(filepath.Join(s.locks, name), flock.SetFlag(os.O_RDONLY))
	if free, err := lock.TryRLock(); !free && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	lock.Close()
	_ = os.Remove(lock.Path()) // one that stays behind is harmless
	return true, nil
}

func (*sqliteSession) mayBeFree(string) string { return "TRUE" }

func (*sqliteEngine) listen(func(string)) bool { return false }

func (e *sqliteEngine) stillHeld(ctx context.Context, names []string) (held []string, err error) {
	err = e.run(ctx, plan{mode: writing}, false, func(tx *Tx) error {
		for _, name := range names {
			if free, err := tx.Free(name); err != nil {
				return err
			} else if !free {
				held = append(held, name)
			}
		}
		return nil
	})
	return held, err
}

func (s *sqliteSession) sweep() (err error) {
	files, _ := os.ReadDir(s.locks) // there is none before the first write
	for _, f := range files {
		_, failed := s.free(f.Name())
		err = errors.Join(err, failed)
	}
	return err
}

func (fileLock) keep(bool) {}

func (l fileLock) check(*Tx, bool) (bool, error) { return l.Locked(), nil }

func (l fileLock) release(tx *Tx) error {
	l.Close() // first, since Windows removes only a closed file
	// Outside a transaction another process may be taking the lock, and would be left holding a removed file.
	if tx != nil {
		_ = os.Remove(l.Path()) // sweep tries again
	}
	return nil
}
