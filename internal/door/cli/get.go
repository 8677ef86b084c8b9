package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/describe"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/service/download"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) getCommand() *cobra.Command {
	var opts catalog.ImportOptions
	var vars []string
	var servers getMCPFlags
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "get <provider | file | URL>",
		Short: "Import an API or an MCP server",
		Long: "Import an API, and start a project if there is none. It takes OpenAPI or Swagger, a GraphQL schema,\n" +
			"endpoint or file of operations, Google Discovery, a Postman collection, a curl command, or workflows.\n" +
			"No tool is enabled until `errand add`. Importing under the same name again updates the tools and keeps\n" +
			"your settings. A provider is any name that `errand search` shows.\n" +
			"With --mcp, or an editor's MCP file, it starts or reaches MCP servers and imports their tools.",
		Example: "  errand get github\n" +
			"  errand get openapi.yaml\n" +
			"  errand get openapi.yaml --dry-run\n" +
			"  errand get .mcp.json --replace\n" +
			"  errand get --mcp 'npx -y @modelcontextprotocol/server-memory' --name memory\n" +
			"  errand get https://git.example.com/swagger.v1.json --name gitea\n" +
			"  errand get https://api.example.com/graphql --graphql --name shop\n" +
			"  errand get --curl 'curl https://api.example.com/orders/{id}' --name shop --tool orders.get\n" +
			"  errand get openapi.yaml --overlay fixes.yaml\n" +
			"  errand get shop.json --base-url http://127.0.0.1:8080 --var region=eu",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("mcp") {
				return nil
			}
			if !cmd.Flags().Changed("curl") {
				return needs(1, 1, "one description, as a provider's name, a file or a URL")(cmd, args)
			}
			if len(args) > 0 {
				return errors.New("--curl takes the whole command as one quoted value, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if handled, err := a.getMCP(cmd, &servers, args, opts.Name); handled {
				return err
			}
			opts.Source, opts.Vars = strings.Join(args, ""), map[string]string{}
			for _, pair := range vars {
				name, value, ok := strings.Cut(pair, "=")
				if !ok || name == "" {
					return fault.New(fault.Validation, "--var takes name=value, not %q", pair)
				}
				opts.Vars[name] = value
			}
			if err := notEmpty(cmd, "name", "base-url", "sandbox-url", "curl"); err != nil {
				return err
			}
			if opts.Tool != "" && opts.Curl == "" {
				return fault.New(fault.Validation, "--tool names the tool of a --curl command")
			}
			if opts.Curl == "-" {
				text, err := a.readStdin(cmd.Context(), 0)
				if err == nil {
					text, err = doc.Text(text)
				}
				if err != nil {
					return fault.From(err, fault.Validation)
				}
				opts.Curl = string(text) + "\n"
			}
			return a.get(cmd.Context(), opts)
		},
	}
	get := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if dryRun {
			return a.onCopy(func() error { return get(cmd, args) })
		}
		return get(cmd, args)
	}
	servers.register(cmd)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print what the import would change, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "replace")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "undo")
	cmd.Flags().StringVar(&opts.Name, "name", "", "the `name` that starts its tools' ids (default: the provider's, or from its title)")
	cmd.Flags().StringVar(&opts.BaseURL, "base-url", "", "the production `URL`, in place of every server in the description")
	cmd.Flags().StringVar(&opts.SandboxURL, "sandbox-url", "", "the `URL` for sandbox mode")
	cmd.Flags().StringArrayVar(&vars, "var", nil, "a server variable, as `name=value` (repeatable)")
	cmd.Flags().BoolVar(&opts.GraphQL, "graphql", false, "the URL is a GraphQL endpoint: ask it for its schema")
	cmd.Flags().StringVar(&opts.Curl, "curl", "",
		"a curl `command` to make a tool of, or - for standard input; it is never run")
	cmd.Flags().StringVar(&opts.Tool, "tool", "", "the `id` of that tool, after --name")
	cmd.Flags().StringArrayVar(&opts.Overlays, "overlay", nil,
		"an overlay `file` to apply, now and at each later import (repeatable)")
	for _, other := range []string{"graphql", "overlay", "var"} {
		cmd.MarkFlagsMutuallyExclusive("curl", other)
	}
	return cmd
}

// needs is cobra's argument count check, saying what is wanted. A most of 0 is any number.
func needs(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most > 0 && len(args) > most {
			return fmt.Errorf("%s takes %s; it got %s", cmd.Name(), what, screen.Count(len(args), "argument", "arguments"))
		}
		return nil
	}
}

