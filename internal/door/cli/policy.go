package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/policy"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) policyCommand() *cobra.Command {
	cmd := group("policy", "Say which calls are blocked, limited or need approval",
		a.policyAddCommand(), a.policyListCommand(), a.policyRemoveCommand(), a.policyValidateCommand(),
		a.policyTestCommand())
	cmd.Example = "  errand policy add --id no-deletes --target '*delete*'\n  errand policy validate"
	return cmd
}

func explainRules(t screen.Table, rules []api.RuleVerdict) {
	if len(rules) == 0 {
		t.Row("Rules", "none")
	}
	for _, r := range rules {
		t.Row("Rule "+r.ID, r.Decision+": "+r.Reason)
	}
}

// rules reads the project's rules. Here a faulty file is bad configuration, not a blocked call.
func (a *app) rules() (*project.Project, *policy.Set, error) {
	p, err := a.project()
	if err != nil {
		return nil, nil, err
	}
	set, err := policy.Open(p).Load()
	if err != nil {
		return nil, nil, fault.Hinted(fault.New(fault.Config, "%w", err),
			"no call runs until the file is mended; docs/policy.md lists its fields")
	}
	return p, set, nil
}

func (a *app) policyListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the rules", Args: cobra.NoArgs,
		Example: "  errand policy list",
		RunE: func(*cobra.Command, []string) error {
			_, set, err := a.rules()
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(map[string]any{"policies": set.Rules})
			case len(set.Rules) == 0:
				_, err := fmt.Fprintln(a.stdout, "No rules, so every enabled tool runs. `errand policy add` makes one.")
				return err
			}
			t := a.table("ID", "TARGET", "WHEN", "ACTION")
			for _, r := range set.Rules {
				t.Row(r.ID, screen.Clip(strings.Join(r.Targets, ", "), 50), screen.Clip(r.When(), 70), r.Action)
			}
			return t.Flush()
		},
	}
}

func (a *app) policyRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remove <id>...", Short: "Remove rules", Args: cobra.MinimumNArgs(1),
		Example: "  errand policy remove big-refund",
		RunE: func(cmd *cobra.Command, ids []string) error {
			p, err := a.project()
			if err == nil {
				err = policy.Remove(cmd.Context(), p, ids)
			}
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"removed": ids})
			}
			_, err = fmt.Fprintf(a.stdout, "Removed %s.\n", screen.Line(strings.Join(ids, ", ")))
			return err
		},
	}
}

// lint returns the project's rules with their warnings.
func (a *app) lint(cmd *cobra.Command) (*project.Project, *policy.Set, policy.Remarks, error) {
	p, set, err := a.rules()
	if err != nil {
		return nil, nil, policy.Remarks{}, err
	}
	c, err := a.catalog()
	if err != nil {
		return nil, nil, policy.Remarks{}, err
	}
	remarks, err := set.Lint(cmd.Context(), c)
	return p, set, remarks, err
}

func (a *app) printRemarks(r policy.Remarks) {
	for _, w := range r.Warnings {
		fmt.Fprintf(a.stdout, "warning: %s: %s\n", screen.Line(w.PolicyID), screen.Line(w.Message))
	}
	for _, n := range r.Notes {
		fmt.Fprintf(a.stdout, "note: %s: %s\n", screen.Line(n.PolicyID), screen.Line(n.Message))
	}
}

// warnOfStrayRules names a file of rules that was saved a folder or two too high, where it binds nobody.
func (a *app) warnOfStrayRules(p *project.Project) {
	for _, name := range []string{"policies.json", "../policies.json"} {
		if _, err := os.Stat(p.Path(name)); err == nil {
			fmt.Fprintf(a.stdout, "warning: %s is not read; if it has your rules, move it to %s\n",
				screen.Line(p.Path(name)), screen.Line(p.Path(policy.FileName)))
		}
	}
}

func (a *app) policyValidateCommand() *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use: "validate", Short: "Check the rules, and warn of any that can never fire", Args: cobra.NoArgs,
		Example: "  errand policy validate --strict",
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, set, remarks, err := a.lint(cmd)
			if err != nil {
				return err
			}
			warnings := remarks.Warnings
			if strict && len(warnings) > 0 {
				said := make([]string, len(warnings))
				for i, w := range warnings {
					said[i] = w.PolicyID + ": " + w.Message
				}
				return fault.New(fault.Config, "%s", strings.Join(said, "\n"))
			}
			if a.json {
				return a.printJSON(map[string]any{
					"valid": true, "rules": len(set.Rules), "warnings": warnings, "notes": remarks.Notes,
				})
			}
			a.printRemarks(remarks)
			if _, err := os.Stat(p.Path(policy.FileName)); errors.Is(err, fs.ErrNotExist) {
				a.warnOfStrayRules(p)
				_, err = fmt.Fprintf(a.stdout, "There is no %s, which is valid: every enabled tool runs.\n",
					screen.Line(p.Path(policy.FileName)))
				return err
			}
			_, err = fmt.Fprintf(a.stdout, "policies.json is valid: %s, %s.\n", screen.Count(len(set.Rules), "rule", "rules"),
				screen.Count(len(warnings), "warning", "warnings"))
			return err
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on a warning")
	return cmd
}
