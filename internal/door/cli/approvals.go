package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/screen"
)

const exampleApproval = "apr_06ekq3v8h4m2rt9s1c0g5ab7"

func (a *app) approvalsCommand() *cobra.Command {
	cmd := group("approvals", "Answer the calls that wait for a person", a.approvalsListCommand(),
		a.approvalsShowCommand(),
		a.approveCommand(),
		a.decideCommand("deny", "Refuse a request, or take back an approval that has not been used", service.Deny()))
	cmd.Example = "  errand approvals list\n  errand approvals approve " + exampleApproval
	return cmd
}

func (a *app) approvalsListCommand() *cobra.Command {
	var s scope
	var status string
	n := rowLimit(20)
	cmd := &cobra.Command{
		Use: "list", Short: "List the requests that wait for an answer, newest first", Args: cobra.NoArgs,
		Example: "  errand approvals list\n  errand approvals list --status all",
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter := service.ApprovalQuery{Status: approval.Status(status)}
			filter.Limit = n.limit(cmd, a.json || filter.Status == approval.Pending)
			found, err := ask(a, cmd, &s, service.ListApprovals(), filter)
			all := found.Approvals
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(found)
			case len(all) == 0 && filter.Status == approval.Pending:
				_, err = fmt.Fprintln(a.stdout, "Nothing waits for approval. --status all shows past answers.")
				return err
			case len(all) == 0:
				_, err = fmt.Fprintln(a.stdout, "No such approvals.")
				return err
			}
			t := a.table("REQUESTED", "ID", "TOOL", "STATUS", "ASKED BY", "ANSWERED BY", "WHY")
			for _, r := range all {
				t.Row(r.RequestedAt, r.ID, r.Tool, r.Status, cmp.Or(r.RequestedBy, "-"), cmp.Or(r.DecidedBy, "-"),
					screen.Clip(r.Message, 60))
			}
			return t.Flush()
		},
	}
	s.register(cmd)
	cmd.Flags().StringVar(&status, "status", string(approval.Pending),
		"only this `status`: pending, approved, denied, used, expired or all")
	cmd.Flags().VarP(&n, "limit", "n", "how many; 0 is all, which is the default under --json and for pending ones")
	return cmd
}

func (a *app) approvalsShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show <id>", Short: "Show the exact request, with credentials masked", Args: cobra.ExactArgs(1),
		Example: "  errand approvals show " + exampleApproval,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := ask(a, cmd, nil, service.ShowApproval(), service.ID{ID: args[0]})
			if err != nil {
				return err
			}
			return a.printApproval(r)
		},
	}
}

func (a *app) printApproval(r *approval.Approval) error {
	if a.json {
		return a.printJSON(r)
	}
	t := a.table()
	for _, row := range [][2]string{
		{"Approval", r.ID}, {"Status", string(r.Status)}, {"Project", r.Project}, {"Tool", r.Tool}, {"Tenant", r.Tenant},
		{"Rule", r.PolicyID + ": " + r.Message}, {"Requested", r.RequestedAt.String()}, {"Requested by", r.RequestedBy},
		{"Run", r.RunID}, {"Webhook", r.Webhook}, {"Note", r.Note}, {"Used by", r.CallID}, {"Request", r.KeptNote},
	} {
		if row[1] != "" {
			t.Row(row[0], row[1])
		}
	}
	if r.DecidedAt != 0 {
		t.Row("Decided", fmt.Sprintf("%s by %s", r.DecidedAt, r.DecidedBy))
	}
	if r.Status != approval.Used {
		t.Row("Until", r.ExpiresAt)
	}
	if err := t.Flush(); err != nil {
		return err
	}
	return a.printRequest(r.Request)
}

// printRequest prints a preview for a person, after an empty line.
func (a *app) printRequest(preview json.RawMessage) error {
	var request api.Preview
	if err := json.Unmarshal(preview, &request); err != nil {
		return err
	}
	text := "\n" + request.Method + " " + request.URL + "\n"
	for _, name := range slices.Sorted(maps.Keys(request.Headers)) {
		text += name + ": " + request.Headers[name] + "\n"
	}
	if body := laidOut(request.Body); body != "" {
		text += "\n" + body
	}
	_, err := fmt.Fprint(a.stdout, screen.Printable(text))
	return err
}

// laidOut returns JSON as indented lines, or "" for none.
func laidOut(text json.RawMessage) string {
	if v, _ := doc.ParseJSON("", text); v != nil {
		return string(doc.Indent(v, doc.MaxDepth))
	}
	return ""
}

func (a *app) approveCommand() *cobra.Command {
	var run bool
	cmd := a.decideCommand("approve", "Let one exact request run, once", service.Approve())
	onlyApprove := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !run {
			return onlyApprove(cmd, args)
		}
		backend, caller, err := a.calling(false, "")
		if err != nil {
			return err
		}
		answer := service.Answer{ID: args[0], Note: cmd.Flag("note").Value.String()}
		made := service.ApproveAndRun(cmd.Context(), backend, caller, answer, api.Request{OnEvent: a.reportEvents(false, "")})
		return made.Deliver(cmd.Context(), a.printResult, nil)
	}
	cmd.Flags().BoolVar(&run, "run", false,
		"also make the call, and print as exec does; the result waits for its requester")
	return cmd
}

func (a *app) decideCommand(verb, short string, decide service.Op[service.Answer, *approval.Approval]) *cobra.Command {
	var answer service.Answer
	cmd := &cobra.Command{
		Use: verb + " <id>", Short: short, Args: cobra.ExactArgs(1),
		Example: "  errand approvals " + verb + " " + exampleApproval + " --note 'checked with finance'",
		RunE: func(cmd *cobra.Command, args []string) error {
			answer.ID = args[0]
			r, err := ask(a, cmd, nil, decide, answer)
			if err != nil {
				return err
			}
			return a.printApproval(r)
		},
	}
	cmd.Flags().StringVar(&answer.Note, "note", "", "`text` to keep with the answer; a denied caller is told it")
	if verb == "deny" { // only what is pending can be approved
		cmd.Flags().StringVar((*string)(&answer.IfStatus), "if-status", "",
			"refuse unless it still has the `status` that you saw: pending or approved")
	}
	return cmd
}
