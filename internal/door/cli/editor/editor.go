// Package editor reads the MCP servers in an editor's file, and registers errand's there.
// It only inserts and cuts text, so the file's other settings, comments and layout stay.
package editor

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/text/doc"
)

const (
	serverName  = "errand"
	maxFileSize = 16 << 20
)

// Editor is one program's way of listing a project's MCP servers.
type Editor struct {
	// Name is what --editor takes.
	Name string
	// Next is what a person still has to do in the editor.
	Next string

	file string
	add  adder
}

// An adder returns a file's text with the server in it, started by command, or nil if it is there already.
type adder func(name, command string, text []byte) ([]byte, error)

// The files are meant to be committed, so their arguments name no path of this machine.
func editors() []Editor {
	// These two may start a server outside the workspace.
	inWorkspace := []any{"mcp", "serve", "--project", "${workspaceFolder}"}
	return []Editor{
		{"claude", "Start Claude Code here, and approve the server when it asks.", ".mcp.json",
			inJSON("mcpServers", []any{"mcp", "serve"})},
		{"cursor", "Turn the server on in Cursor's MCP settings.", ".cursor/mcp.json", inJSON("mcpServers", inWorkspace)},
		{"vscode", `Start the server from "MCP: List Servers" in VS Code.`, ".vscode/mcp.json",
			inJSON("servers", inWorkspace)},
		{"codex", "Start Codex here, and trust the project when it asks.", ".codex/config.toml", inTOML("mcp", "serve")},
	}
}

// Named returns the editor with a name.
func Named(name string) (Editor, error) {
	var names []string
	for _, e := range editors() {
		if names = append(names, e.Name); strings.EqualFold(e.Name, name) {
			return e, nil
		}
	}
	return Editor{}, fault.New(fault.Validation, "--editor must be %s or none, not %q%s", strings.Join(names, ", "), name,
		fault.DidYouMean(name, names))
}

// Register adds the server to the editor's file in a project. An entry that is
// there is left as it is, since it may hold the user's own flags.
func (e Editor) Register(root, command string) (file string, added bool, err error) {
	file = filepath.Join(root, filepath.FromSlash(e.file))
	text, err := doc.ReadFile(file, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err == nil {
		text, err = doc.Text(text)
	}
	if err == nil {
		text, err = e.add(file, command, text)
	}
	if err != nil {
		return file, false, fault.Hinted(fault.New(fault.Config, "%w", err),
			"%s was not changed; mend it, and run the command again", e.file)
	}
	if text == nil {
		return file, false, nil
	}
	if err = os.MkdirAll(filepath.Dir(file), 0o755); err == nil {
		err = home.WriteFile(file, bytes.NewReader(text), 0o644)
	}
	if err != nil {
		return file, false, fault.New(fault.Config, "cannot write %s: %w", e.file, err)
	}
	return file, true, nil
}

// inLinesOf gives new text the line endings of a file.
func inLinesOf(file []byte, text string) []byte {
	if bytes.Contains(file, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text)
}
