package paging

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

// Answer ends a call that has succeeded, and says in its result whether its list goes on.
func Answer(ctx context.Context, c *engine.Call, r *engine.Reply) api.Answer {
	answer := c.Answer(ctx, r, nil)
	if answer.Result != nil && !r.Example {
		answer.Result.More, answer.Result.Next = goesOn(ctx, c, r)
	}
	return answer
}

// SaysMore reports whether a reply plainly says that its list goes on. It serves where the call cannot simply be
// made for the next page: a search that counts as a write, or the result of polled work.
func SaysMore(c *engine.Call, r *engine.Reply) bool {
	page := newPage(c, r)
	lead := page.lead()
	isList := !page.isOneThing() && slices.ContainsFunc(page.arrays, func(m member) bool { return !isBlank(m.value) })
	return page.link != "" || isList && (page.more != "" || lead != nil && (lead.name != "next" || page.total >= 0))
}

// goesOn reports whether a call's reply is a page of a list that goes on. next has the arguments of the next page, if
// a plain call can reach it. A setting that is at fault says nothing here: the call has succeeded without it.
func goesOn(ctx context.Context, c *engine.Call, r *engine.Reply) (more bool, next json.RawMessage) {
	if c.Writes() {
		return SaysMore(c, r), nil
	}
	page, settings := newPage(c, r), c.Policy.Pagination
	if page.link == "" && len(page.arrays) == 0 && page.lead() == nil && settings.Next == "" && settings.Items == "" {
		return false, nil
	}
	p := newPager(c)
	_ = p.readMarks(ctx, page)
	if page.told == "false" {
		return false, nil
	}
	isList := p.readItems(ctx, page) == nil || len(page.arrays) > 0
	if !isList && page.link == "" && p.guessed {
		return false, nil
	}
	short, whole := p.againstTotal(page)
	if p.guessed {
		_ = p.guess(page, short) // it fails only where nothing says that there is more
	}
	step, err := p.next(ctx, page)
	if err != nil {
		step = nil
	}
	switch lead := page.lead(); {
	case page.link != "", page.told == "true", isList && page.more != "":
	case page.last:
		return false, nil
	case step != nil && !p.counted():
	case lead != nil && (len(page.items) > 0 || len(page.arrays) > 1) && (!page.isOneThing() || step != nil):
	case short && (!page.looseTotal && !page.isOneThing() || step != nil):
	case step == nil || whole || page.blankPointer || len(page.items) < p.sizeOf(page) || p.sizeOf(page) < 1:
		return false, nil // otherwise the page is full, and nothing marks it as the last
	}
	return true, p.plainCall(page, step)
}

// againstTotal reports whether the page's totals say that the list goes on, or that it does not.
func (p *pager) againstTotal(page *page) (short, whole bool) {
	at, n := p.placeOf(page), len(page.items)
	switch {
	case n == 0:
		return false, false
	case page.pages > 0 && at.pages >= 0:
		short = at.pages+1 < page.pages
	// it may count the page
	case page.total < n, page.total == n && page.looseTotal && plain(page.totalName) == "count":
		return false, false
	case at.items >= 0:
		short = at.items+n < page.total
	case at.pages >= 0:
		short = (at.pages+1)*n < page.total && at.pages*p.sizeOf(page)+n != page.total
	default:
		return false, false
	}
	return short, !short
}

// plainCall returns a step as arguments that the tool takes from any caller, or nil.
func (p *pager) plainCall(page *page, next *step) json.RawMessage {
	if next == nil || next.args == nil {
		return nil
	}
	if next.mayRepeat && p.param.get(page.args()) == nil {
		if _, known := p.firstNumber(page, p.param, p.style); !known {
			return nil // the next page is 1 or 2
		}
	}
	args, before := next.args, page.args()
	params, headers := args.Obj("params"), args.Obj("headers")
	for _, param := range p.undeclared {
		if takesCursor(p.tool, param.Name) {
			continue
		}
		// A link's further names can be left out if it also counts by one that the tool has.
		if params.Has(param.Name) && !slices.ContainsFunc(p.inputs, func(in input) bool {
			return positionOf(in.name) != "" && textOf(doc.Marshal(in.get(args))) != textOf(doc.Marshal(in.get(before)))
		}) {
			return nil
		}
		params.Delete(param.Name)
	}
	for _, in := range p.inputs { // a link's values are all text
		if text, ok := in.get(args).(string); ok && in.path[0] == "params" && doc.IsNumber(text) && in.counts() {
			in.set(args, json.Number(text))
		}
	}
	for name, value := range page.call.Policy.Headers {
		if headers.Str(name) == value {
			headers.Delete(name)
		}
	}
	for _, section := range []string{"params", "headers", "body"} {
		fields := args.Obj(section)
		for _, name := range slices.Clone(fields.Keys()) {
			if page.holdsSecret(string(doc.Marshal(fields.Get(name)))) {
				fields.Delete(name)
			}
		}
		if fields.Len() == 0 && section != "body" {
			args.Delete(section)
		}
	}
	return doc.Marshal(args)
}

// TakeCursor returns a Parent that also lets a call give a cursor which the description lacks, as `next` may.
func TakeCursor(parent engine.Parent, args *doc.Object) engine.Parent {
	for _, name := range args.Obj("params").Keys() {
		if among(opaqueCursors, plain(name)) {
			return withCursor{parent, name}
		}
	}
	return parent
}

type withCursor struct {
	engine.Parent
	name string
}

func (w withCursor) Widen(t *tool.Tool, opts *request.Options) *tool.Tool {
	if t = w.Parent.Widen(t, opts); !takesCursor(t, w.name) {
		return t
	}
	wider := *t
	wider.Params = append(slices.Clip(t.Params), queryParam(w.name))
	return &wider
}

// takesCursor is false for a tool with a cursor of its own, where another name is a slip.
func takesCursor(t *tool.Tool, name string) bool {
	whole, _, _ := strings.Cut(name, "[")
	return t.Method == http.MethodGet && among(opaqueCursors, plain(name)) && !slices.ContainsFunc(t.Params,
		func(p tool.Param) bool { return positionOf(p.Name) == byCursor || p.Name == whole })
}
