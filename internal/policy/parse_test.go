package policy

import (
	"strings"
	"testing"
)

func TestFormsThatLoad(t *testing.T) {
	const rule = `{"id":"a","name":"A","description":"Why","target":["x.y"],"when":{"field":"id",` +
		`"operator":"exists"},"action":{"type":"AUTH_FAILED","message":"No"}}`
	for text, rules := range map[string]int{
		`{"defaults":{"on_violation":"fail","evaluation":"pre_execution"},"policies":[` + rule + `]}`: 1,
		`{"version":2,"policies":[` + rule + `]}`:                                                     1,
		"\ufeff{\r\n\"policies\": [" + rule + "]\r\n}":                                                1,
		`{"policies":[{"id":"a","target":"*","action":{"type":"RATE_LIMITED"}}]}`:                     1,
		`{"policies":null}`: 0,
		`{}`:                0,
	} {
		if set, err := Parse("p.json", []byte(text)); err != nil || len(set.Rules) != rules {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	rule := func(members string) string {
		return `{"policies":[{"id":"a","target":["*"],"action":{"type":"POLICY_BLOCKED"},` + members + `}]}`
	}
	for _, c := range [][2]string{
		{"{\n  \"policies\": [,]}", "p.json:2:16"},
		{``, "p.json"},
		{`[]`, "must be a JSON object"},
		{`{"polices":[]}`, `the file has an unknown key "polices"; did you mean "policies"?`},
		{`{"policies":{}}`, "policies must be an array"},
		{`{"policies":[null]}`, "policies[0] must be an object"},
		{`{"version":3}`, "version must be 1 or 2"},
		{`{"defaults":{"on_violation":"warn"}}`, `defaults.on_violation can only be "fail"`},
		{`{"approvals":{"webhook_env":"https://hooks.example/T0"}}`, "must be the name of an environment variable"},
		{`{"approvals":{"expires_after":"soon"}}`, "approvals.expires_after must be a duration"},
		{`{"approvals":{"console_url":"localhost:7433"}}`, "approvals.console_url must be an address"},
		{`{"policies":[{"target":["*"]}]}`, "policies[0] needs an id"},
		{`{"policies":[{"id":"a","target":[]}]}`, "must list tool ids"},
		{`{"policies":[{"id":"a","target":["*"]}]}`, "action.type must be one of"},
		{`{"policies":[{"id":"a","target":["*"],"action":{"type":"REQUIRE_APPROVAL"}}]}`,
			`did you mean "REQUIRES_APPROVAL"?`},
		{strings.Replace(rule(`"name":""`), "[{", `[{"id":"a","target":"*","action":{"type":"AUTH_FAILED"}},{`, 1),
			`two rules have the id "a"`},
		{rule(`"wen":{}`), `policies["a"] has an unknown key "wen"; did you mean "when"?`},
		{rule(`"when":{}`), "when.operator must be one of"},
		{rule(`"when":` + group("any")), "at least one condition"},
		{rule(`"when":` + group("any", `{"feild":"a"}`)), `when.conditions[0] has an unknown key "feild"`},
		{rule(`"when":` + when("a startswith 1")), `did you mean "starts_with"?`},
		{rule(`"when":` + when("a..b exists")), "must be a name or a path"},
		{rule(`"when":` + when("a exists false")), "takes no value"},
		{rule(`"when":` + when("a ==")), "needs a value"},
		{rule(`"when":` + when(`a > "x"`)), "must be a number"},
		{rule(`"when":` + when(`a in "x"`)), "must be an array"},
		{rule(`"when":` + when(`a matches "(?=x)"`)), "regular expression"},
		{rule(`"when":` + when(`a matches @b`)), "not a value_field"},
		{rule(`"when":` + when(`a before "today"`)), "must be a time"},
		{rule(`"when":` + when(`a between [5,1]`)), "the lower first"},
		{rule(`"limit":{"per":"1h"}`), "limit.max must be a number"},
		{rule(`"limit":{"max":-1,"per":"1h"}`), "limit.max must be a number"},
		{rule(`"limit":{"max":1,"per":"day"}`), "limit.per must be a duration"},
	} {
		if _, err := Parse("p.json", []byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) ||
			strings.Contains(err.Error(), "hooks.example") {
			t.Errorf("%s: got %v, want %s", c[0], err, c[1])
		}
	}
}
