package paging

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/follow"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

// pageCall is the Parent of the call for one page.
type pageCall struct {
	engine.Parent
	// undeclared are parameters that the provider's own link has and its description lacks.
	undeclared []tool.Param
	supports   engine.Support
}

func (p pageCall) Widen(t *tool.Tool, opts *request.Options) *tool.Tool {
	wider := *t
	wider.Params = slices.Concat(t.Params, p.undeclared)
	return p.Parent.Widen(&wider, opts)
}

func (p pageCall) Supports() engine.Support { return p.supports }

// list is a call that follows its pages.
type list struct {
	*engine.Call
	pager  *pager
	tally  *tally
	reader follow.Reader
	// pages counts the replies, and spare those that only showed how pages are numbered.
	pages, spare int
	whole        *engine.Reply
	// asked and answered have the page on which each request and each reply first stood.
	asked, answered firstSeen
	// pointed means that some page has had a pointer, and mayBeOver that the latest seemed to be the last.
	pointed, mayBeOver bool
	// complaint is the latest page's field for errors, if that was not blank.
	complaint []byte
}

// Exec makes a call for each page of c's list, and answers with their items as one array.
func Exec(ctx context.Context, c *engine.Call) api.Answer {
	if err := check(c); err != nil {
		c.RecordUnsent(ctx, c.Fail(err))
		return c.Refuse(err)
	}
	l := &list{Call: c, pager: newPager(c), tally: newTally(), whole: engine.JSONReply(0, nil)}
	l.reader, l.asked, l.answered = follow.Reader{From: c, Kind: "page", Continues: true}, firstSeen{}, firstSeen{}
	items := c.NewSpool(l.whole, 0)
	err := items.Finish(l.gather(ctx, items))
	if err == nil {
		return c.Succeed(ctx, l.whole, &api.Result{CallID: c.ID, Attempts: c.Attempts, Pages: l.pages},
			journal.Receipt{})
	}
	e := c.Fail(err)
	if l.pages > 0 {
		e.Message = fmt.Sprintf("the list is incomplete, so none of it is given: after page %d, %s", l.pages, e.Message)
		if e.Category == fault.ApprovalRequired && !c.Request.Wait { // the same call would ask for the first page anew
			e = fault.Hinted(e, "each page needs an approval of its own: run the call with --wait, "+
				"and have a person answer each in `errand approvals list`")
		}
	}
	return api.Answer{Err: e}
}

func check(c *engine.Call) error {
	switch err := c.Prepare(); {
	case err != nil:
		return err
	case c.Writes():
		e := fault.New(fault.Validation, "%s is a write, so it has no pages to follow", c.Request.Tool)
		return fault.Hinted(e, `if it only reads, as a search does, set "effect": "read" for it in execution_policy`)
	case c.Request.Key != "":
		return fault.New(fault.Validation, "a key names one request, so it cannot be used with pagination")
	case c.Request.Poll:
		return fault.New(fault.Validation, "a call can follow pages or poll, and not both")
	case c.Request.MaxPages < 0:
		return fault.New(fault.Validation, "the page limit must not be negative")
	}
	return nil
}

// gather writes every page's items, as one JSON array.
func (l *list) gather(ctx context.Context, to io.Writer) error {
	separator := []byte("[")
	for next := (&step{args: l.Args.Args()}); next != nil; l.pages++ {
		page, err := l.fetch(ctx, next)
		if l.mayBeOver && pastTheEnd(err) {
			l.pages++
			break
		}
		if err != nil {
			return l.explain(err)
		}
		var items []byte
		if items, next, err = l.take(ctx, page, next); err != nil {
			return page.call.Fail(err)
		}
		if len(items) == 0 {
			continue
		}
		if _, err := to.Write(append(separator, items...)); err != nil {
			return err
		}
		separator = []byte(",")
	}
	if err := l.checkOverlap(); err != nil {
		return err
	}
	_, err := to.Write(append(bytes.TrimSuffix(separator, []byte(",")), ']'))
	return err
}

// pastTheEnd reports whether an error is one that providers give for a page that does not exist.
func pastTheEnd(err error) bool {
	e, ok := errors.AsType[*fault.Error](err)
	return ok && e.Category == fault.ProviderRejected && slices.Contains([]int{400, 404, 416, 422}, e.StatusCode)
}

