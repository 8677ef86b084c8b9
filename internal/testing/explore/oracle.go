package explore

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	maxSteps   = 16
	maxIntents = 2*maxSteps + 1
	maxHolders = 4*maxSteps + 1
)

// An intent is one caller's wish for one payment, and what has come of it.
type intent struct {
	key      string
	run      runKind
	reworded bool
	// since is when it was first asked for.
	since time.Time
	// order and payment are its effects, or 0.
	order, payment int8
	// doubt means that a request for it went unanswered, and nobody has settled that.
	doubt bool
	// done means that a caller with no name may now want another payment: it has had this one, or asked to pass it.
	done bool
	// closed means that errand knows the result to have been received, and toModel that a model received it.
	closed, toModel bool
	// warned means that its key's holder was told that the same call again makes a second payment.
	warned bool
	// distinct means that its caller has said it is another write, and passed that somebody has asked to pass it.
	distinct, passed bool
	// waiting has each kind of caller that has called for it and has not had its result.
	waiting kinds
}

// kinds is a set of the kinds of caller that errand can tell apart.
type kinds uint8

const (
	nameless kinds = 1 << iota
	inBatch
	keyed
)

func (c caller) kind() kinds {
	switch {
	case c.key != "":
		return keyed
	case c.lines > 0:
		return inBatch
	}
	return nameless
}

func (c caller) couldBe(other caller) bool {
	return c.run == other.run && c.reworded == other.reworded && c.key == other.key && c.kind() == other.kind()
}

// openTo reports whether this caller may be one that is still waiting for it.
func (in intent) openTo(c caller) bool { return !in.closed || in.waiting&c.kind() != 0 }

func (in intent) isFor(c caller) bool { return in.run == c.run && in.reworded == c.reworded }

func (in intent) begun() bool { return in.doubt || in.order != 0 || in.payment != 0 }

// A reading is one account of a sequence that keeps the promise: which intent each call was for.
type reading struct {
	intents [maxIntents]intent // from 1
	count   int8
	// held has each holder's intent, or 0. A holder is a key, a line of a batch, or the callers with no name.
	held [maxHolders]int8
}

// An oracle knows nothing of the journal. Callers with no name cannot be told apart, so a sequence
// may have several readings; the oracle keeps them all, and the promise is broken when none is left.
type oracle struct {
	ledger   *ledger
	readings []reading
	holders  []string
}

func newOracle(l *ledger) *oracle { return &oracle{ledger: l, readings: make([]reading, 1)} }

// A sighting is what was seen of one call, or one line of a batch.
type sighting struct {
	*attempt
	at       time.Time
	line     int
	requests []request
	answer   // the zero value if there was none
}

// A choice is a reading, and the intent in it that a call is taken to be for.
type choice struct {
	reading
	n int8
}

// judge returns how a call broke the promise, or "".
func (o *oracle) judge(s sighting) (broken string) {
	var left []reading
	s.at = time.Now()
	if s.caller.key != "" && s.category != "" && !s.heard && len(s.requests) == 0 {
		left = slices.Clone(o.readings) // a refusal that nobody heard ties no key to a write
	}
	for _, r := range o.readings {
		for _, c := range o.choices(r, s) {
			why := o.follow(&c, s)
			if why == "" && !slices.Contains(left, c.reading) {
				left = append(left, c.reading)
			}
			if broken == "" {
				broken = why
			}
		}
	}
	if len(left) == 0 {
		return broken
	}
	o.readings = left
	return ""
}

// holder numbers a name from 1.
func (o *oracle) holder(name ...any) int {
	text := fmt.Sprintln(name...)
	if !slices.Contains(o.holders, text) {
		o.holders = append(o.holders, text)
	}
	return slices.Index(o.holders, text) + 1
}

// usualHolder remembers the intent from one making of a command to the next.
func (o *oracle) usualHolder(c caller, line int) int {
	if c.key != "" {
		return o.holder(c.key, c.reworded)
	}
	return o.holder(c.run, c.reworded, c.lines, line)
}

