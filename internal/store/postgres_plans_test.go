package store

import "testing"

func TestWithoutJoins(t *testing.T) {
	for query, want := range map[string]string{
		"a IN (?, ?) AND b = (SELECT 1)":      "",
		"a NOT IN (SELECT b FROM t)":          "",
		"a JOIN (SELECT b FROM t) u":          "",
		"a IN\n\t(SELECT max(b) FROM t) OR c": "a = ANY(ARRAY(SELECT max(b) FROM t)) OR c",
		"a NOT IN (SELECT b FROM t WHERE c IN (SELECT d FROM u))": "a NOT IN " +
			"(SELECT b FROM t WHERE c = ANY(ARRAY(SELECT d FROM u)))",
		"a IN (SELECT b FROM t WHERE c IN (SELECT (SELECT 1))) AND e IN (SELECT 2)": "a = ANY(ARRAY" +
			"(SELECT b FROM t WHERE c = ANY(ARRAY(SELECT (SELECT 1))))) AND e = ANY(ARRAY(SELECT 2))",
	} {
		if want == "" {
			want = query
		}
		if got := withoutJoins(query); got != want {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}
