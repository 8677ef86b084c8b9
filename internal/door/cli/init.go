package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/door/cli/editor"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/screen"
)

// initialised is what init did.
type initialised struct {
	Project  string         `json:"project"`
	Mode     string         `json:"mode"`
	Created  bool           `json:"created"`
	Editors  []registration `json:"editors,omitempty"`
	Warnings []string       `json:"warnings,omitempty"`
}

type registration struct {
	Editor string `json:"editor"`
	File   string `json:"file"`
	Added  bool   `json:"added"`
	next   string
}

func (a *app) initCommand() *cobra.Command {
	var mode string
	var names []string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Start a project in this folder",
		Long: "Start a project in this folder. In an existing project it changes only what its flags ask for.\n" +
			"`errand get` starts a project too, in production mode.",
		Example: "  errand init\n  errand init --mode sandbox\n  errand init --editor claude",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			editors, err := editorsNamed(names)
			if err != nil {
				return err
			}
			p, err := project.At(a.projectDir)
			if err != nil {
				return err
			}
			did := initialised{Project: p.Root, Created: !p.Exists()}
			if did.Mode, err = p.Init(cmd.Context(), mode); err != nil {
				return err
			}
			if err := did.register(editors); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(did)
			}
			_, err = fmt.Fprint(a.stdout, screen.Printable(did.words(p.Dir)))
			return err
		},
	}
	cmd.Flags().StringVar(&mode, "mode", "", "which endpoints calls go to: production (the default) or sandbox")
	cmd.Flags().StringSliceVar(&names, "editor", nil,
		"register the MCP server with these `editors`: claude, cursor, vscode, codex or none")
	return cmd
}

func editorsNamed(names []string) (editors []editor.Editor, err error) {
	for _, name := range names {
		if name = strings.TrimSpace(name); strings.EqualFold(name, "none") {
			continue
		}
		e, err := editor.Named(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(editors, func(other editor.Editor) bool { return other.Name == e.Name }) {
			editors = append(editors, e)
		}
	}
	return editors, nil
}

func (did *initialised) register(editors []editor.Editor) error {
	command, warning := editor.Command()
	for _, e := range editors {
		file, added, err := e.Register(did.Project, command)
		if err != nil {
			return err
		}
		did.Editors = append(did.Editors, registration{e.Name, file, added, e.Next})
	}
	if warning != "" && slices.ContainsFunc(did.Editors, func(r registration) bool { return r.Added }) {
		did.Warnings = append(did.Warnings, warning)
	}
	return nil
}

func (did *initialised) words(dir string) string {
	text := fmt.Sprintf("%s is in %s mode.\n", dir, did.Mode)
	if did.Created {
		text = fmt.Sprintf("Created %s in %s mode.\n", dir, did.Mode)
	}
	for _, r := range did.Editors {
		if r.Added {
			text += fmt.Sprintf("Added the MCP server to %s. %s\n", r.File, r.next)
		} else {
			text += r.File + " already has a server named errand, which is left as it is.\n"
		}
	}
	for _, warning := range did.Warnings {
		text += "Warning: " + warning + "\n"
	}
	if did.Created {
		text += "Next: errand get <file or URL>\n"
	}
	return text
}
