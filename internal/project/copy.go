package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Copy returns the same project with its files copied to dir, so that an edit leaves the real ones alone.
// Paths, credentials and commands are still those of its root.
func (p *Project) Copy(dir string) (*Project, error) {
	// Only these: in the user's own folder, the store and the credentials lie beside them.
	for _, name := range []string{ToolingFile, "integrations", "workflows", "overlays"} {
		if err := copyTree(p.Path(name), filepath.Join(dir, name)); err != nil {
			return nil, unreadable(err)
		}
	}
	c := openIn(p.Root, dir)
	c.copied = true
	return c, nil
}

// copyTree follows links, as os.CopyFS does not: a write through a copied link would change the real file.
func copyTree(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		data, err := os.ReadFile(from)
		return errors.Join(err, os.WriteFile(to, data, 0o600))
	} else if !info.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(from)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = copyTree(filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()))
	}
	return err
}

// locked is the folder whose lock guards the files.
func (p *Project) locked() string {
	if p.copied {
		return p.Dir
	}
	return p.Root
}