// explain names the setting that would have ended a list before a page that the provider refuses.
func (l *list) explain(err error) error {
	if l.pager.counted() && l.pages > 0 && pastTheEnd(err) {
		return fault.Hinted(fault.From(err, fault.Internal), "if that is how this list ends, set pagination.more or "+
			"pagination.total in the tool's execution_policy; docs/pagination.md has examples")
	}
	return err
}

// firstSeen has the page on which each text first stood.
type firstSeen map[digest]int

// add returns the earlier page that had the text, or 0.
func (s firstSeen) add(text []byte, page int) int {
	sum := digestOf(text)
	first := s[sum]
	s[sum] = cmp.Or(first, page)
	return first
}

func looping(format string, page int) error {
	return fault.Hinted(fault.New(fault.ProviderRejected, format, page),
		"check `pagination` in the tool's execution_policy; docs/pagination.md has examples")
}

func (s *step) text() []byte {
	if s.address != nil {
		return []byte(s.address.String())
	}
	return doc.Canonical(s.args)
}

// fetch is a whole call, with its own policy check, retries and timeouts.
func (l *list) fetch(ctx context.Context, next *step) (*page, error) {
	if limit := cmp.Or(l.Request.MaxPages, l.Policy.Pagination.MaxPages); l.pages-l.spare == limit && limit > 0 {
		e := fault.New(fault.Validation, "the page limit was reached before the end of the list")
		return nil, fault.Hinted(e,
			"ask for larger pages or a narrower list; the owner can raise the limit (max-pages)")
	}
	if first := l.asked.add(next.text(), l.pages+1); first > 0 {
		return nil, looping("the provider leads back to page %d", first)
	}
	one, err := l.lookUp(ctx, next)
	if err != nil {
		return nil, err
	}
	reply, failure := one.Exec(ctx)
	if failure != nil {
		if l.mayBeOver && pastTheEnd(failure) {
			l.Attempts += one.Attempts
		}
		return nil, failure
	}
	l.Attempts, l.Secrets = l.Attempts+one.Attempts, one.Secrets
	if len(l.Warnings) == 0 {
		l.Warnings = one.Warnings
	}
	l.whole.Status, l.whole.Header = reply.Status, reply.Header
	if err := checkReadable(reply); err != nil {
		return nil, err
	}
	l.whole.Example = reply.Example
	return newPage(one, reply), nil
}

func (l *list) lookUp(ctx context.Context, next *step) (*engine.Call, error) {
	if next.address != nil {
		return l.reader.LookUp(ctx, next.address)
	}
	req, parent := l.Request, pageCall{Parent: TakeCursor(engine.NoParent{}, next.args)}
	req = api.Request{Tool: req.Tool, Args: next.args, NoValidate: req.NoValidate, Tenant: req.Tenant, Wait: req.Wait,
		OnEvent: req.OnEvent}
	if l.pages > 0 { // later pages' arguments are the provider's own, whatever its schema says
		req.NoValidate, parent.undeclared = true, l.pager.undeclared
		parent.supports = engine.Support{CallID: l.ID, Kind: "page"}
	}
	one, err := l.LookUp(ctx, l.Caller, req, parent)
	if err == nil && l.pages == 0 {
		one.ID = l.ID
	}
	one.RunID = l.RunID
	return one, err
}

func checkReadable(reply *engine.Reply) error {
	switch {
	case reply.Status == http.StatusNotModified:
		e := fault.New(fault.Validation, "the provider answered 304 Not Modified, which gives no items")
		return fault.Hinted(e, "leave out If-None-Match and If-Modified-Since")
	case reply.Status == http.StatusAccepted && isBlank(reply.Data()):
		e := fault.New(fault.ProviderUnavailable, "the provider answered 202 Accepted, so the list is not ready")
		return fault.Hinted(e, "run the call again later")
	case reply.Binary():
		return fault.New(fault.Validation, "the reply is binary (%s), not a list", reply.MediaType())
	case reply.File != "":
		reply.Discard()
		e := fault.New(fault.Validation, "a page is longer than max_response_bytes")
		return fault.Hinted(e, "ask for smaller pages, or raise max_response_bytes")
	}
	return nil
}
