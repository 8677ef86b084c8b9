package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) statusCommand() *cobra.Command {
	var f ownerFlags
	var all bool
	cmd := &cobra.Command{
		Use:   "status [name]",
		Short: "Show where each credential comes from, and when it expires",
		Long: "Show where each credential comes from, and when it expires. It prints no secret, runs no helper and " +
			"calls no provider.",
		Example: "  errand auth status\n  errand auth status slack --tenant acme --json\n  errand auth status --all",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			found, err := askCredentials(cmd.Context(), a, f, service.ListCredentials(),
				service.CredentialsQuery{Name: strings.Join(args, ""), Tenant: f.tenant, All: all})
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(found)
			}
			return a.printStatuses(found.Credentials)
		},
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&all, "all", false,
		"list what is stored for every workspace and tenant, as is done outside a project")
	return cmd
}

func (a *app) printStatuses(list []*auth.Status) error {
	if len(list) == 0 {
		fmt.Fprintln(a.stdout, "There are no credentials to show.")
		return nil
	}
	t := a.table("NAME", "SOURCE", "EXPIRES", "BOUND TO")
	var notes []string
	for _, s := range list {
		source, expires, bound := cmp.Or(s.Detail, "none needed"), "-", "-"
		if !s.Ready {
			source = cmp.Or(s.Detail, "missing")
			notes = append(notes, s.Problem+"; "+s.Fix)
		} else if s.Detail == "" && s.Type == "" {
			source = "none"
		}
		if s.Ready && s.State == auth.Broken {
			notes = append(notes, "the provider refused the credential for "+s.Name+" at its last call")
		}
		if s.ExpiresAt != 0 {
			expires = s.ExpiresAt.String()
		}
		if s.Refreshable {
			expires += " (renews itself)"
		}
		if s.Origins != nil {
			bound = strings.Join(s.Origins, ", ") + " (" + s.Mode + ")"
		}
		if s.Shadows != nil {
			notes = append(notes, fmt.Sprintf("for %s, %s wins over %s", s.Name, s.Detail, strings.Join(s.Shadows, " and ")))
		}
		t.Row(s.Name, source, expires, bound)
	}
	err := t.Flush()
	for _, note := range notes {
		fmt.Fprintf(a.stdout, "note: %s\n", screen.Line(note))
	}
	return err
}

func (a *app) workspaceCommand() *cobra.Command {
	list := func(cmd *cobra.Command, _ []string) error { return a.listWorkspaces(cmd.Context()) }
	cmd := group("workspace", "List the named sets of credentials, or choose this project's", &cobra.Command{
		Use: "list", Short: "List the workspaces", Example: "  errand auth workspace list", Args: cobra.NoArgs, RunE: list,
	}, &cobra.Command{
		Use:   "use <name>",
		Short: "Choose this project's workspace",
		Long: "Choose this project's workspace, for you alone. A new name starts empty. ERRAND_WORKSPACE overrides the " +
			"choice.",
		Example: "  errand auth workspace use client-a\n  errand auth workspace use default",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, _, err := a.credentials("", false)
			if err != nil {
				return err
			}
			if err := r.UseWorkspace(cmd.Context(), args[0]); err != nil {
				return err
			}
			if set := os.Getenv("ERRAND_WORKSPACE"); set != "" && set != args[0] {
				a.screen().Warn([]string{"ERRAND_WORKSPACE is set, and wins over this choice"})
			}
			if a.json {
				return a.printJSON(map[string]string{"workspace": args[0]})
			}
			fmt.Fprintf(a.stdout, "This project now uses the workspace %s.\n", args[0])
			return nil
		},
	})
	cmd.Example, cmd.RunE = "  errand auth workspace\n  errand auth workspace use client-a", list
	return cmd
}

func (a *app) listWorkspaces(ctx context.Context) error {
	r, _, err := a.credentials("", true)
	if err != nil {
		return err
	}
	owner, err := r.Owner(ctx, "", "")
	if err != nil {
		return err
	}
	stored, err := r.Stored(ctx)
	if err != nil {
		return err
	}
	counts := map[string]int{auth.DefaultWorkspace: 0, owner.Workspace: 0}
	for _, s := range stored {
		counts[s.Workspace]++
	}
	delete(counts, "") // a damaged record's is not known
	var rows []map[string]any
	t := a.table("WORKSPACE", "CREDENTIALS")
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, map[string]any{"name": name, "credentials": counts[name]})
		note := ""
		if name == owner.Workspace {
			note = "in use"
		}
		t.Row(name, counts[name], note)
	}
	if a.json {
		return a.printJSON(map[string]any{"workspace": owner.Workspace, "workspaces": rows})
	}
	return t.Flush()
}
