package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service/download"
	"github.com/errand/errand/internal/text/doc"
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
	cmd.Flags().StringVar(&opts.Name, "name", "",
		"the `name` that starts its tools' ids (default: the provider's, or from its title)")
	cmd.Flags().StringVar(&opts.BaseURL, "base-url", "",
		"the production `URL`, in place of every server in the description")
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
