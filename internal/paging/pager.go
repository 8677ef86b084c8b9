// Package paging finds a page's items and the way to the next page, and checks that a list is whole.
// Every page is a call of its own within the tool's origin, which the rules judge.
package paging

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/text/doc"
)

// pager finds the pages of one list.
type pager struct {
	first    *engine.Call
	tool     *tool.Tool
	inputs   []input
	settings execution.Pagination
	// guessed means that the settings give no style.
	guessed bool

	// style is empty until a page shows it. param takes a guessed cursor, or a number.
	style string
	param input
	// listName is the field in which the items were found.
	listName string
	// undeclared are the query parameters that the next page needs and the tool lacks.
	undeclared []tool.Param
	// offPath means that the list has gone on at a path that is not the tool's.
	offPath bool
}

// step is how to get a page: by the tool's arguments, or at an address.
type step struct {
	args    *doc.Object
	address *url.URL
	// mayRepeat means that it asks for page 1 after the first page, which shows whether pages count from 0.
	mayRepeat bool
}

func newPager(c *engine.Call) *pager {
	p := &pager{first: c, tool: c.Entry.Tool, inputs: inputsOf(c.Entry.Tool), settings: c.Policy.Pagination}
	p.style, p.guessed = p.settings.Style, p.settings.Style == ""
	if back := p.settings.Reverse; back != nil && p.input(back.Param).get(c.Args.Args()) != nil {
		p.style, p.guessed, p.settings.Param, p.settings.Next = byCursor, false, back.Param, back.Next
	}
	if p.counted() || p.style == byCursor {
		p.param = p.input(cmp.Or(p.settings.Param, p.style))
	}
	return p
}

// counted reports whether errand works out each page's place, with no pointer from the provider.
func (p *pager) counted() bool { return p.style == byPage || p.style == byOffset }

// guess picks a style from the first page. short means that its total is not reached.
func (p *pager) guess(page *page, short bool) error {
	lead := page.lead()
	_, cursor := p.cursorIn(page)
	switch {
	case page.link != "":
		p.style = "link"
	case lead != nil && lead.isURL():
		p.style = "url"
	case cursor != nil && !page.last:
		p.style, p.param = byCursor, *cursor
	case page.noNext && !short && page.more == "" && lead == nil:
		p.style = "link"
	case p.guessCount(page):
	case page.last || page.blankPointer || page.total == len(page.items) && !page.looseTotal || short || lead != nil ||
		page.more != "" || len(page.items) == 0: // the check of the end has the last word
		p.style = "link"
	default:
		p.style = "link"
		return p.checkNoWayOn(page)
	}
	return nil
}

func (p *pager) guessCount(page *page) bool {
	for _, style := range []string{byPage, byOffset} {
		for _, in := range p.inputs {
			echoed := style == byOffset && plain(in.name) == "start" && page.offset >= 0
			if (positionOf(in.name) == style || echoed) && in.counts() {
				p.style, p.param = style, in
				return true
			}
		}
	}
	return false
}

// checkNoWayOn refuses to take a page that says nothing for the whole list, if there could well be another.
func (p *pager) checkNoWayOn(page *page) error {
	if name := strayPointer(page.around, 0); name != "" {
		return unclear("the page's %q may lead to more pages, and it is not known how", name)
	}
	for _, m := range page.around {
		counted, isCount := strings.CutSuffix(plain(m.name), "count")
		if !isCount || !among(itemWords, counted) {
			continue
		}
		if n, _ := strconv.Atoi(textOf(m.value)); n > len(page.items) {
			return unclear("the page has %d of the %d items that %q gives, and no way on", len(page.items), n, m.name)
		}
	}
	opaque := p.inputNamed(opaqueCursors) != nil
	if opaque && page.unexplained == "" && len(page.pointers) == 0 &&
		!slices.ContainsFunc(membersOf(page.items[len(page.items)-1]), func(m member) bool {
			return hasAny(plain(m.name), "cursor pag")
		}) && isObject(page.body) {
		return nil // its cursor could only come from the reply, and the reply has none
	}
	for _, in := range p.inputs {
		if in.mayPlace() {
			return unclear("no Link header came, so it is not known whether there are more pages (%q may lead to them)",
				in.name)
		}
	}
	if len(page.items) == p.sizeOf(page) {
		return unclear("the page is full, with %d items, and nothing says that it is the last or where the next is",
			len(page.items))
	}
	return nil
}

