package store

import (
	"strings"
	"time"
)

// PostgreSQL plans by statistics, and keeps a plan until it next gathers them. For a busy store they say that there
// are no leases and no open calls, or that a table is as small as it once was. So each transaction says how its
// statements are to be planned, with one of these at the end of its first SELECT. docs/locks.md has the rules.
const (
	// byIndex is for statements that are written for their indexes. They are planned as SQLite would plan them.
	byIndex = ", set_config('plan_cache_mode', 'force_generic_plan', TRUE)" +
		", set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE)" +
		", set_config('enable_hashjoin', 'off', TRUE), set_config('enable_mergejoin', 'off', TRUE)" +
		// So it reads the fewest rows, even of a table that fits one page. Such costs would set off the next two.
		", set_config('cpu_tuple_cost', '100', TRUE)" +
		", set_config('jit', 'off', TRUE), set_config('max_parallel_workers_per_gather', '0', TRUE)"
	// afresh is for lists, figures and migrations. It plans for the values and the tables as they are, and keeps nothing.
	afresh = ", set_config('plan_cache_mode', 'force_custom_plan', TRUE)"
)

// For a table that is known to be empty all plans are alike, so none is kept for longer than this.
const planLasts = 5 * time.Second

func (p plan) byIndex() bool { return p.mode != reading && !p.exclusive() }

// dropOldPlans has the connection plan its statements again, if that is due.
func (s *postgresSession) dropOldPlans() {
	const key = "planned at"
	data := s.conn.PgConn().CustomData()
	planned, used := data[key].(time.Time)
	if used && time.Since(planned) < planLasts {
		return
	}
	if data[key] = time.Now(); used {
		s.queue = append(s.queue, statement{query: "DISCARD PLANS"})
	}
}

// withoutJoins turns each `IN (SELECT …)` into `= ANY(ARRAY(SELECT …))`, which runs the inner query once.
// As a join it might be run for each row of a table that is thought to be empty.
func withoutJoins(query string) string {
	before, after, found := strings.Cut(query, "(SELECT ")
	if !found {
		return query
	}
	column, isIn := strings.CutSuffix(strings.TrimRight(before, " \t\n"), " IN")
	if !isIn || strings.HasSuffix(column, " NOT") {
		return before + "(SELECT " + withoutJoins(after)
	}
	end := 0
	for open := 1; open > 0 && end < len(after); end++ { // no query has a bracket in a string
		switch after[end] {
		case '(':
			open++
		case ')':
			open--
		}
	}
	return column + " = ANY(ARRAY(SELECT " + withoutJoins(after[:end]) + ")" + withoutJoins(after[end:])
}
