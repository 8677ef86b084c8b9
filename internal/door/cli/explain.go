package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/text/screen"
)

func (a *app) printExplanation(e *api.Explanation) error {
	if a.json || !isTerminal(a.stdout) {
		return a.printJSON(e)
	}
	var p execution.Policy
	if err := json.Unmarshal(e.Policy, &p); err != nil {
		return err
	}
	t := a.table()
	t.Row("Tool", e.Tool)
	t.Row("Request", fmt.Sprintf("%s %s (%s)", e.Method, e.URL, e.Mode))
	t.Row("Effect", e.Effect)
	t.Row("Credential", e.Credential)
	explainRules(t, e.Rules)
	for _, fields := range e.PresetSets {
		t.Row(strings.TrimSpace("Preset "+e.Preset), screen.Clip(string(fields), 200))
	}
	if !e.Retried {
		t.Row("Retried", "no: "+e.Why)
	} else {
		t.Row("Retried", "yes: "+e.Why)
		waits := make([]string, len(e.ScheduleMS))
		for i, ms := range e.ScheduleMS {
			waits[i] = execution.Millis(ms).Duration().String()
		}
		t.Row("Retry on", "network faults, timeouts"+statusRanges(p.RetryOn))
		t.Row("Waits",
			fmt.Sprintf("%s, plus up to %.0f%%; Retry-After replaces them", strings.Join(waits, ", "), p.Jitter*100))
	}
	t.Row("Timeouts", fmt.Sprintf("%s to connect, %s an attempt, %s in all", limit(p.ConnectTimeout), limit(p.HTTPTimeout),
		limit(p.TotalTimeout)))
	if p.Confirm != nil {
		t.Row("If unknown", "confirmed with "+p.Confirm.Tool)
	}
	return t.Flush()
}

func limit(m execution.Millis) string {
	if m == 0 {
		return "no limit"
	}
	return m.Duration().String()
}

// statusRanges writes ", 429, 500-599".
func statusRanges(statuses []int) (text string) {
	for i, s := range statuses {
		switch continues := i > 0 && statuses[i-1] == s-1; {
		case !continues:
			text += fmt.Sprintf(", %d", s)
		case i == len(statuses)-1 || statuses[i+1] != s+1:
			text += fmt.Sprintf("-%d", s)
		}
	}
	return text
}