// choices lists the intents that a call may be for, the likeliest first.
func (o *oracle) choices(r reading, s sighting) (all []choice) {
	if s.resumeID != "" {
		return resumable(r, s.resumeID)
	}
	own, named := r.held[o.usualHolder(s.caller, s.line)], s.caller.key != ""
	if s.resumes != "" && !named {
		own, named = r.held[o.holder(s.batchID, s.line)], true
	}
	var sibling int8
	if s.caller.lines == 2 {
		sibling = r.held[o.holder(s.batchID, 1-s.line)]
	}
	if own == sibling {
		own = 0
	}
	if s.asks && s.caller.key == "" {
		r.pass(s.caller)
	}
	mine := r.intents[own]
	if own != 0 && (named || mine.openTo(s.caller)) {
		all = append(all, o.take(r, s, own))
	}
	if own == 0 || s.asks || o.mayWantAnother(s, mine) {
		all = append(all, o.begin(r, s))
	}
	shares := s.couldShare() && (!named || mine.payment == 0)
	for n := int8(1); n <= r.count; n++ {
		in := r.intents[n]
		if n == sibling || !o.mayShare(s.caller, in) || n != own && !shares {
			continue
		}
		all = append(all, o.take(r, s, n))
		if s.asks && in.run != "" && in.doubt { // whoever shares a run can ask for its unknown step anew
			anew := o.take(r, s, n)
			anew.intents[n].payment = 0
			all = append(all, anew)
		}
	}
	if len(all) == 0 { // a model that has just had its result
		all = append(all, o.take(r, s, own))
	}
	return all
}

// mayWantAnother reports whether a call that does not ask for it may yet be for another payment than the last.
func (o *oracle) mayWantAnother(s sighting, last intent) bool {
	switch {
	case s.caller.key != "":
		return last.warned && s.resumes == ""
	case s.caller.lines > 0 && !last.begun(): // nothing ties a line that came to nothing to another batch's
		return true
	case s.caller.model && last.toModel && o.recent(last):
		return false
	}
	return last.done && s.resumes == ""
}

// resumable lets a Resume be for any run, or by a call's id for anything. It makes nobody that intent's caller.
func resumable(r reading, id string) (all []choice) {
	for n := r.count; n > 0; n-- {
		if r.intents[n].run != "" || strings.HasPrefix(id, "call_") {
			all = append(all, choice{r, n})
		}
	}
	return all
}

// pass notes that a caller with no key asked for another write. It may be any caller of its kind.
func (r *reading) pass(c caller) {
	for n := range r.intents {
		if in := &r.intents[n]; in.waiting&c.kind() != 0 && in.isFor(c) && in.begun() {
			in.done = true
		}
	}
}

// couldShare is false for a single write that was only turned away, which ties it to nobody else's intent.
func (s sighting) couldShare() bool {
	turnedAway := len(s.requests) == 0 && s.outcome != succeeded && s.outcome != ""
	return !turnedAway || s.caller.model || s.caller.run != "" || s.caller.lines > 0
}

// mayShare reports whether a caller could be the one who had this intent, or could be repeating it.
func (o *oracle) mayShare(c caller, in intent) bool {
	if !in.isFor(c) || c.key != "" && in.key != "" && in.key != c.key {
		return false
	}
	return in.begun() && in.openTo(c) || c.model && o.recent(in)
}

// recent reports whether a model that asks for the same payment now is taken to be repeating itself.
func (o *oracle) recent(in intent) bool {
	return in.payment != 0 && time.Since(o.ledger.effects[in.payment-1].at) < time.Minute
}

func (o *oracle) begin(r reading, s sighting) choice {
	r.count++
	r.intents[r.count] = intent{run: s.caller.run, reworded: s.caller.reworded, since: s.at}
	return o.take(r, s, r.count)
}

