// Package doctor looks for what would stop a call, and says how to mend each fault.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/store"
)

// The statuses of a finding. Fail means that some call cannot work, or that a secret is exposed.
const (
	OK   = "ok"
	Warn = "warn"
	Fail = "fail"
)

// Finding is one thing that a check saw. Its JSON is an entry of `doctor --json`.
type Finding struct {
	Check   string `json:"check"`
	Status  string `json:"status"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Options say what to examine.
type Options struct {
	// Project is a folder, or "" for the usual search.
	Project, Home string
	// Transport, if set, is used to try each endpoint.
	Transport http.RoundTripper
}

// check is one line of checks. It is passed over if what it needs is missing,
// which an earlier one has then reported.
type check struct {
	name  string
	needs func() bool
	run   func(context.Context)
}

func (e *exam) checks() []check {
	always := func() bool { return true }
	found := func() bool { return e.project != nil }
	listed := func() bool { return e.listing != nil }
	callsOut := func() bool { return listed() && !e.simulated }
	return []check{
		{"project", always, e.projectFiles},
		{"bundles", listed, e.bundles},
		{"tools", listed, e.tools},
		{"policies", found, e.policies},
		{"testing", always, e.testing},
		{"endpoints", callsOut, e.endpoints},
		{"credentials", callsOut, e.credentials},
		{"vault", always, e.vault},
		{"modes", always, e.modes},
		{"store", always, e.store},
		{"calls", func() bool { return e.stored }, e.calls},
		{"events", listed, e.events},
		{"network", func() bool { return callsOut() && e.Transport != nil }, e.network},
	}
}

// exam is one run: what the checks have learnt, and what they have found.
type exam struct {
	Options
	db     *store.DB
	stored bool // the store exists and is sound
	// simulated means that calls need no endpoint and no credential, and that nothing may be sent.
	simulated bool
	resolver  *auth.Resolver
	project   *project.Project
	manifest  *project.Manifest
	catalog   *catalog.Catalog
	listing   *catalog.Listing
	allowed   project.Network
	// inUse holds the keys of the integrations that have an enabled tool.
	inUse map[string]bool

	check    string
	findings []Finding
}

// Run makes every check. It mends nothing, runs no helper and renews no token.
func Run(ctx context.Context, opts Options) ([]Finding, error) {
	db := store.At(opts.Home, store.URL())
	e := &exam{Options: opts, db: db, resolver: auth.New(db, opts.Home, ""), inUse: map[string]bool{}}
	defer e.db.Close()
	for _, c := range e.checks() {
		if e.check = c.name; c.needs() && ctx.Err() == nil {
			c.run(ctx)
		}
	}
	if e.catalog != nil {
		e.catalog.Close()
	}
	return e.findings, ctx.Err()
}

// add leaves out a finding that has been made, as one slip shows in many tools.
func (e *exam) add(status, message, fix string) {
	if f := (Finding{e.check, status, message, fix}); !slices.Contains(e.findings, f) {
		e.findings = append(e.findings, f)
	}
}

func (e *exam) ok(format string, args ...any) { e.add(OK, fmt.Sprintf(format, args...), "") }

// okUnlessFound is ok for a check that has found nothing else.
func (e *exam) okUnlessFound(format string, args ...any) {
	if n := len(e.findings); n == 0 || e.findings[n-1].Check != e.check {
		e.ok(format, args...)
	}
}

// fault reports err with its own hint, or else with fix.
func (e *exam) fault(status string, err error, fix string) {
	f := fault.From(err, fault.Config)
	e.add(status, f.Message, cmp.Or(f.Hint, fix))
}

// severity is Fail for an integration that calls can reach.
func (e *exam) severity(key string) string {
	if key, _ = project.SplitRef(key); e.inUse[key] {
		return Fail
	}
	return Warn
}
