package paging

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/errand/errand/internal/fault"
)

// take reads the page that came of a step. It returns the new items, with commas between them, and the next step, which
// is nil only if nothing in the replies speaks against the list's ending here.
func (l *list) take(ctx context.Context, page *page, asked *step) (items []byte, next *step, err error) {
	p, n := l.pager, l.pages+1
	if err := p.readItems(ctx, page); err != nil {
		return nil, nil, err
	}
	if err := p.readMarks(ctx, page); err != nil {
		return nil, nil, err
	}
	if asked.mayRepeat && idsOf(page.items) == l.tally.firstIDs { // so pages count from 1
		l.spare++
		next, err = p.next(ctx, page)
		return nil, next, err
	}
	// With a cursor that moves on, equal pages are only equal items.
	if first := l.answered.add(slices.Concat(page.body, []byte(page.link)), n); first > 0 && len(page.items) > 0 {
		if l.mayBeOver { // some providers give the last page for any later one
			return nil, nil, nil
		}
		return nil, nil, looping("the provider gave page %d again", first)
	}
	for _, item := range l.tally.add(page, n, p.guessed && p.counted()) {
		items = append(append(items, item...), ',')
	}
	if l.whole.Example {
		return bytes.TrimSuffix(items, []byte(",")), nil, nil
	}
	if n == 1 {
		if err := l.begin(page); err != nil {
			return nil, nil, err
		}
	}
	if next, err = l.after(ctx, page, asked); err == nil && page.told != "false" {
		err = l.checkComplaint(page)
	}
	return bytes.TrimSuffix(items, []byte(",")), next, err
}

// checkComplaint refuses to take an empty page for the end if it has an error that the page before did not.
func (l *list) checkComplaint(page *page) error {
	before := l.complaint
	l.complaint = nil
	for _, m := range named("error errors", page.around) {
		if isBlank(m.value) {
			continue
		}
		if l.complaint = m.value; len(page.items) == 0 && !l.tally.reached() && !bytes.Equal(m.value, before) {
			e := fault.New(fault.ProviderRejected, "a page has no items, and its %q tells of a fault", m.name)
			e.Data = page.body
			return fault.Hinted(e, "run the call again; if that is how this list ends, set pagination.more in "+
				"the tool's execution_policy")
		}
	}
	return nil
}

// begin learns from the first page where the list starts, and its style.
func (l *list) begin(page *page) (err error) {
	p := l.pager
	l.tally.start = p.placeOf(page)
	if p.style == "" && page.told != "false" {
		err = p.guess(page, l.shortfall() != nil)
		l.tally.start = p.placeOf(page)
	}
	return err
}

func (l *list) after(ctx context.Context, page *page, asked *step) (*step, error) {
	p, t := l.pager, l.tally
	if page.told == "false" {
		if p.settings.Total == "" { // the setting outranks what errand reads into a reply
			return nil, nil
		}
		return nil, l.shortfall()
	}
	goesOn := page.told == "true" || page.more != "" || l.shortfall() != nil
	if p.counted() && !goesOn && l.markedLast(page) {
		return nil, nil
	}
	l.pointed = l.pointed || page.lead() != nil
	// A total that is no greater than its page may only count that page.
	reached := t.reached() && (t.most > len(page.items) || page.link == "" && page.lead() == nil && p.counted())
	l.mayBeOver = !goesOn && (reached || p.counted() && page.blankPointer && page.lead() == nil)
	next, err := p.next(ctx, page)
	if err != nil {
		return nil, err
	}
	// Some providers point on from every page, even an empty one.
	leadsNowhere := next == nil || reached && t.pages > 1 || bytes.Equal(next.text(), asked.text())
	if next != nil && (len(page.items) > 0 || goesOn || !leadsNowhere) {
		return next, nil
	}
	return nil, l.checkEnd(page, next == nil)
}

// markedLast reports whether a counted list is surely over, so that the empty page after it need not be asked for.
func (l *list) markedLast(page *page) bool {
	t := l.tally
	left, counted := t.pagesLeft()
	switch {
	case page.last, counted && left <= 0:
		return true
	case page.link != "" || page.lead() != nil:
		return false
	case page.blankPointer && l.pointed:
		return true
	}
	// A total alone may be capped, or count only its page.
	return t.reached() && (page.blankPointer || page.noNext || len(page.items) < max(t.longest, page.size))
}

// checkEnd refuses to end a list at a page that says that there is more. lost means that no next page was found.
func (l *list) checkEnd(page *page, lost bool) error {
	p := l.pager
	switch lead := page.lead(); {
	case page.told == "true":
		return unclear("the page says that there is more, but not where")
	case page.more != "":
		return unclear("the page's %q says that there is more, but no next page was found", page.more)
	case lost && lead != nil && p.style == "link":
		return unclear("no Link header leads on, but the page's %q does", lead.name)
	case lost && lead != nil && p.guessed && !p.counted():
		return unclear("the page's %q leads on, but not as the earlier pages did", lead.name)
	case lost && page.link != "" && p.guessed && !p.counted():
		return unclear("a Link header leads on, but not as the earlier pages did")
	}
	return l.shortfall()
}

// shortfall is the error for a list that has fewer items or pages than its replies say.
func (l *list) shortfall() error {
	t := l.tally
	var e *fault.Error
	if total := t.total(l.pager.counted()); t.items < total {
		e = fault.New(fault.Config, "the pages hold %d of the %d items that %q gives", t.items, total, t.totalName)
	} else if left, counted := t.pagesLeft(); counted && left > 0 && total < 0 {
		e = fault.New(fault.Config, "%d of the list's %d pages were not found", left, t.pageCount)
	} else {
		return nil
	}
	return fault.Hinted(e, "if the list changed meanwhile, run the call again; if the provider caps it, ask for a "+
		`narrower one. Otherwise set pagination.style in the tool's execution_policy, or "total": "null" `+
		"if that number is not the list's length")
}

// checkOverlap refuses a list whose pages shared items, unless its total shows that none was skipped.
func (l *list) checkOverlap() error {
	t := l.tally
	switch {
	case t.overlap == 0 || t.reached() && t.items == len(t.seen) && t.most > t.longest:
		return nil
	case !t.scattered && !l.pager.guessed: // as after an item is added at the front of a busy list
		l.Warnings = append(l.Warnings, fmt.Sprintf("page %d began with items of the page before, which are "+
			"given once. If the list changed meanwhile, an item that moved ahead of them is missing", t.overlap))
		return nil
	}
	return fault.Hinted(fault.New(fault.Config, "page %d has items of an earlier page, so others may have been skipped",
		t.overlap), "if the list changed meanwhile, run the call again, in a fixed order if it takes one. "+
		"Otherwise set pagination.style or pagination.first in the tool's execution_policy")
}
