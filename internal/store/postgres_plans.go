package store

// PostgreSQL plans by statistics, and keeps a plan until it next gathers them. For a busy store they say that there
// are no leases and no open calls, or that a table is as small as it once was. So each transaction says how its
// statements are to be planned, with one of these at the end of its first SELECT. docs/locks.md has the rules.
const (
	// byIndex is for statements that are written for their indexes. Each is planned once, as SQLite would plan it.
	byIndex = ", set_config('plan_cache_mode', 'force_generic_plan', TRUE)" +
		", set_config('enable_seqscan', 'off', TRUE), set_config('enable_bitmapscan', 'off', TRUE)" +
		", set_config('enable_hashjoin', 'off', TRUE), set_config('enable_mergejoin', 'off', TRUE)" +
		// So it reads the fewest rows, even of a table that fits one page. Such costs would set off the compiler.
		", set_config('cpu_tuple_cost', '100', TRUE), set_config('jit', 'off', TRUE)"
	// afresh is for lists, figures and migrations. It plans for the values and the tables as they are, and keeps nothing.
	afresh = ", set_config('plan_cache_mode', 'force_custom_plan', TRUE)"
)
