package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/screen"
	"github.com/errand/errand/internal/tokens"
)

func (a *app) tokenCommand() *cobra.Command {
	var tenant, expires string
	var only []string
	create := &cobra.Command{
		Use: "create", Short: "Mint a token for an agent, no wider than your own", Args: cobra.NoArgs,
		Example: "  errand token create --tenant acme --only 'github.issues.*' --expires 30m",
		RunE: func(cmd *cobra.Command, _ []string) error {
			w := tokens.Wanted{Only: tokens.SplitOnly(only)}
			if cmd.Flag("tenant").Changed {
				w.Tenant = &tenant
			}
			if cmd.Flag("expires").Changed {
				w.Expires = &expires
			}
			made, err := ask(a, cmd, nil, service.CreateToken(), w)
			if err != nil {
				return err
			} else if a.json {
				return a.printJSON(made)
			}
			fmt.Fprintf(a.stderr, "Made the agent token %s, which expires at %s. It cannot be shown again.\n",
				screen.Line(made.Name), made.ExpiresAt)
			_, err = fmt.Fprintln(a.stdout, screen.Line(string(made.Secret)))
			return err
		},
	}
	create.Flags().StringVar(&tenant, "tenant", "", "the only tenant that it acts for and sees (default: your own)")
	create.Flags().StringArrayVar(&only, "only", nil, "an id or a `glob` of the only tools that it sees; can be repeated")
	create.Flags().StringVar(&expires, "expires", "", "how long it lasts: a `duration` such as 30m or 7d (default: 1h)")
	cmd := group("token", "Mint tokens for the team's server", create)
	cmd.Example = create.Example
	return cmd
}
