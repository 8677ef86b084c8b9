package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) addCommand() *cobra.Command {
	var readOnly bool
	cmd := &cobra.Command{
		Use:   "add <id or glob>...",
		Short: "Enable imported tools",
		Long: "Enable imported tools. Each is pinned to its method and path: if a later import moves it, it stops running\n" +
			"until it is added again. In a glob, * stands for any text.",
		Example: "  errand add github.issues.create github.issues.get\n  errand add 'github.*' --read-only",
		Args:    needs(1, 0, "the ids of tools, or globs such as 'shop.*'"),
		RunE: func(cmd *cobra.Command, patterns []string) error {
			c, err := a.catalog()
			if err != nil {
				return err
			}
			done, err := c.Enable(cmd.Context(), patterns, readOnly)
			if err != nil {
				return err
			}
			a.warnOfLost(done.Lost)
			if a.json {
				return a.printJSON(done)
			}
			a.printIDs("Enabled", done.Added)
			if n := len(done.Already); n > 0 {
				fmt.Fprintf(a.stdout, "%s already enabled.\n", screen.Count(n, "tool was", "tools were"))
			}
			if n := len(done.Skipped); n > 0 {
				fmt.Fprintf(a.stdout, "Left out %s.\n", screen.Count(n, "tool that writes", "tools that write"))
			}
			if n := len(done.ConfirmNeeds); n > 0 {
				reads := slices.Compact(slices.Sorted(maps.Values(done.ConfirmNeeds)))
				fmt.Fprintf(a.stdout, "For %s, a read can settle a lost reply. To allow that: errand add %s\n",
					screen.Count(n, "write", "writes"), screen.Line(strings.Join(reads, " ")))
			}
			if len(done.Added) > 0 {
				fmt.Fprintf(a.stdout, "Next: errand info %s\n", screen.Line(done.Added[0]))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "enable only the tools whose effect is read")
	return cmd
}

// warnOfLost is for a tool that is added again while its rule has not been mended.
func (a *app) warnOfLost(lost []project.RuleField) {
	var said []string
	for _, f := range lost {
		if rules, err := a.local.Rules().Load(); err == nil && rules.Reads(f) {
			said = append(said, fmt.Sprintf("the rule %q still reads %s, which %s no longer has",
				f.PolicyID, f.Field, f.Tool))
		}
	}
	a.screen().Warn(said)
}

func (a *app) removeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove <id or glob>...",
		Short:   "Disable tools",
		Long:    "Disable tools. Their description stays imported, so `errand add` brings them back.",
		Example: "  errand remove github.repos.delete\n  errand remove '*delete*'",
		Args:    needs(1, 0, "the ids of tools, or globs such as 'shop.*'"),
		RunE: func(cmd *cobra.Command, patterns []string) error {
			c, err := a.catalog()
			if err != nil {
				return err
			}
			removed, err := c.Disable(cmd.Context(), patterns)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"removed": removed})
			}
			a.printIDs("Disabled", removed)
			return nil
		},
	}
}

// printIDs counts tools, and names them if they are few.
func (a *app) printIDs(verb string, ids []string) {
	if len(ids) == 0 {
		return
	}
	fmt.Fprintf(a.stdout, "%s %s.\n", verb, screen.Count(len(ids), "tool", "tools"))
	if len(ids) <= 20 {
		for _, id := range ids {
			fmt.Fprintf(a.stdout, "  %s\n", screen.Line(id))
		}
	}
}
