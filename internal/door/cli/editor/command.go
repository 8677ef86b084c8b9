package editor

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Command returns what an editor must run to start this errand, and a warning if that is a path of this machine.
func Command() (command, warning string) {
	self, err := os.Executable()
	if err != nil {
		return serverName, ""
	}
	found, err := exec.LookPath(serverName)
	// npx and an active environment add to a PATH that the editor does not share.
	if err == nil && !inEnvironment(found) && (sameFile(found, self) || !inEnvironment(self)) {
		return serverName, ""
	}
	return self, "this errand is not on the editor's PATH, so the entry names " + self +
		", which another machine may not have"
}

// inEnvironment reports whether a program was installed for one npm project, or in a Python environment.
func inEnvironment(program string) bool {
	for _, mark := range []string{"pyvenv.cfg", "conda-meta"} {
		if _, err := os.Stat(filepath.Join(program, "..", "..", mark)); err == nil {
			return true
		}
	}
	return slices.Contains(strings.Split(filepath.ToSlash(program), "/"), "node_modules")
}
