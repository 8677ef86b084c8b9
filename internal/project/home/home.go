// Package home locates the user's private state and writes files safely.
package home

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/errand/errand/internal/fault"
)

// Locate returns the absolute path of dir, or else of $ERRAND_HOME or ~/.errand.
func Locate(dir string) (string, error) {
	if dir == "" {
		dir = os.Getenv("ERRAND_HOME")
	}
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fault.Hinted(fault.New(fault.Config, "there is no folder for errand's state: %w", err),
				"set ERRAND_HOME")
		}
		dir = filepath.Join(user, ".errand")
	}
	return filepath.Abs(dir)
}

// Dir returns a folder under the home, creating both for the user alone.
func Dir(home, name string) (string, error) {
	dir := filepath.Join(home, name)
	return dir, os.MkdirAll(dir, 0o700)
}

// WriteFile replaces a file in one step: a reader, or a crash, sees the old
// contents or the new. An existing file keeps its mode, and a link its target.
func WriteFile(name string, contents io.Reader, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	if info, err := os.Stat(name); err == nil {
		mode = info.Mode().Perm()
	}
	f, err := os.CreateTemp(filepath.Dir(name), ".errand-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if _, err := io.Copy(f, contents); err != nil {
		return err
	}
	if err := f.Chmod(mode); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if err := f.Close(); err != nil {
		return err
	}
	return os.Rename(f.Name(), name)
}
