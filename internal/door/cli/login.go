package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/auth/oauth"
	"github.com/errand/errand/internal/client/session"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/text/screen"
)

// sessionCommand is a command about one server, whose sessions are under dir.
func sessionCommand(
	use, short string, run func(ctx context.Context, dir string, server session.Server) error,
) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		Example: fmt.Sprintf("  errand %s\n  errand %[1]s --url https://errand.example.com", use),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if address = cmp.Or(address, session.Address()); address == "" {
				return fault.Hinted(fault.New(fault.Config, "no server is named, and calls on this machine need no sign-in"),
					"set ERRAND_URL, or give --url; for a provider's credentials, see `errand auth`")
			}
			server, err := session.ParseServer(address)
			if err != nil {
				return err
			}
			dir, err := home.Locate("")
			if err != nil {
				return err
			}
			return run(cmd.Context(), dir, server)
		},
	}
	cmd.Flags().StringVar(&address, "url", "", "the server's `address` (default: $ERRAND_URL)")
	return cmd
}

func (a *app) loginCommand() *cobra.Command {
	var noBrowser bool
	run := func(ctx context.Context, dir string, server session.Server) error {
		who, err := session.Login(ctx, dir, server, func(p oauth.Prompt) { a.showPrompt(p, !noBrowser) })
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(who)
		}
		if name := session.TokenVariable(); name != "" {
			fmt.Fprintf(a.stderr, "%s is set, and is used in place of the session until you unset it.\n", name)
		}
		if session.Address() == "" {
			fmt.Fprintf(a.stderr, "To run calls there, set ERRAND_URL=%s\n", screen.Line(server.URL))
		}
		_, err = fmt.Fprintf(a.stdout, "Signed in to %s as %s (%s).\n", screen.Line(who.Server), screen.Line(who.Name),
			screen.Line(who.Role))
		return err
	}
	cmd := sessionCommand("login", "Sign in to the team's server through its OpenID provider", run)
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address to visit")
	return cmd
}

func (a *app) logoutCommand() *cobra.Command {
	run := func(ctx context.Context, dir string, server session.Server) error {
		had, revoked, err := session.Logout(ctx, dir, server)
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(map[string]any{"server": server.URL, "signed_out": had, "revoked": revoked})
		}
		if name := session.TokenVariable(); name != "" {
			fmt.Fprintf(a.stderr, "%s is still set, and calls go on using it.\n", name)
		}
		text := "You were not signed in to %s.\n"
		if revoked {
			text = "Signed out of %s.\n"
		} else if had {
			text = "Signed out of %s on this machine. The OpenID provider did not confirm that it has ended the session.\n"
		}
		_, err = fmt.Fprintf(a.stdout, text, screen.Line(server.URL))
		return err
	}
	return sessionCommand("logout", "End your session at the team's server", run)
}

func (a *app) whoamiCommand() *cobra.Command {
	run := func(ctx context.Context, dir string, server session.Server) error {
		who, err := session.Whoami(ctx, dir, server)
		if err != nil {
			return err
		}
		return a.printRecord(who)
	}
	return sessionCommand("whoami", "Show who the team's server takes you for", run)
}
