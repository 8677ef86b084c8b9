package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/internal/catalog/toolset"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/runs"
)

const (
	forAPerson       = "only a person can do this, so do not try it yourself. Tell them: "
	sameCallResumes  = "Exactly the same call again goes on from this step, and repeats no finished one"
	otherCallRepeats = "A call with other inputs starts a new run, which does repeat the steps in applied_steps"
)

// advice words an error's ways on as what a model can do itself and what it must ask for.
func (s *Session) advice(e *fault.Error) string {
	if e.RunID != "" && e.Step != "" {
		return s.runAdvice(e)
	}
	if len(e.Actions) > 0 {
		if said := s.wordAction(e, e.Actions[0]); said != "" {
			return said
		}
	}
	// Any other hint that names a command or a setting is the owner's to follow, so a new one fails safe.
	switch {
	case e.Category == fault.PolicyDenied:
	case e.Category == fault.Config && e.Hint == "":
		return "only a person can mend this; show them the error"
	case e.Hint != "" && (e.Category == fault.Config || e.Category == fault.Auth), forTerminal(e.Hint):
		return forAPerson + e.Hint
	}
	return e.Hint
}

func forTerminal(hint string) bool {
	marks := []string{"`errand ", " --", "manifest.json", "tooling.json", "execution_policy"}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(" "+hint, mark) })
}

// wordAction returns "" where the error's own hint will do.
func (s *Session) wordAction(e *fault.Error, a fault.Action) string {
	switch a.Do {
	case fault.DistinctFrom:
		if e.Line > 0 {
			return fmt.Sprintf(`nothing was sent. If you meant that earlier call, leave it out of the script, or catch this `+
				`error and use its earlier.data. If it is another write, run the script with "distinct_from":[%q]`, a.ID)
		}
		return fmt.Sprintf(`nothing was sent. If you meant that earlier call, it is done. If this is another write, `+
			`as after undoing that one, make the same call with "distinct_from":[%q]`, a.ID)
	case fault.Resume:
		return s.lookAlike(e)
	case fault.Connect:
		return "the user must connect their " + a.ID + " account in the app, which only they can do. Tell them so, " +
			"and never ask for a key; afterwards make the same call again"
	case fault.Approve:
		return s.awaitingApproval(a.ID)
	case fault.Settle:
		return s.waysOut(a.ID, e.Step == "")
	case fault.FindTool:
		if s.Mode != toolset.Search {
			return "call only the tools that you are offered"
		}
		return "find the tool with errand_discover"
	case fault.ShowTool:
		if s.Mode == toolset.Bare {
			return "mend the arguments, by the tool's schema and any reason in data"
		}
		if e.Category == fault.ProviderRejected {
			return "data holds the provider's reason; errand_info with " + a.ID + " shows the arguments"
		}
		return "call errand_info with " + a.ID + " to see its inputs"
	case fault.ShowCall, fault.ShowRun:
		if s.Mode == toolset.Bare {
			return ""
		}
		if fault.Offers(e, fault.Again) {
			return "errand_status with " + a.ID + ` has its result. To make the write a second time, set "again":true, ` +
				"which a person must approve"
		}
		return "errand_status with " + a.ID + " tells how it ends"
	case fault.Retry:
		if forTerminal(e.Hint) && e.RetryAfterMS > 0 {
			return "run the call again in " + fault.Seconds(time.Duration(e.RetryAfterMS)*time.Millisecond)
		} else if forTerminal(e.Hint) {
			return "it is safe to run the call again"
		}
	}
	return ""
}

// runAdvice is advice for a run that has stopped: what its step needs, then how a model goes on.
func (s *Session) runAdvice(e *fault.Error) string {
	step := *e
	step.Hint, _, _ = strings.Cut(e.Hint, runs.ResumeHint(e.RunID))
	step.Hint, step.RunID = strings.TrimSuffix(step.Hint, ". "), ""
	var said []string
	if needs := s.advice(&step); needs != "" {
		said = append(said, "for this step: "+needs)
	}
	if fault.Offers(e, fault.ResumeRun) {
		said = append(said, sameCallResumes)
	}
	if len(e.Applied) > 0 && e.Line > 0 {
		said = append(said, runs.RewriteHint)
	} else if len(e.Applied) > 0 {
		said = append(said, otherCallRepeats)
	}
	return strings.Join(said, ". ")
}

// lookAlike is advice for a write that may be an earlier one in other words.
func (s *Session) lookAlike(e *fault.Error) string {
	var ids []string
	for _, a := range e.Actions {
		if a.Do == fault.DistinctFrom {
			ids = append(ids, strconv.Quote(a.ID))
		}
	}
	id := e.Earlier.CallID
	meant := "do not send it in other words. errand_status with " + id + ` and "check":true looks for it. ` +
		"To finish it where that is safe, make exactly that call again, or call " + s.resuming(id)
	switch done := e.Earlier.Outcome == fault.Succeeded; {
	case done && s.Mode == toolset.Bare:
		meant = "it is done, and its result is in earlier.data"
	case done:
		meant = "it is done, and its result is in earlier.data; " + s.resuming(id) + " gives it and closes that call"
	case s.Mode == toolset.Bare:
		meant = "do not send it in other words. To finish it where that is safe, make exactly that call again"
	}
	return "nothing was sent. If you meant that earlier call, " + meant + ". If this is another write, " +
		`make the same call with "distinct_from":[` + strings.Join(ids, ",") + "] and any ids that you gave there"
}

// resuming names the call that goes on from a kept request.
func (s *Session) resuming(id string) string {
	if s.Mode == toolset.Direct {
		return `errand_resume with {"resume":"` + id + `"}`
	}
	return `errand_exec with {"resume":"` + id + `"}`
}

func (s *Session) awaitingApproval(id string) string {
	said := "nothing was sent, and only a person can approve it, so do not try to yourself. " +
		"Ask them to run `errand approvals approve " + id + "`"
	if s.Mode != toolset.Bare {
		said += ". errand_status with " + id + " and wait_seconds waits for their answer"
	}
	return said + "; once it is approved, make exactly the same call again"
}

// waysOut is advice for an unknown write. Unless it stands alone, what follows it is a workflow's to do.
func (s *Session) waysOut(id string, alone bool) string {
	said := "do not repeat this write, with these or changed arguments. Check with a read whether it took effect"
	ifNot := "If it did not, tell a person. "
	if s.Mode != toolset.Bare {
		said += "; errand_status with " + id + ` shows the request, and with "check":true looks for it`
		ifNot = `If it did not, make the same call with "again":true, which a person must approve. `
	}
	if alone {
		said += ". If it did, go on"
	}
	return said + ". " + ifNot + "Only a person can settle the record: they run `errand calls resolve " + id +
		"` with --succeeded or --failed"
}
