package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/auth/link"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/redact"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) connectionsCommand() *cobra.Command {
	var f ownerFlags
	var state string
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the tenants' connections, and which are broken",
		Example: "  errand auth list --tenant acme\n  errand auth list --state broken",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := askCredentials(cmd.Context(), a, f, service.ListConnections().For(f.tenant),
				service.ConnectionsQuery{Tenant: f.tenant, State: state})
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(found)
			case len(found.Connections) == 0:
				fmt.Fprintln(a.stdout, "There are no connections to show.")
				return nil
			}
			t := a.table("TENANT", "NAME", "STATE", "SITE", "PROBLEM")
			for _, c := range found.Connections {
				t.Row(cmp.Or(c.Tenant, "-"), c.Name, c.State, cmp.Or(c.BaseURL, "-"), cmp.Or(c.Problem, "-"))
			}
			return t.Flush()
		},
	}
	f.register(cmd)
	cmd.Flags().StringVar(&state, "state", "", "show only those in this `state`: ready or broken")
	return cmd
}

func (a *app) linkCommand() *cobra.Command {
	var q link.Request
	var fromStdin bool
	cmd := &cobra.Command{
		Use:   "link <name>",
		Short: "Make a link at which a tenant connects their own account",
		Long: `Make a link at which a tenant connects their own account. errand-server shows its page. It works once,
and sends the browser to --return-to with the id that "errand auth confirm" takes.`,
		Example: "  errand auth link slack --tenant acme --return-to https://app.example.com/connected",
		Args:    oneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := notEmpty(cmd, "tenant", "return-to", "base-url"); err != nil {
				return err
			}
			if q.Name = args[0]; fromStdin {
				text, err := a.readStdin(cmd.Context(), 0)
				if err != nil {
					return err
				}
				q.ClientSecret = redact.Sealed(strings.TrimSpace(string(text)))
			}
			made, err := askProject(cmd.Context(), a, service.CreateLink().For(q.Tenant), q)
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(made)
			}
			fmt.Fprintln(a.stdout, screen.Line(made.URL))
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&q.Tenant, "tenant", "", "the end `user` whom it is for")
	flags.StringVar(&q.ReturnTo, "return-to", "", "the `URL` of your app's page, which links.return_to must list")
	flags.StringVar(&q.BaseURL, "base-url", "", "the `URL` of the tenant's own site (default: the page asks)")
	flags.StringVar(&q.ClientID, "client-id", "", "the `id` of that site's own OAuth client")
	flags.BoolVar(&fromStdin, "stdin", false, "read that client's secret from standard input")
	flags.StringSliceVar(&q.Scopes, "scope", nil, "a `scope` to ask for (default: auth.scopes)")
	return cmd
}

func (a *app) confirmCommand() *cobra.Command {
	var q service.Confirmation
	cmd := &cobra.Command{
		Use:     "confirm <id>",
		Short:   "Complete a link, by saying which tenant came back from it",
		Long:    "Complete a link, by saying which tenant came back from it. For any other, nothing is stored.",
		Example: "  errand auth confirm 7mfyu3kqz2rwd5hxcv4tb6nela --tenant acme",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(notEmpty(cmd, "tenant"), api.CheckName("id", args[0])); err != nil {
				return err
			}
			q.ID = args[0]
			done, err := askProject(cmd.Context(), a, service.ConfirmLink(), q)
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(done)
			}
			a.printConnected(done)
			return nil
		},
	}
	cmd.Flags().StringVar(&q.Tenant, "tenant", "", "the end `user` who is signed in to your app")
	return cmd
}
