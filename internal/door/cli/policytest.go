package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/screen"
)

const policyTestsFile = "integrations/policies.test.json"

// example is one call in a file of policy tests.
type example struct {
	Name       string      `json:"name"`
	Tool       string      `json:"tool"`
	Args       *doc.Object `json:"args"`
	Tenant     string      `json:"tenant"`
	Caller     string      `json:"caller"`
	NoValidate bool        `json:"no_validate"`
	Expect     string      `json:"expect"`
	// PolicyID, if set, is a rule that must be among those that give the decision.
	PolicyID string `json:"policy_id"`
}

// exampleResult is what became of one.
type exampleResult struct {
	Name     string `json:"name"`
	Passed   bool   `json:"passed"`
	Expected string `json:"expected"`
	Decision string `json:"decision"`
	PolicyID string `json:"policy_id,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// decisions lists what rules can decide, the one that outranks the others first.
func decisions() []string { return []string{"block", "error", "approval", "allow"} }

func (a *app) policyTestCommand() *cobra.Command {
	return &cobra.Command{
		Use: "test [file]", Short: "Check the rules against example calls", Args: cobra.MaximumNArgs(1),
		Long: `Check the rules against example calls, with no credential and no network. The file is JSON
or YAML, by default policies.test.json beside policies.json:

  {"tests":[{"name":"a large refund","tool":"shop.refunds.create","args":{"body":{"amount":900}},
             "expect":"approval","policy_id":"big-refund"}]}

"expect" is allow, block, approval or error. Each call is judged as if no limit had been used.`,
		Example: "  errand policy test\n  errand policy test refunds.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			p, _, err := a.rules()
			if err != nil {
				return err
			}
			examples, err := readExamples(append(args, p.Path(policyTestsFile))[0])
			if err != nil {
				return fault.Hinted(fault.From(err, fault.Validation), "`errand policy test --help` shows the file's form")
			}
			s, err := a.service(a.project)
			if err != nil {
				return err
			}
			results := make([]exampleResult, len(examples))
			for i, e := range examples {
				results[i] = e.run(cmd.Context(), s)
			}
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			return a.reportExamples(results)
		},
	}
}

func readExamples(name string) ([]example, error) {
	data, err := doc.ReadFile(name, project.MaxFileSize)
	if err != nil {
		return nil, err
	}
	v, err := doc.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if list, ok := v.([]any); ok {
		v = doc.Of("tests", list)
	}
	var file struct {
		Tests []example `json:"tests"`
	}
	if err := doc.Decode(v, &file, name); err != nil {
		return nil, err
	}
	if len(file.Tests) == 0 {
		return nil, fmt.Errorf("%s has no tests", name)
	}
	for i, e := range file.Tests {
		if e.Tool == "" || !slices.Contains(decisions(), e.Expect) {
			return nil, fmt.Errorf(`%s: tests[%d] needs a "tool", and an "expect" of allow, block, approval or error`, name, i)
		}
		file.Tests[i].Name = cmp.Or(e.Name, fmt.Sprintf("%s, test %d", e.Tool, i+1))
	}
	return file.Tests, nil
}

func (e example) run(ctx context.Context, s *service.Service) exampleResult {
	r := exampleResult{Name: e.Name, Expected: e.Expect, Decision: "allow"}
	if e.PolicyID != "" {
		r.Expected += " by " + e.PolicyID
	}
	verdicts, err := s.CheckRules(ctx, api.Caller{Name: e.Caller},
		api.Request{Tool: e.Tool, Args: cmp.Or(e.Args, &doc.Object{}), Tenant: e.Tenant, NoValidate: e.NoValidate})
	if err != nil { // a call that never reaches the rules proves nothing about them
		r.Decision, r.Reason = "invalid", err.Error()
		return r
	}
	for _, v := range verdicts {
		if slices.Index(decisions(), v.Decision) < slices.Index(decisions(), r.Decision) ||
			v.Decision == r.Decision && v.ID == e.PolicyID {
			r.Decision, r.PolicyID, r.Reason = v.Decision, v.ID, v.Reason
		}
	}
	r.Passed = r.Decision == e.Expect && (e.PolicyID == "" || e.PolicyID == r.PolicyID)
	return r
}

func (a *app) reportExamples(results []exampleResult) (err error) {
	var failed []string
	t := a.table()
	for _, r := range results {
		got := r.Decision
		if r.PolicyID != "" {
			got += " by " + r.PolicyID
		}
		if r.Passed {
			t.Row("ok", r.Name, got)
			continue
		}
		failed = append(failed, r.Name)
		t.Row("FAIL", r.Name, strings.TrimSuffix(fmt.Sprintf("expected %s, got %s: %s", r.Expected, got, r.Reason), ": "))
	}
	if a.json {
		err = a.printJSON(map[string]any{"passed": len(results) - len(failed), "failed": len(failed), "tests": results})
	} else if err = t.Flush(); err == nil && len(failed) == 0 {
		_, err = fmt.Fprintf(a.stdout, "%s passed.\n", screen.Count(len(results), "test", "tests"))
	}
	if len(failed) > 0 {
		return fault.New(fault.Config, "%d of %s failed: %s", len(failed),
			screen.Count(len(results), "policy test", "policy tests"), screen.Clip(strings.Join(failed, "; "), 300))
	}
	return err
}
