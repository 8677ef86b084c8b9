// Package project reads and edits the files in a project's .errand folder.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/errand/errand/internal/fault"
)

// The project's files, relative to its Dir.
const (
	ToolingFile  = "tooling.json"
	ManifestFile = "integrations/manifest.json"
)

const (
	ownFolder        = ".errand"
	swytchcodeFolder = ".swytchcode"
)

// ErrNone is in the chain of Find's error when there is no project.
var ErrNone = errors.New("there is no errand project")

// Project is a folder with a tooling.json. It is safe for concurrent use.
type Project struct {
	Root string // absolute, with links resolved
	Dir  string // Root/.errand or Root/.swytchcode

	manifest   *File[*Manifest]
	noManifest *Manifest
	copied     bool
}

// Find returns the project in dir, or else in $ERRAND_PROJECT, or else the
// nearest one at or above the working folder.
func Find(dir string) (*Project, error) {
	start, named, err := startAt(dir)
	if err != nil {
		return nil, err
	}
	for root := start; ; root = filepath.Dir(root) {
		if p, err := existing(root); p != nil || err != nil {
			return p, err
		}
		if named || root == filepath.Dir(root) {
			break
		}
	}
	where := start
	if !named {
		where += " or any folder above it"
	}
	return nil, fault.Hinted(fault.New(fault.Config, "%w in %s", ErrNone, where),
		"run `errand get <file or URL>` to start one, or name another folder with --project")
}

// At returns the project in dir, or else in $ERRAND_PROJECT or the working
// folder, whether or not it exists yet. It creates nothing: Edit does.
func At(dir string) (*Project, error) {
	root, _, err := startAt(dir)
	if err != nil {
		return nil, err
	}
	if p, err := existing(root); p != nil || err != nil {
		return p, err
	}
	return open(root, ownFolder), nil
}

// Exists reports whether the project has been created.
func (p *Project) Exists() bool {
	_, err := os.Lstat(p.Path(ToolingFile))
	return err == nil
}

// IsAt is a quick test that Find(dir) would find this project again. False proves nothing.
func (p *Project) IsAt(dir string) bool {
	named, _ := os.Stat(filepath.Clean(cmp.Or(dir, os.Getenv("ERRAND_PROJECT"))))
	root, _ := os.Lstat(p.Root)
	return os.SameFile(named, root) && filepath.Base(p.Dir) == ownFolder && p.Exists()
}

// Path returns the absolute path of one of the project's files.
func (p *Project) Path(name string) string { return filepath.Join(p.Dir, filepath.FromSlash(name)) }

func open(root, folder string) *Project { return openIn(root, filepath.Join(root, folder)) }

func openIn(root, dir string) *Project {
	p := &Project{Root: root, Dir: dir}
	path := p.Path(ManifestFile)
	p.noManifest = &Manifest{path: path}
	p.manifest = NewFile(path, func(data []byte) (*Manifest, error) { return parseManifest(path, data) })
	return p
}

// existing returns nil if root is not a project. A folder that cannot be
// examined is an error: passing over it would run under another's rules.
func existing(root string) (*Project, error) {
	for _, folder := range []string{ownFolder, swytchcodeFolder} {
		_, err := os.Lstat(filepath.Join(root, folder, ToolingFile))
		if err == nil {
			return open(root, folder), nil
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, fault.New(fault.Config, "cannot look for a project: %w", err)
		}
	}
	return nil, nil
}

// startAt resolves the folder to look in, and says whether the user named it.
func startAt(dir string) (root string, named bool, err error) {
	dir = cmp.Or(dir, os.Getenv("ERRAND_PROJECT"))
	if root, err = filepath.Abs(dir); err == nil {
		if base := filepath.Base(root); base == ownFolder || base == swytchcodeFolder {
			root = filepath.Dir(root)
		}
		root, err = resolve(root)
	}
	if err != nil {
		return "", false, fault.New(fault.Config, "cannot use the project folder: %w", err)
	}
	return root, dir != "", nil
}

// resolve follows the links in as much of a folder's path as exists.
func resolve(dir string) (string, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		resolved, err = resolve(filepath.Dir(dir))
		return filepath.Join(resolved, filepath.Base(dir)), err
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", dir, err)
	}
	if info, err := os.Stat(resolved); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is a file", dir)
	}
	return resolved, nil
}
