package server

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/door/server/mcpauth"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/screen"
)

// grantCommand returns `grant list|revoke`, which work on the store as `token` does.
func grantCommand(open func() (*store.DB, error)) *cobra.Command {
	cmd := &cobra.Command{
		Use: "grant", Short: "See and end what people have granted to MCP clients", Args: cobra.NoArgs,
		Example: "  errand-server grant list\n  errand-server grant revoke ada@example.com",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	asJSON := cmd.PersistentFlags().Bool("json", false, "print JSON")
	run := func(cmd *cobra.Command, args []string) error {
		db, err := open()
		if err != nil {
			return err
		}
		defer db.Close()
		var grants []mcpauth.Grant
		if len(args) == 0 {
			grants, err = mcpauth.Grants(cmd.Context(), db)
		} else {
			grants, err = mcpauth.RevokeGrants(cmd.Context(), db, strings.TrimSpace(args[0]))
		}
		switch {
		case err != nil:
			return err
		case *asJSON:
			return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"grants": grants})
		case len(args) > 0:
			fmt.Fprintln(cmd.OutOrStdout(), "These grants are revoked:")
		}
		return printGrants(screen.Screen{Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr()}, grants)
	}
	cmd.AddCommand(&cobra.Command{
		Use: "list", Short: "List the grants", Args: cobra.NoArgs, Example: "  errand-server grant list", RunE: run,
	}, &cobra.Command{
		Use: "revoke <person | id>", Short: "End one grant, or all of a person's", Args: cobra.ExactArgs(1),
		Example: "  errand-server grant revoke ada@example.com", RunE: run,
	})
	return cmd
}

func printGrants(s screen.Screen, grants []mcpauth.Grant) error {
	if len(grants) == 0 {
		_, err := fmt.Fprintln(s.Out, "There are no grants.")
		return err
	}
	t := s.Table("HOLDER", "CLIENT", "DESTINATION", "RENEWED", "EXPIRES", "ID")
	for _, g := range grants {
		t.Row(g.Holder, g.Client, g.Destination, g.RenewedAt, g.ExpiresAt, g.ID)
	}
	return t.Flush()
}
