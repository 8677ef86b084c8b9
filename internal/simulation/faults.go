package simulation

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
)

// The faults that are no status. Only under LoseReply does the provider get the request.
const (
	LoseReply = "lose-reply"
	Timeout   = "timeout"
	Reset     = "reset"
)

const mostFaults = 100

// Fault is one entry of ERRAND_FAULTS.
type Fault struct {
	Glob string
	// Kind is one of the constants, or the digits of Status.
	Kind   string
	Status int
	// First and Last number the requests that meet it, from 1.
	First, Last int
}

// Faults are in the order in which they were written.
type Faults []Fault

// ParseFaults reads <glob>=<fault>[@n],… where n is a number, a range such as 2-4, or *. It is 1 if left out.
func ParseFaults(text string) (all Faults, _ error) {
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		f, err := parseFault(entry)
		if err == nil && len(all) == mostFaults {
			err = fmt.Errorf("there are more than the limit of %d entries", mostFaults)
		}
		if err != nil {
			return nil, fault.Hinted(fault.New(fault.Config, "%s cannot be read at %.80q: %w", FaultsVariable, entry, err),
				"write entries such as shop.orders.create=lose-reply or shop.*=503@2, with commas between them")
		}
		all = append(all, f)
	}
	return all, nil
}

func parseFault(entry string) (f Fault, err error) {
	glob, rest, hasFault := strings.Cut(entry, "=")
	kind, which, numbered := strings.Cut(rest, "@")
	f = Fault{Glob: strings.TrimSpace(glob), Kind: strings.ToLower(strings.TrimSpace(kind)), First: 1, Last: 1}
	kinds := []string{LoseReply, Timeout, Reset}
	status, notStatus := strconv.Atoi(f.Kind)
	switch {
	case !hasFault:
		return f, errors.New("it has no = between a tool and a fault")
	case tool.Only{f.Glob}.Check() != nil:
		return f, errors.New("it does not begin with a tool's id or a glob")
	case notStatus == nil && (status < 400 || status > 599):
		return f, errors.New("a status must be from 400 to 599")
	case notStatus == nil:
		f.Status, f.Kind = status, strconv.Itoa(status)
	case !slices.Contains(kinds, f.Kind):
		return f, fmt.Errorf("the fault must be %s or a status%s", strings.Join(kinds, ", "), fault.DidYouMean(f.Kind, kinds))
	}
	if numbered {
		f.First, f.Last, err = parseRange(strings.TrimSpace(which))
	}
	return f, err
}

func parseRange(text string) (first, last int, _ error) {
	if text == "*" {
		return 1, math.MaxInt, nil
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, noFirst := strconv.Atoi(from)
	last, noLast := strconv.Atoi(to)
	if noFirst != nil || noLast != nil || first < 1 || last < first {
		return 0, 0, errors.New("after @ comes a request's number, counting from 1, or a range such as 1-3, or *")
	}
	return first, last, nil
}

// String is the same for every way of writing the same entries.
func (all Faults) String() string {
	entries := make([]string, len(all))
	for i, f := range all {
		which := fmt.Sprintf("%d-%d", f.First, f.Last)
		if f.First == f.Last {
			which = strconv.Itoa(f.First)
		} else if f.First == 1 && f.Last == math.MaxInt {
			which = "*"
		}
		entries[i] = f.Glob + "=" + f.Kind + "@" + which
	}
	return strings.Join(entries, ",")
}

// At returns the first fault that a tool's nth request meets, or the zero Fault.
func (all Faults) At(id string, n int) Fault {
	for _, f := range all {
		if f.First <= n && n <= f.Last && tool.Match(f.Glob, id) {
			return f
		}
	}
	return Fault{}
}

// Check refuses a glob that matches none of the ids, since a test would then pass with no fault met.
func (all Faults) Check(ids []string) error {
	for _, f := range all {
		if !slices.ContainsFunc(ids, func(id string) bool { return tool.Match(f.Glob, id) }) {
			e := fault.New(fault.Config, "%s has %q, which matches no tool that makes requests%s", FaultsVariable, f.Glob,
				fault.DidYouMean(f.Glob, ids))
			return fault.Hinted(e, "see `errand list methods`; for a workflow or a script, name the tool of one of its calls")
		}
	}
	return nil
}