// cursorIn returns a page's cursor and the input that takes it, or nil.
func (p *pager) cursorIn(page *page) (json.RawMessage, *input) {
	for _, field := range page.pointers {
		name := plain(field.name)
		names := name
		if bare := strings.TrimPrefix(name, "next"); bare != "token" { // an input of that name is a credential
			names += " " + bare
		}
		if field.value[0] == '"' || strings.HasSuffix(name, "cursor") {
			names += " " + opaqueCursors + " " + itemCursors
		}
		in := p.inputNamed(names)
		if in == nil || field.isURL() || p.style == byCursor && in.name != p.param.name {
			continue
		}
		if !field.mayEcho || textOf(doc.Marshal(in.get(page.args()))) != textOf(field.value) {
			return field.value, in
		}
	}
	in := p.inputNamed(itemCursors)
	if in == nil || page.more == "" || len(page.pointers) > 0 || len(page.items) == 0 {
		return nil, nil
	}
	if id := find(page.around, "last_id"); !isBlank(id) {
		return id, in
	}
	if id := find(membersOf(page.items[len(page.items)-1]), "id"); id != nil {
		return id, in
	}
	return nil, nil
}

// next returns the way to the page after this one, or nil if there is none.
func (p *pager) next(ctx context.Context, page *page) (*step, error) {
	switch {
	case p.counted():
		return p.byCount(page)
	case p.style == "link":
		return p.follow(page, page.link)
	}
	text, err := p.pointerIn(ctx, page)
	if err != nil || len(text) == 0 || among(`null false ""`, string(text)) {
		return nil, err
	}
	value, err := doc.ParseJSON("pagination.next", text)
	if err != nil {
		return nil, err
	}
	if p.style == byCursor {
		args := page.args()
		p.param.set(args, value)
		return &step{args: args}, nil
	}
	address, ok := value.(string)
	if !ok {
		return nil, unclear("pagination.next does not give a URL")
	}
	return p.follow(page, address)
}

func (p *pager) pointerIn(ctx context.Context, page *page) (json.RawMessage, error) {
	switch lead := page.lead(); {
	case !p.guessed:
		return page.ask(ctx, "next", p.settings.Next)
	case page.last:
	case p.style == byCursor:
		cursor, _ := p.cursorIn(page)
		return cursor, nil
	case lead != nil && lead.isURL():
		return lead.value, nil
	}
	return nil, nil
}

// byCount goes on until a page is empty: a short one proves nothing, since providers cap the size that was asked for.
func (p *pager) byCount(page *page) (*step, error) {
	if len(page.items) == 0 {
		return nil, nil
	}
	next := &step{args: page.args()}
	now, given := p.param.number(next.args)
	if !given && p.param.get(next.args) != nil {
		return nil, unclear("%s is not a whole number", p.param.name)
	}
	if !given {
		now, _ = p.firstNumber(page, p.param, p.style)
	}
	if p.style == byOffset {
		now += len(page.items)
	} else {
		now++
		next.mayRepeat = now == 1
	}
	p.param.set(next.args, json.Number(strconv.Itoa(now)))
	return next, nil
}

// firstNumber returns the first page's number or the first item's offset, and whether anything says so. Otherwise it
// is 0, which can repeat an item and never skips one.
func (p *pager) firstNumber(page *page, in input, style string) (int, bool) {
	if p.settings.First != nil {
		return *p.settings.First, true
	}
	echo := page.number
	if style == byOffset {
		echo = page.offset
	}
	if in.get(page.args()) == nil && (echo == 0 || echo == 1) {
		return echo, true
	}
	for _, keyword := range []string{"default", "minimum"} {
		if n, ok := in.keyword(keyword); ok && (n == 0 || n == 1) {
			return n, true
		}
	}
	if plain(in.name) == "startindex" && find(page.around, "schemas") != nil { // SCIM
		return 1, true
	}
	return 0, style == byOffset
}

// place is how far into its list a call begins. Each number is -1 if it is not known.
type place struct{ items, pages int }

// placeOf reads that from the call's own arguments.
func (p *pager) placeOf(page *page) (at place) {
	args, inputs := page.args(), slices.Clone(p.inputs)
	for _, name := range args.Obj("params").Keys() {
		if p.declared(name) == nil {
			inputs = append(inputs, input{name: name, path: []string{"params", name}})
		}
	}
	if p.param.name != "" {
		inputs = append(inputs, p.param)
	}
	for _, in := range inputs {
		style := positionOf(in.name)
		if in.name == p.param.name {
			style = p.style
		}
		if style == "" || in.get(args) == nil {
			continue
		}
		n, isNumber := in.number(args)
		first, known := p.firstNumber(page, in, style)
		if !known {
			first = 1
		}
		switch {
		case !isNumber || style == byCursor:
			return place{-1, -1}
		case n <= first:
		case style == byOffset:
			at = place{n - first, -1}
		default:
			at = place{-1, n - first}
		}
	}
	return at
}

// sizeOf returns how many items a full page has, or -1.
func (p *pager) sizeOf(page *page) int {
	if page.size > 0 {
		return page.size
	}
	for _, in := range p.inputs {
		if !isSize(in.name) {
			continue
		}
		if n, ok := in.number(page.args()); ok {
			return n
		}
		if n, ok := in.keyword("default"); ok {
			return n
		}
	}
	return -1
}
