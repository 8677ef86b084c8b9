// Package policy reads a project's guard rules and judges requests by them.
// docs/policy.md is the reference.
package policy

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// FileName is where the rules are, relative to the project's Dir.
const FileName = "integrations/policies.json"

// The two actions that a rule is given by default or told apart by. Every one but RequiresApproval blocks.
const (
	Blocked          = "POLICY_BLOCKED"
	RequiresApproval = "REQUIRES_APPROVAL"
)

func actions() []string {
	return []string{Blocked, "RATE_LIMITED", "QUOTA_EXCEEDED", "AUTH_FAILED", RequiresApproval}
}

// Set is a policies.json. It does not change, and is safe for concurrent use.
type Set struct {
	Rules     []*Rule
	Approvals Approvals
}

// Covering returns the rules that target any of a tool's names: its id, its second id, and the workflows that it runs.
func (s *Set) Covering(names ...string) (rules []*Rule) {
	for _, rule := range s.Rules {
		if slices.ContainsFunc(names, func(name string) bool { return name != "" && rule.Covers(name) }) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Approvals are the settings under "approvals".
type Approvals struct {
	Lifetime time.Duration
	// WebhookEnv names the variable that holds the webhook's URL, or is empty.
	WebhookEnv string
	Console    string
}

func empty() *Set {
	return &Set{Rules: []*Rule{}, Approvals: Approvals{Lifetime: 24 * time.Hour, Console: "http://127.0.0.1:7433"}}
}

// Rule is one entry of "policies". Its JSON is the entry as it was written.
type Rule struct {
	ID, Name, Description string
	// Targets are tool ids and globs.
	Targets []string
	// Action is a type such as POLICY_BLOCKED.
	Action, Message string
	// Limit is nil for a rule that fires whenever its condition holds.
	Limit *Limit

	when    *condition // nil is always
	written *doc.Object
}

// MarshalJSON returns the rule as it stands in the file.
func (r *Rule) MarshalJSON() ([]byte, error) { return doc.Marshal(r.written), nil }

// Blocks reports whether the rule refuses a call, rather than put it to a person.
func (r *Rule) Blocks() bool { return r.Action != RequiresApproval }

// Covers reports whether a tool is among the rule's targets.
func (r *Rule) Covers(id string) bool {
	return slices.ContainsFunc(r.Targets, func(target string) bool { return tool.Match(target, id) })
}

// coversTool is Covers for a tool that may have a second id.
func (r *Rule) coversTool(id, alias string) bool {
	return r.Covers(id) || alias != "" && r.Covers(alias)
}

// When says in words when the rule fires, such as `body.amount > 500`.
func (r *Rule) When() string {
	switch {
	case r.when == nil && r.Limit == nil:
		return "always"
	case r.when == nil:
		return r.Limit.when()
	case r.Limit == nil:
		return r.when.String()
	}
	return r.Limit.when() + ", counting where " + r.when.String()
}

// Source is a project's policies.json, followed through edits. It is safe for concurrent use.
type Source struct {
	path string
	file *project.File[*Set]
	none *Set
}

// Open returns a project's source. Nothing is read before Load.
func Open(p *project.Project) *Source {
	path := p.Path(FileName)
	file := project.NewFile(path, func(data []byte) (*Set, error) { return Parse(path, data) })
	return &Source{path: path, none: empty(), file: file}
}

// Load returns the rules as they are now; with no file there are none. Any
// other failure is a fault.PolicyError.
func (s *Source) Load() (*Set, error) {
	// Lstat, so that a link to a file that has gone is not taken for no rules.
	if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
		return s.none, nil
	}
	set, err := s.file.Get()
	if err != nil {
		return nil, fault.Hinted(fault.New(fault.PolicyError, "%w", err),
			"no call runs until the file is mended; `errand policy validate` checks it")
	}
	return set, nil
}
