// Package explore looks for ways round the promise. It drives the real pipeline
// through sequences of calls, faults and a person's acts, and judges each answer
// by what the provider did and what each caller meant.
package explore

import (
	"fmt"
	"slices"
	"strings"
)

// A caller is one way to ask for the sequence's payment.
type caller struct {
	name string
	key  string
	// lines is the length of its batch, or 0 for a call made alone.
	lines int
	// run is set if it begins a run, which places an order and then makes the payment.
	run           runKind
	model, remote bool
	// reworded means that it asks for the payment in other words than the rest. A script's requests are the same,
	// and its text is another.
	reworded bool
}

// A runKind is what a run is of. Runs of two kinds are two calls.
type runKind string

const (
	workflow    runKind = "workflow"
	script      runKind = "script"
	savedScript runKind = "saved script"
)

func callers() []caller {
	return []caller{
		{name: "plain"},
		{name: "key-a", key: "a"},
		{name: "key-b", key: "b"},
		{name: "model", model: true},
		{name: "model-key-a", model: true, key: "a"},
		{name: "model-reworded", model: true, reworded: true},
		{name: "model-key-b-reworded", model: true, key: "b", reworded: true},
		{name: "remote", remote: true},
		{name: "remote-key-a", remote: true, key: "a"},
		{name: "batch", lines: 1},
		{name: "batch-key-a", lines: 1, key: "a"},
		{name: "pair", lines: 2},
		{name: "remote-batch", lines: 1, remote: true},
		{name: "run", run: workflow},
		{name: "run-key-c", run: workflow, key: "c"},
		{name: "run-key-d", run: workflow, key: "d"},
		{name: "model-run", run: workflow, model: true},
		{name: "model-run-reworded", run: workflow, model: true, reworded: true},
		{name: "remote-run", run: workflow, remote: true},
		{name: "run-batch", run: workflow, lines: 1},
		{name: "run-pair", run: workflow, lines: 2},
		{name: "remote-run-batch", run: workflow, lines: 1, remote: true},
		{name: "script", run: script},
		{name: "script-key-e", run: script, key: "e"},
		{name: "script-rewritten", run: script, reworded: true},
		{name: "model-script", run: script, model: true},
		{name: "model-script-key-f-rewritten", run: script, model: true, key: "f", reworded: true},
		{name: "remote-script", run: script, remote: true},
		{name: "script-batch", run: savedScript, lines: 1},
	}
}

// A mishap is what goes wrong during a step. The first four befall the request for the payment.
type mishap string

const (
	lostReply   mishap = "lost-reply"   // it is applied, and no reply comes
	lostRequest mishap = "lost-request" // it is not applied, and no reply comes
	refused     mishap = "refused"      // with a 422
	killed      mishap = "killed"       // it is applied, and the process that sent it dies
	undelivered mishap = "undelivered"  // the caller dies just before it gets the answer
	unrecorded  mishap = "unrecorded"   // it dies just after, before errand knows that it did
	lostAnswer  mishap = "lost-answer"  // the server's answer is lost, and the client sends the call again
)

func mishaps() []mishap {
	return []mishap{lostReply, lostRequest, refused, killed, undelivered, unrecorded, lostAnswer}
}

// An event is a step other than a caller's own call.
type event string

const (
	firstHint  event = "hint" // the last error's caller takes the first way on that it offers
	secondHint event = "hint-2"
	thirdHint  event = "hint-3"
	settle     event = "settle"      // a person settles every unknown call, truthfully
	approve    event = "approve"     // a person approves the latest request
	resumeRun  event = "resume-run"  // a person resumes the latest run that an error named
	resumeCall event = "resume-call" // a person resumes the latest write that went unanswered
	undo       event = "undo"        // another write cancels the latest payment
	credential event = "credential"  // the provider's credential is changed for another account's
	hours      event = "hours"       // two of them pass
)

func hints() []event { return []event{firstHint, secondHint, thirdHint} }

func events() []event {
	return append(hints(), settle, approve, resumeRun, resumeCall, undo, credential, hours)
}

// calls reports whether a step with this event can send a request, and so have a mishap.
func (e event) calls() bool {
	return e == "" || e == resumeRun || e == resumeCall || slices.Contains(hints(), e)
}

// A step is a caller's call, or an event.
type step struct {
	caller caller
	event  event
	again  bool
	// resume gives a batch the id of that caller's last one.
	resume bool
	mishap mishap
}

func (s step) String() string {
	words := []string{s.caller.name + string(s.event)}
	if s.resume {
		words = append(words, "resume")
	}
	if s.again {
		words = append(words, "again")
	}
	if s.mishap != "" {
		words = append(words, string(s.mishap))
	}
	return strings.Join(words, " ")
}

// A setting is what holds for a whole sequence.
type setting struct {
	// keys means that the provider takes idempotency keys, and approval that a rule puts each payment to a person.
	keys, approval bool
}

func settings() []setting { return []setting{{}, {keys: true}, {approval: true}, {true, true}} }

func (s setting) String() string {
	text := "keyless"
	if s.keys {
		text = "keys"
	}
	if s.approval {
		text += "+approval"
	}
	return text
}

// A sequence is written as in "keyless: key-a lost-reply, key-b again, key-a".
type sequence struct {
	setting
	steps []step
}

func (q sequence) String() string {
	steps := make([]string, len(q.steps))
	for i, s := range q.steps {
		steps[i] = s.String()
	}
	return q.setting.String() + ": " + strings.Join(steps, ", ")
}

func (q sequence) then(s step) sequence {
	return sequence{q.setting, append(slices.Clip(q.steps), s)}
}

func parseSequence(text string) (sequence, error) {
	name, steps, _ := strings.Cut(text, ":")
	i := slices.IndexFunc(settings(), func(s setting) bool { return s.String() == strings.TrimSpace(name) })
	if i < 0 {
		return sequence{}, fmt.Errorf("a sequence starts with one of %v and a colon", settings())
	}
	q := sequence{setting: settings()[i]}
	for words := range strings.SplitSeq(steps, ",") {
		s, err := parseStep(words)
		if err != nil {
			return q, err
		}
		q = q.then(s)
	}
	if len(q.steps) > maxSteps {
		return q, fmt.Errorf("a sequence has at most %d steps", maxSteps)
	}
	return q, nil
}

func parseStep(text string) (s step, err error) {
	for word := range strings.FieldsSeq(text) {
		i := slices.IndexFunc(callers(), func(c caller) bool { return c.name == word })
		switch {
		case i >= 0:
			s.caller = callers()[i]
		case slices.Contains(events(), event(word)):
			s.event = event(word)
		case slices.Contains(mishaps(), mishap(word)):
			s.mishap = mishap(word)
		case word == "again":
			s.again = true
		case word == "resume":
			s.resume = true
		default:
			return s, fmt.Errorf("%q is no caller, event or mishap", word)
		}
	}
	if (s.caller.name == "") == (s.event == "") {
		return s, fmt.Errorf("the step %q needs either a caller or an event", text)
	}
	return s, nil
}
