package catalog

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/project"
)

const (
	readVerbs = "count describe estimate fetch find get list lookup preview query read retrieve search " +
		"tokenise tokenize"
	writeVerbs = "add cancel clear create delete execute import insert mark move remove replace reset revoke run " +
		"save send set start submit update upload upsert write"
)

// LikelyReads returns the ids of an integration's POSTs that are named like reads and are
// treated as writes. A name proves nothing, so the list is for a person to check.
func (c *Catalog) LikelyReads(ctx context.Context, i *project.Integration) (ids []string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	briefs, err := c.briefs(ctx, i)
	if err != nil {
		return nil, err
	}
	for _, b := range briefs {
		if b.Method != http.MethodPost || !namedLikeRead(b) {
			continue
		}
		e, err := c.listed(ctx, b)
		if err != nil {
			return nil, err
		}
		if e.Effect() == tool.EffectWrite {
			ids = append(ids, b.ID)
		}
	}
	slices.Sort(ids)
	return ids, nil
}

// namedLikeRead looks for a verb of reading where an operation states its action:
// at the start of its summary, its name or its path's last segment. Elsewhere such
// a word is often a noun, as in /value_list_items.
func namedLikeRead(b Brief) bool {
	name := words(b.ID[strings.LastIndexByte(b.ID, '.')+1:])
	summary := words(b.Summary)
	if len(summary) > 2 && (summary[1] == "or" || summary[1] == "and") { // "Get or create"
		summary = summary[:3]
	} else {
		summary = first(summary)
	}
	path, _, _ := strings.Cut(b.Path, "?")
	last := path[strings.LastIndexAny(path, "/:.}")+1:]
	return !hasVerb(writeVerbs, slices.Concat(name, summary)) &&
		hasVerb(readVerbs, slices.Concat(first(name), summary, first(words(last))))
}

func first(words []string) []string { return words[:min(len(words), 1)] }

func words(text string) []string {
	return strings.FieldsFunc(importer.Snake(text), func(r rune) bool { return r == '_' || r == '.' })
}

func hasVerb(verbs string, words []string) bool {
	return slices.ContainsFunc(strings.Fields(verbs), func(verb string) bool { return slices.Contains(words, verb) })
}
