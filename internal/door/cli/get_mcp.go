package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/door/cli/editor"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer/mcp"
	"github.com/errand/errand/internal/service/mcpsource"
	"github.com/errand/errand/internal/text/screen"
)

// getMCPFlags are the flags of `get` for MCP servers.
type getMCPFlags struct {
	server, clientID         string
	env, headers             []string
	replace, undo, noBrowser bool
}

func (f *getMCPFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.server, "mcp", "", "import an MCP server's tools, from the `command` that starts it or its URL")
	flags.StringArrayVar(&f.env, "env", nil,
		"a variable for that command, as `NAME`, whose value is this one's, or NAME=value (repeatable)")
	flags.StringArrayVar(&f.headers, "header", nil,
		"a header for that URL, as 'Name: `value`'; ${NAME} in it is a variable (repeatable)")
	flags.StringVar(&f.clientID, "client-id", "", "the `id` of an OAuth client that you registered with that server")
	flags.BoolVar(&f.noBrowser, "no-browser", false,
		"print the address at which to sign in to a server, and do not open it")
	flags.BoolVar(&f.replace, "replace", false,
		"with an editor's MCP file, enable its servers' tools and put errand in their place")
	flags.BoolVar(&f.undo, "undo", false, "put an editor's MCP file back as it was before --replace")
}

// getMCP imports from MCP servers if the command line is about those, and reports whether it is.
func (a *app) getMCP(cmd *cobra.Command, f *getMCPFlags, args []string, name string) (bool, error) {
	source := strings.Join(args, " ")
	typed, file := cmd.Flags().Changed("mcp"), f.replace || f.undo || editor.Lists(source)
	s, err := a.service(a.projectOrNew)
	if err != nil {
		return true, err
	}
	m := mcpsource.Importer{Service: s, ClientID: f.clientID, DryRun: a.trial != nil}
	if !m.DryRun && (!file || isTerminal(a.stdin)) { // a script should not wait for one server of many
		m.Consent.Show = func(prompt oauth.Prompt) { a.showPrompt(prompt, !f.noBrowser) }
	}
	again := m.Existing(source)
	var done *catalog.Imported
	switch ctx := cmd.Context(); {
	case typed && source != "":
		return true, fault.Hinted(fault.New(fault.Validation, "--mcp takes the whole command as one argument"),
			"put it in quotes, as in --mcp 'npx -y some-server'")
	case typed:
		if err = onlyFlags(cmd, "--mcp", "mcp name env header client-id no-browser"); err == nil {
			done, err = f.importTyped(ctx, m, name)
		}
	case file:
		if err := onlyFlags(cmd, "an editor's MCP file", "replace undo no-browser"); err != nil {
			return true, err
		}
		return true, a.getEditorFile(ctx, m, f, source)
	case again != nil && again.MCP != nil && cmp.Or(name, source) == source:
		if err = onlyFlags(cmd, "an imported MCP server", "name client-id no-browser"); err == nil {
			done, err = m.Again(ctx, again)
		}
	case len(f.env)+len(f.headers) > 0 || f.clientID != "":
		return true, fault.New(fault.Validation, "--env, --header and --client-id go with --mcp")
	default:
		return false, nil
	}
	if err != nil {
		return true, err
	}
	if m.DryRun {
		return true, a.printChanges(cmd.Context(), nil, done)
	}
	return true, a.printServerImport(cmd.Context(), done)
}

// onlyFlags refuses a flag of this command that is not among those named.
func onlyFlags(cmd *cobra.Command, with, names string) (err error) {
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "dry-run" && !slices.Contains(strings.Fields(names), flag.Name) {
			err = fault.New(fault.Validation, "--%s does not go with %s", flag.Name, with)
		}
	})
	return err
}

