package service

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/kept"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/request/alike"
	"github.com/errand/errand/internal/runs/runstore"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/doc"
)

const (
	lately = 7 * 24 * time.Hour
	// Each request that is compared must be decrypted, so only the newest of each kind are.
	maxCompared = 10
	maxLike     = 3
)

// Like is a call, a run or an approval that is like the one which a person must answer for.
type Like struct {
	ID string `json:"id"`
	// State is a call's outcome, a run's state or an approval's status.
	State       string     `json:"state"`
	RequestedBy string     `json:"requested_by,omitempty"`
	At          store.Time `json:"at"`
	// Differences words how the request in question differs from this one. It is empty if they are the same.
	Differences string `json:"differences,omitempty"`

	// same is set if a hash says so. Otherwise the request is that of approval, or is kept under ID.
	same     bool
	approval *approval.Approval
}

// subject is what a person must answer for. ids are all that stand for it.
type subject struct {
	project, tenant, tool, same string
	request                     json.RawMessage
	ids                         []string
}

// LikeApproval returns what else like an approval's request has happened lately: the same first, then the newest.
func (s *Service) LikeApproval(ctx context.Context, a *approval.Approval) ([]Like, error) {
	of := subject{a.Project, a.Tenant, a.Tool, "", a.Request, []string{a.ID, a.CallID, a.RunID}}
	err := s.DB.Read(ctx, func(tx *store.Tx) (err error) {
		of.same, err = approval.Same(tx, a.ID)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.like(ctx, of)
}

// LikeCall is LikeApproval for a write.
func (s *Service) LikeCall(ctx context.Context, c Call) ([]Like, error) {
	return s.like(ctx, subject{c.Project, c.Tenant, c.Tool, c.Same, c.Request, []string{c.ID, c.ApprovalID}})
}

func (s *Service) like(ctx context.Context, of subject) ([]Like, error) {
	var candidates []Like
	err := s.DB.Read(ctx, func(tx *store.Tx) (err error) {
		candidates, err = of.candidates(tx)
		return err
	})
	found, request := []Like{}, requestFields(of.request)
	for _, c := range candidates {
		if slices.Contains(of.ids, c.ID) {
			continue
		}
		of.ids = append(of.ids, c.ID)
		if !c.same {
			other := requestFields(s.requestOf(ctx, c))
			if !resembles(other, request) {
				continue
			}
			c.Differences = alike.Differences(other, request)
		}
		found = append(found, c)
	}
	slices.SortStableFunc(found, func(a, b Like) int {
		return cmp.Or(cmp.Compare(min(len(a.Differences), 1), min(len(b.Differences), 1)), cmp.Compare(b.At, a.At))
	})
	return found[:min(len(found), maxLike)], err
}

// candidates may name a record twice. The first says the most.
func (of subject) candidates(tx *store.Tx) (all []Like, _ error) {
	since := store.Now().Add(-lately)
	calls, err1 := journal.SameSince(tx, of.same, since, maxLike+1)
	runs, err2 := runstore.SameSince(tx, of.same, since, maxLike+1)
	approvals, err3 := approval.Lately(tx, of.project, of.tenant, of.tool, since, maxCompared)
	unknown, err4 := journal.UnknownOf(tx, of.project, of.tenant, of.tool, since, maxCompared)
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	for _, c := range calls {
		all = append(all, Like{ID: c.ID, State: string(c.Outcome), RequestedBy: c.RequestedBy, At: c.StartedAt, same: true})
	}
	for _, r := range runs {
		all = append(all, Like{ID: r.ID, State: string(r.State), RequestedBy: r.RequestedBy, At: r.StartedAt, same: true})
	}
	for _, a := range approvals {
		like := Like{ID: a.ID, State: string(a.Status), RequestedBy: a.RequestedBy, At: a.RequestedAt, approval: a}
		if a.Status == approval.Used { // what matters is how its call ended
			made, err := audit.GetCall(tx, a.CallID)
			if err != nil {
				return nil, err
			}
			if made != nil {
				like.ID, like.State, like.At = made.ID, made.Outcome, made.StartedAt
			} else if slices.ContainsFunc(runs, func(r *runstore.Run) bool { return r.ID == a.RunID }) {
				continue
			}
		}
		all = append(all, like)
	}
	for _, c := range unknown {
		all = append(all, Like{ID: c.ID, State: string(c.Outcome), RequestedBy: c.RequestedBy, At: c.StartedAt})
	}
	return all, nil
}

func (s *Service) requestOf(ctx context.Context, c Like) json.RawMessage {
	if c.approval != nil {
		if a := (view{Service: s}).withRequest(ctx, c.approval); a.KeptNote == "" {
			return a.Request
		}
	} else if record, _ := s.Kept.Open(ctx, c.ID); record != nil && !record.Cut {
		return record.Request
	}
	return nil
}

// requestFields returns a request's path, and its query and body as fields. It is nil if the request is not kept.
func requestFields(preview json.RawMessage) *doc.Object {
	request, err := doc.ParseObject("", preview)
	if err != nil {
		return nil
	}
	path, query, _ := strings.Cut(request.Str("url"), "?")
	body := request.Get("body")
	if text, ok := body.(string); ok && strings.Contains(request.Obj("headers").Str("Content-Type"), "urlencoded") {
		body = formFields(text)
	}
	return doc.Of("path", path, "query", formFields(query), "body", body)
}

func formFields(encoded string) *doc.Object {
	fields := &doc.Object{}
	for pair := range strings.SplitSeq(encoded, "&") {
		one, _ := url.ParseQuery(pair) // errand encoded it
		for name, values := range one {
			if earlier := fields.Str(name); earlier != "" {
				values = append([]string{earlier}, values...)
			}
			fields.Set(name, strings.Join(values, ", "))
		}
	}
	return fields
}

// resembles reports whether two requests go to one path, and agree in at least half of the values that both have.
func resembles(a, b *doc.Object) bool {
	if a == nil || b == nil || a.Str("path") != b.Str("path") {
		return false
	}
	agree, differ := kept.Compare(a, b)
	return agree-1 >= differ // the path is one that agrees
}
