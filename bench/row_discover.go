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

// tuningAPIs gives the descriptions that the ranking is tuned on, by name.
func (b *bench) tuningAPIs() map[string]string {
	return map[string]string{
		"github":  b.GitHub(),
		"stripe":  b.corpus("specs/stripe-2023-09.yaml"),
		"twilio":  b.corpus("specs/twilio-api-v2010.json"),
		"discord": b.corpus("specs/discord.json"),
	}
}

func (b *bench) projectWith(ctx context.Context, apis map[string]string) (*rig.Project, error) {
	p, err := b.Project()
	for name, source := range apis {
		if err == nil {
			_, err = p.Do(ctx, "get", source, "--name", name)
		}
	}
	return p, err
}

// discoverQuality asks for each intent in one project that holds all four APIs.
// Only the tuning set's misses are shown: whoever reads the others has spent them.
func discoverQuality(ctx context.Context, b *bench) ([]line, error) {
	p, err := b.projectWith(ctx, b.tuningAPIs())
	if err != nil {
		return nil, err
	}
	var lines []line
	for _, set := range []string{"tuning", "held-out"} {
		text, err := os.ReadFile(b.Path("bench/intents/" + set + ".tsv"))
		if err != nil {
			return lines, err
		}
		rows := slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(row string) bool {
			return strings.TrimSpace(row) == "" || strings.HasPrefix(row, "#")
		})
		if len(rows) == 0 {
			fmt.Fprintf(os.Stderr, "there are no %s intents\n", set)
			continue
		}
		l, misses, err := scoreIntents(ctx, p, set, rows)
		if err != nil {
			return lines, err
		}
		if set == "tuning" {
			fmt.Fprint(os.Stderr, strings.Join(misses, ""))
		}
		l.work = "`discover`, " + set + " intents"
		lines = append(lines, l)
	}
	return lines, nil
}

// scoreIntents takes rows of an intent, a tab, and the ids of the tools that serve it.
func scoreIntents(ctx context.Context, p *rig.Project, set string, rows []string) (_ line, misses []string, _ error) {
	imported, err := toolIDs(ctx, p, "methods", "list", "methods")
	if err != nil {
		return line{}, nil, err
	}
	var all, first, five int
	for _, row := range rows {
		intent, labels, _ := strings.Cut(row, "\t")
		right := strings.Fields(labels)
		if len(right) == 0 || slices.ContainsFunc(right, func(id string) bool { return !slices.Contains(imported, id) }) {
			return line{}, nil, fmt.Errorf("%s: %q is not labelled with imported tools", set, intent)
		}
		found, err := toolIDs(ctx, p, "capabilities", "discover", intent, "--top", "5")
		if err != nil {
			return line{}, nil, err
		}
		all++
		switch slices.IndexFunc(found, func(id string) bool { return slices.Contains(right, id) }) {
		case -1:
			misses = append(misses, fmt.Sprintf("missed %q: want %s, got %s\n", intent, right[0], strings.Join(found, " ")))
		case 0:
			first++
			fallthrough
		default:
			five++
		}
	}
	share := 100 * float64(five) / float64(all)
	return line{
		ours: fmt.Sprintf("%d of %d in the top five; %d first", five, all, first), beside: "model-labelled tools",
		result: fmt.Sprintf("%.0f%%", share), target: "≥ 85%", met: share >= 85,
	}, misses, nil
}

// toolIDs runs a command whose JSON has a list of tools under field.
func toolIDs(ctx context.Context, p *rig.Project, field string, args ...string) (ids []string, _ error) {
	run, err := p.Do(ctx, append(args, "--json")...)
	if err != nil {
		return nil, err
	}
	var out map[string][]struct {
		ID string `json:"canonical_id"`
	}
	err = json.Unmarshal(run.Stdout, &out)
	for _, t := range out[field] {
		ids = append(ids, t.ID)
	}
	return ids, err
}
