package paging

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/internal/text/redact"
)

// page is one request and its reply.
type page struct {
	call  *engine.Call
	reply *engine.Reply
	body  json.RawMessage
	shape
	signs
	items []json.RawMessage
	// told is what pagination.more gave: "true", "false" or anything else for no word.
	told string
}

func newPage(c *engine.Call, r *engine.Reply) *page {
	page := &page{call: c, reply: r, body: r.Data()}
	page.shape = shapeOf(page.body)
	page.signs = readSigns(page.around, c.Headers(r))
	return page
}

// args returns a copy of the page's arguments.
func (page *page) args() *doc.Object { return page.call.Args.Args() }

// isOneThing reports whether the reply has an id of its own, as an order with its lines has.
func (page *page) isOneThing() bool { return find(page.around, "id") != nil }

// url returns where the request went. It may hold the credential.
func (page *page) url() *url.URL {
	if page.reply.URL != nil {
		return page.reply.URL
	}
	shown, _ := url.Parse(page.call.Target.URL) // another protocol's target may not be one
	return cmp.Or(shown, &url.URL{})
}

// holdsSecret reports whether a text has the credential in it, or the mask that a reply has in its place.
func (page *page) holdsSecret(text string) bool {
	return page.call.Secrets.String(text) != text || strings.Contains(text, redact.Mark)
}

// ask returns the one output of a setting's filter, or null.
func (page *page) ask(ctx context.Context, name, filter string) (json.RawMessage, error) {
	if filter == "" {
		return json.RawMessage("null"), nil
	}
	outputs, err := page.call.RunFilter(ctx, filter, page.body, page.reply)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, unclear("pagination.%s failed: %w", name, err)
	case len(outputs) > 1:
		return nil, unclear("pagination.%s must give one value, not %d", name, len(outputs))
	}
	return append(outputs, json.RawMessage("null"))[0], nil
}

func unclear(format string, args ...any) error {
	return fault.Hinted(fault.New(fault.Config, format, args...),
		"set `pagination` in the tool's execution_policy; docs/pagination.md has examples")
}

// readMarks lets the settings speak for the page.
func (p *pager) readMarks(ctx context.Context, page *page) error {
	told, err := page.ask(ctx, "more", p.settings.More)
	if err != nil {
		return err
	}
	page.told = string(told)
	if p.settings.Total == "" {
		// it is the size asked for
		if page.looseTotal && plain(page.totalName) == "count" && p.inputNamed("count") != nil {
			page.total = -1
		}
		return nil
	}
	total, err := page.ask(ctx, "total", p.settings.Total)
	page.total, page.pages, page.totalName, page.looseTotal = -1, -1, "pagination.total", false
	if err != nil || string(total) == "null" {
		return err
	}
	page.total, err = strconv.Atoi(textOf(total))
	if err != nil {
		return unclear("pagination.total does not give a whole number")
	}
	return nil
}

func (p *pager) readItems(ctx context.Context, page *page) error {
	list, err := p.findItems(ctx, page)
	n := 0
	for range doc.Parts(list) { // so that a long list is allocated once
		n++
	}
	page.items = slices.AppendSeq(make([]json.RawMessage, 0, n), doc.Parts(list))
	return err
}

func (p *pager) findItems(ctx context.Context, page *page) (json.RawMessage, error) {
	if p.settings.Items != "" {
		return page.chosenItems(ctx, p.settings.Items)
	}
	known := find(page.around, p.listName)
	switch {
	case p.listName != "" && isArray(known):
		return known, nil
	case len(page.arrays) == 1 && (p.listName == "" || isBlank(page.arrays[0].value)):
		if !isBlank(page.arrays[0].value) {
			p.listName = page.arrays[0].name
		}
		return page.arrays[0].value, nil
	case len(page.arrays) == 0 && page.leftOutItsList():
		return nil, nil
	case !isObject(page.body):
		return nil, unclear("the reply is not a list")
	}
	var names []string
	for _, m := range page.arrays {
		names = append(names, m.name)
	}
	slices.Sort(names)
	return nil, unclear("it is not clear which field of the reply is the list (its arrays: %q); "+
		"pagination.items can say", names)
}

// leftOutItsList reports whether a reply with no array is an empty page, as in HAL, SCIM and Google's APIs.
func (page *page) leftOutItsList() bool {
	if len(page.body) == 0 || string(page.body) == "null" {
		return true
	}
	marked := page.total >= 0 && !page.looseTotal || page.last || page.blankPointer || page.lead() != nil
	return isObject(page.body) && (isBlank(page.body) || marked && len(named("error errors", page.around)) == 0)
}

func (page *page) chosenItems(ctx context.Context, filter string) (json.RawMessage, error) {
	list, err := page.ask(ctx, "items", filter)
	switch {
	case err != nil || isArray(list):
		return list, err
	case string(list) != "null":
		return nil, unclear("pagination.items does not give an array")
	}
	// Some providers leave an empty list out. With another one there, the filter is more likely misspelt.
	for _, m := range page.arrays {
		if !isBlank(m.value) {
			return nil, unclear("pagination.items gives nothing, although the page has the array %q; "+
				"if the list is empty then, end the filter with `// []`", m.name)
		}
	}
	return nil, nil
}