func (a *app) get(ctx context.Context, opts catalog.ImportOptions) error {
	s, err := a.service(a.projectOrNew)
	if err != nil {
		return err
	}
	p, c, bar := s.Project, s.Catalog, a.progress()
	opts.Progress = bar.operations
	var done *catalog.Imported
	if d := download.New(p, s.Home, bar); opts.GraphQL {
		done, err = s.ImportEndpoint(ctx, d, opts)
	} else {
		done, err = d.Import(ctx, c, opts)
	}
	bar.clear()
	if err != nil {
		return err
	}
	if a.trial != nil {
		return a.printChanges(ctx, nil, done)
	}
	if done.Workflows != nil {
		return a.printWorkflowImport(p, done)
	}
	report := reportOf(p, done)
	ids, _ := c.LikelyReads(ctx, done.Integration) // only advice: the import has succeeded
	report.LikelyReads = likelyReadsOf(ids)
	if a.json {
		return a.printJSON(report)
	}
	return a.printImport(report, done)
}

// importReport is the JSON of `get`.
type importReport struct {
	Name        string                `json:"name"`
	Title       string                `json:"title"`
	Integration string                `json:"integration"`
	Source      string                `json:"source"`
	Preset      string                `json:"preset,omitempty"`
	Project     string                `json:"project"`
	Tools       int                   `json:"tools"`
	Mode        string                `json:"mode"`
	Endpoint    string                `json:"endpoint"` // empty if it is not usable; a warning says why
	Credentials []describe.Credential `json:"credentials"`
	Moved       []catalog.Move        `json:"moved"`
	Vanished    []string              `json:"vanished"`
	Unguarded   []catalog.Unguarded   `json:"unguarded,omitempty"`
	Warnings    []string              `json:"warnings"`
	Next        string                `json:"next"`
	Added       []string              `json:"added,omitempty"`
	Overlays    []string              `json:"overlays,omitempty"`
	LikelyReads *likelyReads          `json:"likely_reads,omitempty"`
}

func reportOf(p *project.Project, done *catalog.Imported) importReport {
	i := done.Integration
	r := importReport{
		Name: done.Name, Title: done.Title, Integration: i.Ref(), Project: p.Root, Tools: done.Tools, Mode: done.Mode,
		Source: done.Source, Preset: done.Preset, Added: done.Added, Overlays: done.Overlays,
		Credentials: describe.Credentials(i.Provider, i.Auth), Moved: orEmpty(done.Moved), Vanished: orEmpty(done.Vanished),
		Unguarded: done.Unguarded, Warnings: orEmpty(done.Warnings), Next: fmt.Sprintf("errand add '%s.*'", done.Name),
	}
	if len(r.Added) > 0 {
		r.Next = "errand add " + strings.Join(r.Added, " ")
	}
	if len(r.Unguarded) > 0 { // adding them all would start those again, with their rules as they are
		r.Next = "errand policy validate"
	}
	var err error
	if r.Endpoint, err = i.Endpoint(done.Mode); err != nil {
		r.Warnings = append(r.Warnings, describe.WithHint(err))
	}
	return r
}

func (r importReport) nextInWords() string {
	if len(r.Unguarded) > 0 {
		return r.Next
	}
	return r.Next + " (--read-only leaves out the writes)"
}

func (r importReport) unguarded() (said []string) {
	for _, u := range r.Unguarded {
		said = append(said, describe.WithHint(u.Err()))
	}
	return said
}

func (a *app) printImport(r importReport, done *catalog.Imported) error {
	verb := "Imported"
	if done.Replaced {
		verb = "Updated"
	}
	name := r.Name
	if version := done.Integration.Version; version != "0" { // as a description that has none is given
		name += " " + screen.Line(version)
	}
	fmt.Fprintf(a.stdout, "%s %s: %s.\n", verb, name, screen.Count(r.Tools, "tool", "tools"))
	t := a.table()
	t.Row("Source:", r.Source)
	for _, file := range r.Overlays {
		t.Row("Overlay:", file)
	}
	if r.Preset != "" {
		t.Row("Preset:", r.Preset)
	}
	if r.Endpoint != "" {
		t.Row("Endpoint:", fmt.Sprintf("%s (%s)", r.Endpoint, r.Mode))
	}
	for n, c := range r.Credentials {
		if n == 0 {
			t.Row("Credential:", fmt.Sprintf("set %s, or run `errand auth connect %s`", c, r.Name))
		} else {
			t.Row("Credential:", "set "+c.String())
		}
	}
	if len(r.Credentials) == 0 {
		t.Row("Credential:", `none declared; if it needs one, set "auth" in `+project.ManifestFile)
	}
	t.Row("Browse:", "errand list methods "+r.Name)
	t.Row("Next:", r.nextInWords())
	if err := t.Flush(); err != nil {
		return err
	}
	a.printLikelyReads(r.LikelyReads, done.Integration.Key)
	stopped := r.unguarded()
	for _, m := range r.Moved {
		stopped = append(stopped, fmt.Sprintf("%s moved from %s to %s, and will not run until `errand add %[1]s`", m.ID, m.From, m.To))
	}
	for _, id := range r.Vanished {
		stopped = append(stopped, fmt.Sprintf("%s is no longer in the description; run `errand remove %[1]s`", id))
	}
	a.screen().Warn(r.Warnings)
	a.screen().Warn(stopped)
	return nil
}

// orEmpty makes a list print as [] rather than null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
