package policy

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Parse reads the contents of a policies.json. name is for messages.
func Parse(name string, data []byte) (*Set, error) {
	root, err := doc.ParseObject(name, data)
	if err != nil {
		return nil, err
	}
	set, err := compile(root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return set, nil
}

// reader reads one object of the file and keeps the first fault. It stands in
// for doc.Decode, whose reflection would cost each command more than its rules do.
type reader struct {
	*doc.Object
	path string
	err  *error
}

func (r reader) failf(format string, args ...any) {
	if *r.err == nil {
		*r.err = fmt.Errorf(format, args...)
	}
}

func (r reader) at(key string) string { return strings.TrimPrefix(r.path+"."+key, ".") }

// open reads v as an object that may have these keys.
func (r reader) open(v any, path string, keys ...string) reader {
	o, ok := v.(*doc.Object)
	if !ok {
		r.failf("%s must be an object, not %s", path, doc.Describe(v))
	}
	for _, key := range o.Keys() {
		if !slices.Contains(keys, key) {
			r.failf("%s has an unknown key %q%s", strings.TrimPrefix(path, "."), key, fault.DidYouMean(key, keys))
		}
	}
	return reader{o, strings.TrimPrefix(path, "the file"), r.err}
}

// child is open for a member. One that is absent or null reads as empty.
func (r reader) child(key string, keys ...string) (_ reader, present bool) {
	if v := r.Get(key); v != nil {
		return r.open(v, r.at(key), keys...), true
	}
	return reader{nil, r.at(key), r.err}, false
}

func (r reader) text(key string) string {
	s, ok := r.Get(key).(string)
	if !ok && r.Get(key) != nil {
		r.failf("%s must be a string, not %s", r.at(key), doc.Describe(r.Get(key)))
	}
	return s
}

func (r reader) list(key string) []any {
	list, ok := r.Get(key).([]any)
	if !ok && r.Get(key) != nil {
		r.failf("%s must be an array, not %s", r.at(key), doc.Describe(r.Get(key)))
	}
	return list
}

func (r reader) oneOf(key string, choices ...string) string {
	s := r.text(key)
	if !slices.Contains(choices, s) {
		r.failf("%s must be one of %s, not %q%s", r.at(key), strings.Join(choices, " "), s, fault.DidYouMean(s, choices))
	}
	return s
}

func (r reader) duration(key, examples string) time.Duration {
	text, unit := r.text(key), time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, unit = days+"h", 24
	}
	const longest = 10 * 366 * 24 * time.Hour
	d, err := time.ParseDuration(text)
	if err != nil || d < time.Millisecond || d > longest/unit {
		r.failf("%s must be a duration of up to ten years, such as %s, not %q", r.at(key), examples, r.text(key))
	}
	return d * unit
}

func compile(root *doc.Object) (_ *Set, err error) {
	r := reader{err: &err}.open(root, "the file", "policies", "approvals", "defaults", "version", "$schema")
	set := empty()
	if v := r.Get("version"); v != nil && !equal(v, json.Number("1")) && !equal(v, json.Number("2")) {
		r.failf("version must be 1 or 2, not %s", doc.Marshal(v))
	}
	defaults, _ := r.child("defaults", "on_violation", "evaluation")
	for _, only := range [][2]string{{"on_violation", "fail"}, {"evaluation", "pre_execution"}} {
		if got := defaults.text(only[0]); got != "" && got != only[1] {
			r.failf("%s can only be %q, not %q", defaults.at(only[0]), only[1], got)
		}
	}
	set.Approvals.read(r)
	seen := map[string]bool{}
	for i, v := range r.list("policies") {
		rule := readRule(r, v, "policies["+strconv.Itoa(i)+"]")
		if seen[rule.ID] {
			r.failf("two rules have the id %q", rule.ID)
		}
		seen[rule.ID], set.Rules = true, append(set.Rules, rule)
	}
	return set, err
}

func (a *Approvals) read(root reader) {
	r, _ := root.child("approvals", "expires_after", "webhook_env", "console_url")
	if r.Get("expires_after") != nil {
		a.Lifetime = r.duration("expires_after", `"30m" or "7d"`)
	}
	a.WebhookEnv = r.text("webhook_env")
	if strings.ContainsAny(a.WebhookEnv, ":/$= ") { // not repeated, since it may be the secret itself
		r.failf("approvals.webhook_env must be the name of an environment variable, such as SLACK_WEBHOOK_URL, " +
			"that holds the URL")
	}
	if address := r.text("console_url"); address != "" {
		if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" ||
			strings.ContainsAny(address, "?#|") {
			r.failf("approvals.console_url must be an address such as %s", a.Console)
		}
		a.Console = address
	}
}

func readRule(parent reader, v any, path string) *Rule {
	if o, _ := v.(*doc.Object); o.Str("id") != "" {
		path = "policies[" + strconv.Quote(o.Str("id")) + "]"
	}
	r := parent.open(v, path, "id", "name", "description", "target", "when", "limit", "action")
	rule := &Rule{ID: r.text("id"), Name: r.text("name"), Description: r.text("description"), written: r.Object}
	if strings.TrimSpace(rule.ID) == "" {
		r.failf("%s needs an id", path)
	}
	targets := []any{r.Get("target")}
	if r.Str("target") == "" { // one needs no brackets
		targets = r.list("target")
	}
	for _, target := range targets {
		id, _ := target.(string)
		rule.Targets = append(rule.Targets, strings.TrimSpace(id))
	}
	if len(targets) == 0 || slices.Contains(rule.Targets, "") {
		r.failf(`%s must list tool ids or globs; ["*"] is every tool`, r.at("target"))
	}
	if when := r.Get("when"); when != nil {
		rule.when = readCondition(r, when, r.at("when"))
	}
	if limit, ok := r.child("limit", "max", "sum", "per", "by", "if_missing"); ok {
		rule.Limit = readLimit(limit)
	}
	action, _ := r.child("action", "type", "message")
	rule.Action, rule.Message = action.oneOf("type", actions()...), action.text("message")
	return rule
}