func (f *getMCPFlags) importTyped(ctx context.Context, m mcpsource.Importer, name string) (*catalog.Imported, error) {
	given := mcp.Given{Name: name, Env: map[string]string{}, Headers: map[string]string{}}
	if name == "" {
		return nil, fault.New(fault.Validation, "--mcp needs --name, which starts the ids of the server's tools")
	}
	server := strings.TrimSpace(f.server)
	if server == "" {
		return nil, fault.New(fault.Validation, "--mcp takes a command or a URL")
	}
	if strings.HasPrefix(server, "https://") || strings.HasPrefix(server, "http://") {
		given.URL = server
	} else if err := (*tool.Command)(&given.Command).DecodeValue(server, "--mcp"); err != nil {
		return nil, fault.New(fault.Validation, "%w", err)
	}
	if given.URL != "" && len(f.env) > 0 || given.URL == "" && len(f.headers) > 0 {
		return nil, fault.New(fault.Validation, "--env goes with a server's command, and --header with its URL")
	}
	for _, pair := range f.env {
		variable, value, ok := strings.Cut(pair, "=")
		if variable == "" {
			return nil, fault.New(fault.Validation, "--env takes NAME or NAME=value")
		} else if !ok {
			value = "${" + variable + "}"
		}
		given.Env[variable] = value
	}
	for _, line := range f.headers {
		header, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, fault.New(fault.Validation, "--header takes 'Name: value'")
		}
		given.Headers[strings.TrimSpace(header)] = strings.TrimSpace(value)
	}
	return m.Import(ctx, given)
}

// serverReport is the JSON of `get` for an MCP server.
type serverReport struct {
	importReport
	// Reads counts the tools that are taken to change nothing.
	Reads int `json:"reads"`

	writes []string
}

func (a *app) serverReportOf(ctx context.Context, done *catalog.Imported) (serverReport, []*catalog.Entry, error) {
	r := serverReport{importReport: reportOf(a.local.Project, done)}
	entries, err := a.local.Catalog.ServerTools(ctx, done.Integration)
	for _, e := range entries {
		if e.Effect() == tool.EffectRead {
			r.Reads++
		} else {
			r.writes = append(r.writes, e.Tool.ID)
		}
	}
	return r, entries, err
}

func (a *app) printServerImport(ctx context.Context, done *catalog.Imported) error {
	r, _, err := a.serverReportOf(ctx, done)
	if err != nil {
		return err
	} else if a.json {
		return a.printJSON(r)
	}
	fmt.Fprintf(a.stdout, "%s %s: %s.\n%s", importVerb(done), r.Name, r.counts(), r.writesInWords())
	t := a.table()
	if i := done.Integration; i.MCP.Starts() {
		t.Row("Command:", i.MCP.Launch(i.Auth).String())
	} else {
		t.Row("Endpoint:", r.Endpoint)
	}
	t.Row("Browse:", "errand list methods "+r.Name)
	t.Row("Next:", r.nextInWords())
	if err := t.Flush(); err != nil {
		return err
	}
	if r.Reads == 0 {
		fmt.Fprintln(a.stdout, `The server marks no tool as read-only, so each counts as a write. `+
			`For those that only read, set "effect": "read" in execution_policy.`)
	}
	a.screen().Warn(r.Warnings)
	a.screen().Warn(r.stopped())
	return nil
}

func (r serverReport) counts() string {
	text := fmt.Sprintf("%s, %d of them read-only", screen.Count(r.Tools, "tool", "tools"), r.Reads)
	if n := len(r.Credentials); n > 0 {
		text += "; " + screen.Count(n, "secret", "secrets") + " in the store"
	}
	return text
}

// writesInWords names the tools that a person will want rules for, if they are few and not simply all.
func (r serverReport) writesInWords() string {
	if r.Reads == 0 || len(r.writes) == 0 || len(r.writes) > 20 {
		return ""
	}
	return "These can change things: " + screen.Line(strings.Join(slices.Sorted(slices.Values(r.writes)), ", ")) + "\n"
}

func (r serverReport) stopped() []string {
	stopped := r.unguarded()
	for _, m := range r.Moved {
		stopped = append(stopped, fmt.Sprintf("%s has changed, and will not run until `errand add %[1]s`; "+
			"see it first with `errand info %[1]s`", m.ID))
	}
	for _, id := range r.Vanished {
		stopped = append(stopped, fmt.Sprintf("%s is no longer at the server; run `errand remove %[1]s`", id))
	}
	return stopped
}
