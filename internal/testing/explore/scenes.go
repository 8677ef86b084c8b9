package explore

import (
	"slices"
	"strings"
)

// A scene is every sequence of some steps, up to a length.
type scene struct {
	name string
	// cast names its callers, mishaps and events, and "again" if calls may have that.
	cast     string
	settings []setting
	length   int
	// twists is the most mishaps and uses of Again in one sequence.
	twists int
}

// wholeCast has every step.
func wholeCast() string { return castOf(callers()...) }

// castOf gives some callers every mishap and event.
func castOf(some ...caller) string {
	words := []string{"again"}
	for _, c := range some {
		words = append(words, c.name)
	}
	for _, m := range mishaps() {
		words = append(words, string(m))
	}
	for _, e := range events() {
		words = append(words, string(e))
	}
	return strings.Join(words, " ")
}

// stepsOf returns every step that a cast can take.
func stepsOf(cast string) (all []step) {
	has := func(word string) bool { return slices.Contains(strings.Fields(cast), word) }
	var calls []step
	for _, c := range callers() {
		for _, s := range []step{{}, {again: true}, {resume: true}, {again: true, resume: true}} {
			s.caller = c
			if has(c.name) && (!s.again || has("again")) && (!s.resume || c.lines > 0) {
				calls = append(calls, s)
			}
		}
	}
	for _, e := range events() {
		switch {
		case !has(string(e)):
		case e.calls():
			calls = append(calls, step{event: e})
		default:
			all = append(all, step{event: e})
		}
	}
	for _, s := range calls {
		all = append(all, s)
		for _, m := range mishaps() {
			s.mishap = m
			if has(string(m)) {
				all = append(all, s)
			}
		}
	}
	return all
}

// admits reports whether a sequence of the scene's steps is one of the scene's.
func (sc scene) admits(q sequence) bool {
	twists := 0
	for _, s := range q.steps {
		if s.again {
			twists++
		}
		if s.mishap != "" {
			twists++
		}
	}
	// The other mishaps show their harm only in a later step, so the longer scenes do not end with one.
	last := q.steps[len(q.steps)-1].mishap
	mayEnd := last == "" || last == refused || last == lostAnswer || sc.length <= 2
	return twists <= sc.twists && (len(q.steps) < sc.length || mayEnd)
}

// quickScenes are narrow enough for every run of the tests. Each goes deep into one part of the promise.
func quickScenes() []scene {
	keyless, both, approval := settings()[:1], settings()[:2], settings()[2:3]
	return []scene{
		{"every step", wholeCast(), both, 1, 1},
		{"owners", "plain key-a key-b again lost-reply", both, 3, 2},
		{"batches", "batch undelivered hours hint", keyless, 4, 1},
		{"old results", "pair key-a undelivered hours", keyless, 4, 1},
		{"batches of runs", "run-batch run-pair undelivered killed", both, 2, 1},
		{"approvals", "run-batch approve hint", approval, 3, 0},
		{"runs", "run lost-reply settle resume-run", keyless, 4, 1},
		{"scripts", "script killed lost-reply settle resume-run", keyless, 3, 1},
		{"scripts' owners", "script-key-e remote-script script-batch again killed", both, 2, 1},
		{"rewritten scripts", "script script-rewritten refused undelivered hint resume-run", keyless, 3, 1},
		{"servers", "remote undelivered lost-answer hours", keyless, 3, 2},
		{"rewordings", "model model-reworded lost-reply hint hint-2", both, 3, 1},
		{"reworded results", "model-key-a model-key-b-reworded undelivered hours", keyless, 3, 1},
		{"reworded runs", "model-run model-run-reworded killed hint hint-2", keyless, 3, 1},
		{"resuming", "plain lost-reply lost-request resume-call", both, 3, 1},
		{"models", "model undo credential hint", keyless, 4, 0},
	}
}

// wideScenes have any two steps, then every mishap and event for each caller alone and with each other one, and last
// any three steps without a run, whose sequences cost several times as much.
func wideScenes() []scene {
	all := []scene{{"any two steps", wholeCast(), settings()[:2], 2, 2}}
	for i, a := range callers() {
		all = append(all, scene{a.name, castOf(a), settings(), 4, 1})
		for _, b := range callers()[:i] {
			all = append(all, scene{a.name + " and " + b.name, castOf(a, b), settings()[:2], 3, 1})
		}
	}
	direct := slices.DeleteFunc(callers(), func(c caller) bool { return c.run != "" })
	return append(all, scene{"any three steps", castOf(direct...), settings()[:2], 3, 3})
}
