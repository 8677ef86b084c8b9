package access

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/redact"
	"github.com/errand/errand/internal/tokens"
)

// TokenCommand returns `token create|list|revoke`. It works on the store, so it
// needs neither a running server nor a token. It closes what open returns.
func TokenCommand(open func() (*store.DB, error)) *cobra.Command {
	c := &tokenCommand{open: open}
	cmd := &cobra.Command{
		Use: "token", Short: "Manage service tokens", Args: cobra.NoArgs,
		Example: "  errand-server token create support-bot --role agent\n  errand-server token list",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().BoolVar(&c.json, "json", false, "print JSON")
	cmd.AddCommand(c.create(), c.list(), c.revoke())
	return cmd
}

type tokenCommand struct {
	open func() (*store.DB, error)
	json bool
}

func (c *tokenCommand) run(do func(*cobra.Command, *store.DB, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		db, err := c.open()
		if err != nil {
			return err
		}
		defer db.Close()
		return do(cmd, db, args)
	}
}

func (c *tokenCommand) create() *cobra.Command {
	var role, tenant, expires string
	var only []string
	cmd := &cobra.Command{
		Use: "create <name>", Short: "Make a token and show it, this once", Args: cobra.ExactArgs(1),
		Example: "  errand-server token create support-bot\n" +
			"  errand-server token create acme-bot --tenant acme --expires 90d\n" +
			"  errand-server token create triage --only 'github.issues.*'\n  errand-server token create ops --role admin",
		RunE: c.run(func(cmd *cobra.Command, db *store.DB, args []string) error {
			// A script's unset variable must not make a token that is wider than was meant.
			for _, name := range []string{"tenant", "expires"} {
				if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
					return fault.Hinted(fault.New(fault.Validation, "--%s is empty", name), "give it a value, or leave it out")
				}
			}
			p := Principal{Name: args[0], Role: Role(strings.ToLower(role)), Tenant: tenant, Only: tokens.SplitOnly(only)}
			life, err := lifetime(expires)
			if err != nil {
				return err
			}
			t, secret, err := CreateToken(cmd.Context(), db, p, life)
			if err != nil {
				return err
			}
			if c.json {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(tokens.Made{Token: *t, Secret: redact.Sealed(secret)})
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Made the %s token %s in %s.\n"+
				"Give it to its user as ERRAND_TOKEN. It cannot be shown again.\n", t.Role, t.Name, db.Path())
			_, err = fmt.Fprintln(cmd.OutOrStdout(), string(secret))
			return err
		}),
	}
	cmd.Flags().StringVar(&role, "role", string(Agent), "agent, app, approver or admin")
	cmd.Flags().StringVar(&tenant, "tenant", "", "the only tenant that it acts for and sees (default: any)")
	cmd.Flags().StringArrayVar(&only, "only", nil, "an id or a `glob` of the only tools that it sees; can be repeated")
	cmd.Flags().StringVar(&expires, "expires", "",
		"how long it lasts: a `duration` such as 90d or 12h (default: until it is revoked)")
	return cmd
}

func lifetime(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	return tokens.ParseLife("--expires", text)
}

func (c *tokenCommand) list() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the tokens, without their secrets", Args: cobra.NoArgs,
		Example: "  errand-server token list\n  errand-server token list --all --json",
		RunE: c.run(func(cmd *cobra.Command, db *store.DB, _ []string) error {
			listed, err := tokens.List(cmd.Context(), db)
			if err != nil {
				return err
			}
			listed = slices.DeleteFunc(listed, func(t *tokens.Token) bool { return !all && t.Status == tokens.Revoked })
			if c.json {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"tokens": listed})
			}
			if len(listed) == 0 {
				_, err := fmt.Fprintln(cmd.OutOrStdout(), "There are no tokens. Make one with `errand-server token create <name>`.")
				return err
			}
			w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 4, 2, ' ', 0)
			fmt.Fprintln(w, "NAME\tROLE\tTENANT\tSTATUS\tEXPIRES\tID\tTOOLS")
			for _, t := range listed {
				expires := "never"
				if t.ExpiresAt != 0 {
					expires = t.ExpiresAt.String()
				}
				fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
					t.Name, t.Role, cmp.Or(t.Tenant, "-"), t.Status, expires, t.ID, cmp.Or(t.Only.String(), "all"))
			}
			return w.Flush()
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "include the revoked ones")
	return cmd
}

func (c *tokenCommand) revoke() *cobra.Command {
	return &cobra.Command{
		Use: "revoke <name | id | token>", Short: "End a token, on every replica at once", Args: cobra.ExactArgs(1),
		Example: "  errand-server token revoke support-bot",
		RunE: c.run(func(cmd *cobra.Command, db *store.DB, args []string) error {
			t, err := tokens.Revoke(cmd.Context(), db, strings.TrimSpace(args[0]))
			if err != nil {
				return err
			}
			if c.json {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(t)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "The token %s is revoked.\n", t.Name)
			return err
		}),
	}
}
