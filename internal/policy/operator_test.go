package policy

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

func freeForm() *tool.Tool {
	return &tool.Tool{ID: "t.call", Method: "POST", Path: "/x", Bodies: []tool.Body{{ContentType: "application/json"}}}
}

func ruleWith(t testing.TB, members string) *Set {
	t.Helper()
	set, err := Parse("policies.json",
		[]byte(`{"policies":[{"id":"r","target":["*"],`+members+`,"action":{"type":"POLICY_BLOCKED"}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func find(t *testing.T, tl *tool.Tool, members, args string) Finding {
	t.Helper()
	parsed, err := doc.ParseObject("args", []byte(args))
	if err != nil {
		t.Fatal(err)
	}
	call, err := request.Bind(tl, parsed, request.Options{NoValidate: true})
	if err != nil {
		t.Fatalf("%s: %v", args, err)
	}
	return ruleWith(t, members).Judge(Call{Tool: tl.ID, Args: call})[0]
}

func resultOf(f Finding) string {
	if f.Err != nil {
		return "error"
	}
	return map[bool]string{true: "fires", false: "passes"}[f.Matches]
}

func TestEveryOperator(t *testing.T) {
	const noon, one = `"2030-01-01T12:00:00Z"`, `"2030-01-01T13:00:00Z"`
	// Each of fires, passes and errs is a list of values of the field.
	table := []struct{ operator, value, fires, passes, errs string }{
		{"==", `500`, `500, 500.0, 5e2, "500", " +0500. ", [1, 500]`,
			`501, "five", 500.0000000000000000001, null, true, {}, []`, ``},
		{"==", `9007199254740993`, `9007199254740993`, `9007199254740992`, ``},
		{"==", `"main"`, `"main", ["main"]`, `"Main", "main2", {"a":"main"}`, ``},
		{"==", `true`, `true, "true", "True", 1, "1", "on"`, `false, "false", 0, "", null`, `"perhaps", 2, {}`},
		{"==", `null`, `null`, `0, "", "<nil>"`, ``},
		{"==", `["a",1]`, `["a","1"]`, `["a"], "a", [1,"a"]`, ``},
		{"==", `{"a":1}`, `{"a":1.0}`, `{"a":1,"b":2}, {"b":1}`, ``},
		{"!=", `"main"`, `"dev", null, ["main","dev"], [], {}`, `"main", ["main"]`, ``},
		{">", `500`, `501, "501", 500.0000000000000000001, 1e999999999, [1, 501]`,
			`500, "5e2", -501, 1e-999999999, null`, `"many", "", "0x1ff", "1,000", "NaN", "Infinity", true, {}, [501, "x"]`},
		{">", `"0.3"`, `0.30000000000000004`, `0.3`, ``},
		{">=", `500`, `500, "500.00", 501`, `499.999`, `"x"`},
		{"<", `0`, `-1, "-.5", -1e-400`, `0, -0.0, 1`, `"x"`},
		{"<=", `0`, `0, "-0", -1`, `1e-400`, `"x"`},
		{"in", `["a", 2]`, `"a", 2, "2.0", ["z","a"]`, `"b", 3, null, []`, ``},
		{"not_in", `["a", 2]`, `"b", ["a","z"], null`, `"a", "2", ["a", 2]`, ``},
		{"contains", `"bank"`, `"core-banking", ["x","a bank"], {"a":{"b":"bank"}}, {"bank":1}`, `"Bank", [], 5, null`, ``},
		{"contains", `"map[a:1 b:map[c:x] d:[true <nil>]]"`, `{"d":[true,null],"b":{"c":"x"},"a":1.0}`, `{"a":1}`, ``},
		{"contains", `1000`, `1e3, ["1.0e3"]`, `100`, ``},
		{"not_contains", `"OK"`, `"no", ["a"], null`, `"is OK", ["a","OK"]`, ``},
		{"starts_with", `"prod-"`, `"prod-db", ["dev","prod-db"]`, `"my-prod-db", null`, ``},
		{"starts_with", `"map[a:"`, `{"b":1,"a":2}`, `{"b":1}`, ``},
		{"ends_with", `"00"`, `"100", 1e2`, `"001", 1.00`, ``},
		{"matches", `"delete|^rm\\b"`, `"please delete it", "rm -r", {"k":"delete"}`, `"Delete", "form"`, ``},
		{"exists", ``, `0, "", false, [], null`, ``, ``},
		{"not_exists", ``, `null`, `0, "", false, []`, ``},
		{"empty", ``, `"", " ", [], [""], {}, null`, `0, false, "a", [0], {"a":1}`, ``},
		{"not_empty", ``, `0, false, "a"`, `"", [], {}, null`, ``},
		{"before", noon, `"2030-01-01T11:59:59.999Z", "2030-01-01T13:00:00+02:00", "2030-01-01"`,
			noon + `, "2030-01-01T11:00:00-02:00"`, `"noon", 1893499200, "2030-01-01T11:00:00"`},
		{"after", noon, one + `, "2030-01-01t12:00:01z"`, noon, `"noon"`},
		{"between", `[` + noon + `,` + one + `]`, noon + `,` + one + `, "2030-01-01T14:30:00+02:00"`,
			`"2030-01-01T13:00:01Z", "2030-01-01"`, `5`},
		{"between", `[1, 5]`, `1, "5"`, `0, 5.1`, noon},
		{"outside", `[` + noon + `,` + one + `]`, `"2030-01-01T13:00:01Z", "2030-01-01"`, noon + `,` + one + `, null`, `"x"`},
	}
	untested := Operators()
	for _, row := range table {
		untested = slices.DeleteFunc(untested, func(op string) bool { return op == row.operator })
		when := `"when":{"field":"body.v","operator":"` + row.operator + `"`
		if row.value != "" {
			when += `,"value":` + row.value
		}
		when += "}"
		for want, list := range map[string]string{"fires": row.fires, "passes": row.passes, "error": row.errs} {
			var values []json.RawMessage
			if err := json.Unmarshal([]byte("["+list+"]"), &values); err != nil {
				t.Fatal(err)
			}
			for _, v := range values {
				if got := resultOf(find(t, freeForm(), when, `{"body":{"v":`+string(v)+`}}`)); got != want {
					t.Errorf("%s %s %s: %s, want %s", v, row.operator, row.value, got, want)
				}
			}
		}
		onMissing := slices.Contains(strings.Fields("!= not_in not_contains not_exists empty"), row.operator)
		if f := find(t, freeForm(), when, `{"body":{}}`); f.Matches != onMissing || f.Err != nil {
			t.Errorf("%s on a missing field: %s", row.operator, resultOf(f))
		}
	}
	if len(untested) > 0 {
		t.Errorf("no row for %v", untested)
	}
}
