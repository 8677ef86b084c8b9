package catalog

import (
	"github.com/errand/errand/internal/project"
)

// Revision stands for the files behind a Listing. While it compares equal, List gives the same.
type Revision struct {
	manifest *project.Manifest
	files    string
}

// Revision costs a stat of each file, so whoever derives something from List can ask before every use.
func (c *Catalog) Revision() (Revision, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	files, err := c.toolingFile.current()
	if err != nil {
		return Revision{}, unreadable(err)
	}
	if err := c.refreshManifest(); err != nil {
		return Revision{}, err
	}
	for _, key := range c.manifest.Keys() {
		files += " "
		if i, err := c.manifest.Integration(key); err == nil {
			if b, err := c.bundleOf(i); err == nil { // a broken one has no version until it is mended
				files += b.index.version
			}
		}
	}
	return Revision{c.manifest, files + c.workflowFiles() + c.scriptFiles()}, nil
}