// take makes an intent the caller's own.
func (o *oracle) take(r reading, s sighting, n int8) choice {
	usual := o.usualHolder(s.caller, s.line)
	if s.caller.lines == 2 { // identical lines may change places
		if other := o.usualHolder(s.caller, 1-s.line); r.held[other] == n {
			r.held[other] = r.held[usual]
		}
	}
	r.held[usual] = n
	if !r.intents[n].closed {
		r.intents[n].waiting |= s.caller.kind()
	}
	if s.batchID != "" {
		r.held[o.holder(s.batchID, s.line)] = n
	}
	if s.caller.key != "" {
		r.intents[n].key = s.caller.key
	}
	return choice{r, n}
}

// follow adds what was seen to the chosen intent, and returns how that breaks the promise, or "".
func (o *oracle) follow(c *choice, s sighting) string {
	in := &c.intents[c.n]
	in.distinct = in.distinct || len(s.distinctFrom) > 0
	for n := range c.count {
		c.intents[n+1].passed = c.intents[n+1].passed || s.again && n+1 != c.n
	}
	if n := c.rewords(s); n != 0 {
		return fmt.Sprintf("applied twice: other words repeat effect %d, unasked", n)
	}
	for _, r := range s.requests {
		in.doubt = in.doubt || r.unanswered
		if !r.applied {
			continue
		}
		kind, had := "order", &in.order
		if o.ledger.effects[r.effect-1].payment {
			kind, had = "payment", &in.payment
		}
		if *had != 0 {
			return fmt.Sprintf("applied twice: %s %d repeats %[1]s %[3]d, unasked", kind, r.effect, *had)
		}
		*had = int8(r.effect)
	}
	switch s.outcome {
	case succeeded:
		return o.followSuccess(in, s)
	case failed:
		// A possible duplicate says only that this call sent nothing.
		onlyUnsent := s.category == possibleDuplicate && len(s.requests) == 0
		if in.payment != 0 && !o.ledger.cameToNothing(s.resumeID) && !onlyUnsent {
			return fmt.Sprintf("told failed, but payment %d was applied for it", in.payment)
		}
	}
	return ""
}

// rewords returns the effect that a model, or a rewritten script, repeats with this call, or 0: one that was asked for
// in other words within the hour, and whose result nobody has had.
func (c *choice) rewords(s sighting) int8 {
	own := c.intents[c.n]
	applies := slices.ContainsFunc(s.requests, func(r request) bool { return r.applied })
	checked := s.caller.model || s.caller.run == script
	if !checked || !applies || own.begun() || own.distinct || s.again || s.resumeID != "" {
		return 0
	}
	for _, in := range c.intents[1 : c.count+1] {
		open := !in.done && !in.closed && !in.passed && s.at.Sub(in.since) < time.Hour
		effect := max(in.order, in.payment)
		if open && effect != 0 && in.run == own.run && in.reworded != own.reworded {
			return effect
		}
	}
	return 0
}

func (o *oracle) followSuccess(in *intent, s sighting) string {
	switch {
	case in.payment == 0 || in.run != "" && in.order == 0:
		return "told succeeded, but nothing was applied for this intent"
	case s.payment != 0 && s.payment != int(in.payment):
		return fmt.Sprintf("given payment %d, but its own is %d", s.payment, in.payment)
	case s.resumeID != "": // that delivers it to a model, and only shows it to a person
		in.done = in.done || s.heard && s.caller.model
		return ""
	case !in.openTo(s.caller) && s.caller.model && s.caller.key == "" && o.ledger.effects[in.payment-1].undone:
		return fmt.Sprintf("told succeeded for a new intent, with payment %d, which has been undone", in.payment)
	}
	in.done = in.done || s.heard
	in.warned = in.warned || s.heard && s.caller.key != "" && slices.Contains(s.actions, action{Do: doRepeat})
	if s.recorded && s.payment != 0 {
		in.closed, in.toModel = true, in.toModel || s.caller.model
		in.waiting &^= s.caller.kind()
	}
	return ""
}

// settled notes that no call is unknown any more.
func (o *oracle) settled() {
	for i := range o.readings {
		for n := range o.readings[i].intents {
			o.readings[i].intents[n].doubt = false
		}
	}
}
