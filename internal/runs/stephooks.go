package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/runs/arazzo"
	"github.com/errand/errand/internal/store"
)

// A run can stand paused for long, and its step must still be known by its name.
const stepNameLasts = 90 * 24 * time.Hour

// Find returns the step's tool, enabled or not: the workflow is what was enabled, with this tool at this place.
func (s *step) Find(ctx context.Context, c *catalog.Catalog, id string) (*catalog.Entry, error) {
	e, err := c.Info(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case e.Tool.Method != s.Method || e.Tool.Path != s.Path:
		moved := fault.New(fault.NotFound, "%s has moved: the run began with %s %s, and it is now %s %s",
			id, s.Method, s.Path, e.Tool.Method, e.Tool.Path)
		return nil, fault.Hinted(moved, "import the description that the run began with")
	}
	return e, s.checkMode(e)
}

func (s *step) checkMode(e *catalog.Entry) error {
	if e.Mode == s.run.Mode {
		return nil
	}
	return fault.New(fault.Config, "the run began in %s mode, and the project is now in %s mode", s.run.Mode, e.Mode)
}

// Widen lets the step send its cookies, and leave out what its import warned of.
func (s *step) Widen(t *tool.Tool, opts *request.Options) *tool.Tool {
	wider := *t
	wider.Params = slices.Clone(t.Params)
	for _, name := range s.Cookies {
		cookie := tool.Param{Name: name, In: tool.InCookie, Encoding: tool.Encoding{Style: "form", Explode: true}}
		wider.Params = append(wider.Params, cookie)
	}
	for _, p := range s.Omitted {
		opts.Supplied = append(slices.Clip(opts.Supplied), request.Extra{In: p.In, Name: p.Name})
	}
	opts.Open = s.run.opener(opts.Open)
	return &wider
}

// Vet refuses only what the inputs decide. The owner wrote the step, so it may pass on a token that an earlier one got.
func (s *step) Vet(confined bool, credentials, keys []request.Extra) error {
	if !confined && !s.run.Confined {
		return nil
	}
	for _, place := range slices.Concat(credentials, keys) {
		if slices.ContainsFunc(s.FromInputs, func(p arazzo.Place) bool {
			return p.In == place.In && (p.In == tool.InBody || strings.EqualFold(p.Name, place.Name))
		}) {
			e := fault.New(fault.Validation, "the workflow's inputs would set the %s %s, "+
				"a credential or an idempotency key, which they cannot here", place.In, place.Name)
			return fault.Hinted(e, "its owner can leave that parameter out, since errand adds it")
		}
	}
	return nil
}

// Passwords returns the run's secret inputs.
func (s *step) Passwords(ctx context.Context) []string {
	_, secrets := s.runner.maskInputs(ctx, s.run.program, s.run.inputs)
	return secrets
}

// Name makes the claim this step's own: alike steps are separate calls, and a resumed run finds each again.
func (s *step) Name(claim *journal.Claim) {
	name, admit := fmt.Sprintf("%s/%d", s.run.ID, s.N), claim.Admit
	claim.Step, claim.Key, claim.Dedupe = claim.Key == "", cmp.Or(claim.Key, name), 0
	claim.Again = claim.Again || s.run.regardless && s.row.Tries == 0 && claim.Step
	if s.run.Batch != "" { // its run has been checked, and the steps of the batch's other runs are not to count
		claim.LookBack = 0
	}
	claim.Names = append(claim.Names, journal.Name{Kind: journal.StepName, Value: name, Lasts: stepNameLasts,
		Mendable: true})
	claim.AdmitKeys = claim.AdmitKeys.With(s.run.Keys())
	claim.Admit = func(tx *store.Tx) error {
		if err := s.row.Claim(tx, claim.ID); err != nil {
			return fault.From(err, fault.Internal)
		}
		return admit(tx)
	}
}

// SharedKey gives a call that follows a failed one a new key, since a provider would answer the old one with its
// refusal.
func (s *step) SharedKey(suffix bool) string {
	switch {
	case !suffix:
		return s.run.ProviderKey
	case s.row.Tries > 0:
		return fmt.Sprintf("%s-%d.%d", s.run.ProviderKey, s.N, s.row.Tries+1)
	}
	return fmt.Sprintf("%s-%d", s.run.ProviderKey, s.N)
}
