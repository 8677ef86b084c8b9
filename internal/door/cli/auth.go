package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/client/session"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) authCommand() *cobra.Command {
	cmd := group("auth", "Store credentials, and see which one a call would use",
		a.connectCommand(), a.statusCommand(), a.disconnectCommand(), a.allowCommand(), a.workspaceCommand(),
		a.connectionsCommand(), a.linkCommand(), a.confirmCommand())
	cmd.Example = "  errand auth connect github\n  errand auth status"
	return cmd
}

// ownerFlags say whose credentials a command is about.
type ownerFlags struct{ tenant, workspace string }

func (f *ownerFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.tenant, "tenant", "", "the end `user` whose credential it is")
	cmd.Flags().StringVar(&f.workspace, "workspace", "",
		"the workspace's `name` (default: $ERRAND_WORKSPACE, or the project's choice)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if err := notEmpty(cmd, "tenant", "workspace"); err != nil {
			return err
		}
		if f.workspace != "" && session.Address() != "" {
			return fault.Hinted(fault.New(fault.Config, "--workspace cannot be used with ERRAND_URL, since the server "+
				"has its own"), "leave one of them out")
		}
		return api.CheckName("tenant", f.tenant)
	}
}

// oneName is cobra.ExactArgs(1), with a word for whoever puts the key on the command line.
func oneName(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one integration; a secret is never an argument, since other programs can read those")
	}
	return nil
}

// credentials returns the project's resolver. If anywhere is set, p is nil outside a project.
func (a *app) credentials(workspace string, anywhere bool) (r *auth.Resolver, p *project.Project, err error) {
	find := a.project
	if anywhere {
		find = a.projectOrNone
	}
	s, err := a.service(find)
	if err != nil {
		return nil, nil, err
	}
	s.Credentials.Workspace = workspace
	if s.Simulation.Offline() {
		a.noteSimulation(s)
	}
	return s.Credentials, s.Project, nil
}

// askCredentials puts a question to the server, or to this machine's store in the chosen workspace.
func askCredentials[In, Out any](
	ctx context.Context, a *app, f ownerFlags, op service.Op[In, Out], in In,
) (out Out, err error) {
	if a.server != nil {
		return op.Ask(ctx, a.server, api.Caller{}, in)
	}
	if _, _, err := a.credentials(f.workspace, true); err != nil {
		return out, err
	}
	return op.Ask(ctx, a.local, api.Caller{}, in)
}

func (a *app) disconnectCommand() *cobra.Command {
	var f ownerFlags
	cmd := &cobra.Command{
		Use:   "disconnect <name>",
		Short: "Remove a stored credential",
		Long: `Remove what is stored under a name, for every origin and mode, and stop allowing the project's helper for it.
A tenant's grant is revoked if the manifest has auth.revocation_url. Any other stays valid until you revoke it there.`,
		Example: "  errand auth disconnect github\n  errand auth disconnect slack --tenant acme",
		Args:    oneName,
		RunE:    func(cmd *cobra.Command, args []string) error { return a.disconnect(cmd, args[0], f) },
	}
	f.register(cmd)
	return cmd
}

func (a *app) disconnect(cmd *cobra.Command, name string, f ownerFlags) error {
	report, err := askCredentials(cmd.Context(), a, f, service.Disconnect().For(f.tenant),
		service.ConnectionName{Tenant: f.tenant, Name: name})
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(report)
	}
	said := "Nothing was stored for %s (%s)."
	if report.Revoked {
		said = "Removed the credential for %s (%s), and revoked it at the provider."
	} else if report.Removed {
		said = "Removed the credential for %s (%s). It stays valid at the provider until you revoke it there."
	}
	fmt.Fprintln(a.stdout, screen.Line(fmt.Sprintf(said, report.Name, report.Owner)))
	a.screen().Warn(report.Warnings)
	if report.Disallowed {
		fmt.Fprintln(a.stdout, "Its helper is no longer allowed.")
	}
	if report.Remaining != "" {
		fmt.Fprintf(a.stdout, "Calls still get one from %s.\n", screen.Line(report.Remaining))
	}
	return nil
}

func (a *app) allowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "allow <name>",
		Short: "Let this project run the credential helper or MCP server that its manifest names",
		Long: `Let this project run the command under auth.command, and send what it prints to the integration's origins,
or start the MCP server under mcp.command.
If the command or an origin changes, it must be allowed again. "errand auth status" shows both beforehand.`,
		Example: "  errand auth allow github",
		Args:    oneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, p, err := a.credentials("", false)
			if err != nil {
				return err
			}
			t, err := auth.FindTarget(cmd.Context(), p, a.local.Catalog, args[0])
			if err != nil {
				return err
			}
			if len(t.Commands()) == 0 {
				return fault.Hinted(fault.New(fault.Config, "%s names no helper", t.Integration.Key),
					`set auth.command in manifest.json, such as "gh auth token"`)
			}
			if err := r.Allow(cmd.Context(), t); err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"name": t.Name, "commands": t.Commands(), "origins": t.Origins})
			}
			for n, command := range t.Commands() {
				if n == 0 && t.Integration.MCP.Starts() {
					fmt.Fprintf(a.stdout, "This project may start the MCP server `%s`.\n", screen.Printable(command.String()))
					continue
				}
				fmt.Fprintln(a.stdout, screen.Printable(fmt.Sprintf("This project may run `%s` and send its output to %s.", command,
					strings.Join(t.Origins, ", "))))
			}
			return nil
		},
	}
}
