package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/describe"
	"github.com/errand/errand/internal/door/cli/editor"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/importer/mcp"
	"github.com/errand/errand/internal/service/mcpsource"
	"github.com/errand/errand/internal/text/screen"
)

// editorReport is the JSON of `get` for an editor's file.
type editorReport struct {
	File    string         `json:"file"`
	Servers []serverReport `json:"servers"`
	// Left are the servers that were not imported. They stay in the file.
	Left     []leftServer `json:"left"`
	Replaced bool         `json:"replaced"`
	Undo     string       `json:"undo,omitempty"`
	Warnings []string     `json:"warnings"`

	// taken are the imported servers as the file names them, and offered the ids of the tools that it offers.
	taken, offered []string
	imports        []*catalog.Imported
}

type leftServer struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

func (a *app) getEditorFile(ctx context.Context, m mcpsource.Importer, f *getMCPFlags, path string) error {
	switch {
	case f.undo && f.replace:
		return fault.New(fault.Validation, "--undo takes back --replace; give one or the other")
	case f.undo:
		return a.undoReplace(ctx, m, path)
	case !f.replace && !editor.UsualName(path):
		e := fault.New(fault.Validation, "%s lists MCP servers, and importing it runs their commands", path)
		return fault.Hinted(e, "if you trust those, rename it to mcp.json, or add --replace")
	}
	file, err := editor.Read(path)
	if err != nil {
		return err
	}
	if len(file.Servers) == 0 {
		return fault.Hinted(fault.New(fault.NotFound, "%s lists no server, other than errand", path),
			"`errand list integrations` shows those that errand stands in for")
	}
	if f.replace {
		if err := file.CheckServes(m.Project.Root); err != nil {
			return err
		}
	}
	r := &editorReport{File: file.Path, Servers: []serverReport{}, Left: []leftServer{}, Warnings: []string{}}
	for _, server := range file.Servers {
		server.From, server.Folder = file.Place(m.Project.Root)
		if err := a.importListed(ctx, m, r, server); ctx.Err() != nil {
			return fault.Stopped(ctx)
		} else if err != nil {
			r.Left = append(r.Left, leftServer{server.Name, describe.WithHint(err)})
		}
	}
	if len(r.taken) == 0 {
		return fault.New(fault.Config, "no server of %s could be imported: %s", path, strings.Join(r.left(), ". "))
	}
	if m.DryRun {
		return a.printChanges(ctx, r.left(), r.imports...)
	}
	if f.replace {
		if err := r.replace(ctx, m, file); err != nil {
			return err
		}
		r.Undo = "errand get " + shellWord(path) + " --undo"
	}
	if a.json {
		return a.printJSON(r)
	}
	a.printEditorImport(r, path)
	return nil
}

func (a *app) importListed(ctx context.Context, m mcpsource.Importer, r *editorReport, server editor.Server) error {
	if server.Unfit != "" {
		return fault.New(fault.Config, "%s", server.Unfit)
	}
	given := server.Given
	given.Name = r.freeName(ctx, m, given)
	if !a.json && isTerminal(a.stderr) {
		fmt.Fprintf(a.stderr, "Asking %s for its tools…\n", given.Name)
	}
	done, err := m.Import(ctx, given)
	if err != nil {
		return err
	}
	report, entries, err := a.serverReportOf(ctx, done)
	if err != nil {
		return err
	}
	r.imports = append(r.imports, done)
	r.Servers, r.taken = append(r.Servers, report), append(r.taken, server.Name)
	for _, e := range entries {
		changed := slices.ContainsFunc(done.Moved, func(m catalog.Move) bool { return m.ID == e.Tool.ID })
		if server.Offers(e.Tool.OperationID) && !changed {
			r.offered = append(r.offered, e.Tool.ID)
		}
	}
	return nil
}

// freeName makes an integration's name of an editor's name for a server. It takes none from an API or another server.
func (r *editorReport) freeName(ctx context.Context, m mcpsource.Importer, given mcp.Given) string {
	name := strings.ReplaceAll(importer.Snake(given.Name), ".", "_")
	if name = strings.Trim(name[max(0, len(name)-30):], "_"); name == "" || name[0] < 'a' {
		name = strings.TrimSuffix("mcp_"+name, "_")
	}
	for given.Name = name; ; given.Name += "_mcp" {
		if !slices.ContainsFunc(r.Servers, func(s serverReport) bool { return s.Name == given.Name }) &&
			!m.Displaces(ctx, given) {
			return given.Name
		}
	}
}

// replace enables what the editor offered before it edits the file, so that no tool is missing in between.
func (r *editorReport) replace(ctx context.Context, m mcpsource.Importer, file *editor.File) error {
	command, warning := editor.Command()
	text, err := file.Replaced(m.Project.Root, command, r.taken)
	if err != nil {
		return err
	}
	if _, err := m.Catalog.Enable(ctx, r.offered, false); err != nil {
		return err
	}
	if err := m.Rewrite(ctx, file.Path, file.Saved, text); err != nil {
		return err
	}
	r.Replaced = true
	if warning != "" && !file.HasErrand() {
		r.Warnings = append(r.Warnings, warning)
	}
	return nil
}

func (r *editorReport) left() (lines []string) {
	for _, server := range r.Left {
		lines = append(lines, server.Name+" is left as it is: "+server.Reason)
	}
	return lines
}

func (a *app) printEditorImport(r *editorReport, path string) {
	text, warnings := "", slices.Concat(r.left(), r.Warnings)
	for _, s := range r.Servers {
		text += fmt.Sprintf("Imported %s: %s.\n%s", s.Name, s.counts(), s.writesInWords())
		warnings = slices.Concat(warnings, s.stopped(), s.Warnings)
	}
	if r.Replaced {
		text += fmt.Sprintf("%s now starts errand in their place, with %s enabled. Restart the editor.\n"+
			"An encrypted copy of the file is kept. To put it back: %s\n",
			path, screen.Count(len(r.offered), "tool", "tools"), r.Undo)
	} else {
		text += "Next: enable tools with `errand add`, or add --replace to put errand in the servers' place.\n"
	}
	fmt.Fprint(a.stdout, screen.Printable(text))
	a.screen().Warn(warnings)
}

func (a *app) undoReplace(ctx context.Context, m mcpsource.Importer, path string) error {
	file, err := filepath.Abs(path)
	if err != nil {
		return fault.From(err, fault.Validation)
	}
	aside, err := m.Undo(ctx, file)
	if err != nil {
		return err
	} else if a.json {
		return a.printJSON(struct {
			File   string `json:"file"`
			Edited string `json:"edited,omitempty"`
		}{file, aside})
	}
	text := path + " is as it was. Its servers stay imported, and their keys stored.\n"
	if aside != "" {
		text += "It had been edited since, and that version is now " + aside + ".\n"
	}
	_, err = fmt.Fprint(a.stdout, screen.Printable(text))
	return err
}

// shellWord quotes a path for a shell if it needs that.
func shellWord(path string) string {
	if !strings.ContainsAny(path, " \t\"'$&;|<>()*?`") {
		return path
	}
	return screen.ShellQuote(path)
}
