//go:build !linux && !darwin

package doctor

import (
	"path/filepath"
	"strings"
)

// networkFileSystem knows only a path that names its server, as \\server\share does on Windows.
func networkFileSystem(dir string) string {
	volume := strings.ToUpper(filepath.VolumeName(dir))
	if strings.HasPrefix(volume, `\\`) && !strings.HasSuffix(volume, ":") { // \\?\C: is a local drive
		return "a shared folder"
	}
	return ""
}
