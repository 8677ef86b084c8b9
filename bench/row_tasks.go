package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/errand/errand/e2e/rig"
)

// discoverTasks asks once for each task of several steps, and counts the tools that it needs among those named.
// The held-out tasks are over other APIs, and their misses are not shown.
func discoverTasks(ctx context.Context, b *bench) (lines []line, _ error) {
	for _, set := range []struct {
		name string
		apis map[string]string
	}{
		{"tuning", b.tuningAPIs()},
		{"held-out", map[string]string{
			"xero": b.corpus("providers/xero-accounting.yaml"), "slack": b.corpus("providers/slack.json"),
			"resend": b.corpus("specs/resend.yaml"), "paypal": b.corpus("specs/paypal-invoicing-v2.json"),
			"calendar": b.corpus("google/calendar-api.json"), "drive": b.corpus("google/drive-api.json"),
			"gmail": b.corpus("google/gmail-api.json"),
		}},
	} {
		p, err := b.projectWith(ctx, set.apis)
		if err != nil {
			return lines, err
		}
		text, err := os.ReadFile(b.Path("bench/tasks/" + set.name + ".tsv"))
		if err != nil {
			return lines, err
		}
		l, misses, err := scoreTasks(ctx, p, string(text))
		if err != nil {
			return lines, err
		}
		if set.name == "tuning" {
			fmt.Fprint(os.Stderr, strings.Join(misses, ""))
		}
		l.work = "`discover`, " + set.name + " tasks of several steps"
		lines = append(lines, l)
	}
	return lines, nil
}

// scoreTasks takes rows of a task, a tab, and a tool for each step. A | parts the tools of which any will do.
func scoreTasks(ctx context.Context, p *rig.Project, rows string) (_ line, misses []string, _ error) {
	imported, err := toolIDs(ctx, p, "methods", "list", "methods")
	if err != nil {
		return line{}, nil, err
	}
	var tasks, whole, needed, matched, named int
	for row := range strings.Lines(rows) {
		task, steps, _ := strings.Cut(row, "\t")
		matches, needs, err := discovered(ctx, p, task)
		if err != nil {
			return line{}, nil, err
		}
		before := len(misses)
		for step := range strings.FieldsSeq(steps) {
			right := strings.Split(step, "|")
			isRight := func(id string) bool { return slices.Contains(right, id) }
			needed++
			switch {
			case slices.ContainsFunc(right, func(id string) bool { return !slices.Contains(imported, id) }):
				return line{}, nil, fmt.Errorf("%q is not labelled with imported tools", task)
			case slices.ContainsFunc(matches, isRight):
				matched, named = matched+1, named+1
			case slices.ContainsFunc(needs, isRight):
				named++
			default:
				misses = append(misses, fmt.Sprintf("%q lacks %s: got %v, needing %v\n", task, right[0], matches, needs))
			}
		}
		if tasks++; len(misses) == before {
			whole++
		}
	}
	share := 100 * float64(named) / float64(needed)
	return line{
		ours: fmt.Sprintf("%d of %d tools named, %d of them as matches; all of them for %d of %d tasks",
			named, needed, matched, whole, tasks),
		beside: "model-labelled tools", result: fmt.Sprintf("%.0f%%", share), target: "≥ 70%", met: share >= 70,
	}, misses, nil
}

func discovered(ctx context.Context, p *rig.Project, task string) (matches, needs []string, _ error) {
	run, err := p.Do(ctx, "discover", task, "--json")
	if err != nil {
		return nil, nil, err
	}
	var out struct {
		Capabilities []struct {
			ID    string `json:"canonical_id"`
			Needs []string
		}
	}
	err = json.Unmarshal(run.Stdout, &out)
	for _, m := range out.Capabilities {
		matches, needs = append(matches, m.ID), append(needs, m.Needs...)
	}
	if len(matches) > 5 || len(needs) > 3 {
		return nil, nil, fmt.Errorf("%q gave more than five matches or three needs", task)
	}
	return matches, needs, err
}
