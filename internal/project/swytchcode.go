package project

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
)

// Swytchcode reports whether the project is in a .swytchcode folder.
func (p *Project) Swytchcode() bool { return filepath.Base(p.Dir) == swytchcodeFolder }

// Swytchcode reports whether the entry is in the manifest of such a project.
func (i *Integration) Swytchcode() bool {
	return filepath.Base(filepath.Dir(filepath.Dir(i.file))) == swytchcodeFolder
}

// sandboxVariable names the variable that replaces the sandbox endpoint.
func (i *Integration) sandboxVariable() string {
	return tool.VariableName("SWYTCHCODE_BASE_URL_" + i.Key + "_SANDBOX")
}

func (i *Integration) sandboxOverride() string {
	return strings.TrimSpace(os.Getenv(i.sandboxVariable()))
}

// KeyUnplaced reports whether "auth" is Swytchcode's for a key, which leaves it
// to the bundle to say where the key goes.
func (i *Integration) KeyUnplaced() bool {
	return i.Auth != nil && i.Auth.Type == tool.AuthAPIKey && i.Auth.Name == "" &&
		(i.Swytchcode() || i.Auth.ProviderSlug != "")
}

// At returns the entry as it would be with another version, or nil if that names no folder.
func (i *Integration) At(version string) *Integration {
	if !folderName(version) {
		return nil
	}
	other := *i
	other.Version = version
	return &other
}
