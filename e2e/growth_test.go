//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errand/errand"
	"github.com/errand/errand/e2e/rig"
)

const (
	settledRows = 30_000
	openRows    = 1_000
	oldRows     = 30
)

// growingStore is a team's store that fills up under a replica that keeps running.
type growingStore struct {
	t       *testing.T
	owner   user
	conn    *pgx.Conn
	replica *rig.Replica
	client  *errand.Runtime
}

func newGrowingStore(t *testing.T) *growingStore {
	database := newDatabase(t, sharedPostgres(t))
	// With one connection, a plan that is kept is met again.
	owner := withThings(t, serve(t, answerOK), "ERRAND_DATABASE_URL="+database+"?pool_max_conns=1",
		"ERRAND_VAULT_KEY="+strings.Repeat("k", 40))
	owner.putFile(".errand/integrations/policies.json", `{"policies": [{"id": "a", "target": ["things.*"],
		"when": {"field": "body.limited", "operator": "==", "value": true},
		"limit": {"max": 1000, "per": "24h"}, "action": {"type": "QUOTA_EXCEEDED"}}]}`)
	token, err := teamOf(owner).Token(t.Context(), "bot", "agent")
	check(t, err)
	replica, err := teamOf(owner).Serve(t.Context(), io.Discard)
	check(t, err)
	t.Cleanup(func() { replica.Stop(os.Kill) })
	client, err := errand.Open(errand.Options{Server: replica.URL, Token: token, Home: t.TempDir(), Confined: true})
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return &growingStore{t, owner, connectTo(t, database), replica, client}
}

func (s *growingStore) exec(statement string) {
	s.t.Helper()
	_, err := s.conn.Exec(s.t.Context(), statement)
	check(s.t, err)
}

// write makes each kind often enough for PostgreSQL to keep a plan. A model's are checked for look-alikes and repeats.
func (s *growingStore) write(round string) {
	for n := range 8 {
		name := fmt.Sprint(round, n)
		for _, req := range []errand.Request{
			{Tool: "things.create", Args: map[string]any{"body": map[string]any{"id": name}}},
			{Tool: "things.create", Key: name, Args: map[string]any{"body": map[string]any{"id": name, "limited": true}}},
			{Code: `return call("things.create", {body: {step: "` + name + `"}})`, Key: "run " + name},
		} {
			_, err := s.client.Exec(s.t.Context(), req)
			check(s.t, err)
		}
	}
}

// copyRow adds copies of a table's first row. Changes are pairs for jsonb_build_object, in which n counts the copies.
func (s *growingStore) copyRow(table string, copies int, changes string) {
	s.t.Helper()
	s.exec(fmt.Sprintf(`SET errand.format = 'any'; INSERT INTO %[1]s SELECT copy.*
		FROM (SELECT to_jsonb(%[1]s) AS first FROM %[1]s LIMIT 1) one, generate_series(1, %[2]d) n,
		jsonb_populate_record(NULL::%[1]s, first || jsonb_build_object(%[3]s)) copy`, table, copies, changes))
}

func (s *growingStore) addSettled() {
	const hashes = `'same', md5('same' || n), 'seq', -n, `
	s.copyRow("calls", settledRows, hashes+`'id', 'call_z' || n, 'wire', md5('wire' || n), 'result', NULL`)
	s.copyRow("runs", settledRows, hashes+`'id', 'run_z' || n`)
	s.copyRow("attempts", settledRows, `'seq', -n, 'call_id', 'call_z' || n`)
	s.copyRow("call_names", settledRows, `'name', md5(n::text), 'call_id', 'call_z' || n`)
	s.copyRow("run_names", settledRows, `'name', md5(n::text), 'run_id', 'run_z' || n`)
	s.copyRow("run_steps", settledRows, `'run_id', 'run_z' || n, 'call_id', 'call_z' || n`)
	s.exec(fmt.Sprintf(`INSERT INTO batch_records SELECT 'batch_z', n, 1e15 FROM generate_series(1, %d) n`, settledRows))
}

// addOld adds records that are due to be pruned.
func (s *growingStore) addOld() {
	const old = `'same', md5('old' || n), 'seq', -n, 'live', FALSE, 'state', 'succeeded', `
	s.copyRow("calls", oldRows, old+`'id', 'call_00' || n, 'keep_until', 1, 'result_until', 1`)
	s.copyRow("runs", oldRows, old+`'id', 'run_00' || n, 'updated_at', 1`)
	s.copyRow("call_names", oldRows, `'name', 'old' || n, 'call_id', 'call_00' || n, 'expires_at', 1`)
	s.copyRow("run_names", oldRows, `'name', 'old' || n, 'run_id', 'run_00' || n, 'expires_at', 1`)
	s.exec(fmt.Sprintf(`INSERT INTO batch_records SELECT 'batch_00', n, 1 FROM generate_series(1, %[1]d) n;
		INSERT INTO long_results SELECT n, '', '', '', 'call_z' || n, FALSE, 0, 1 FROM generate_series(1, %[1]d) n`, oldRows))
}

func (s *growingStore) oldLeft() (n int) {
	check(s.t, s.conn.QueryRow(s.t.Context(), `SELECT count(*) FROM (SELECT 1 FROM long_results
		UNION ALL SELECT 1 FROM calls WHERE keep_until = 1 UNION ALL SELECT 1 FROM runs WHERE updated_at = 1
		UNION ALL SELECT 1 FROM call_names WHERE expires_at = 1 UNION ALL SELECT 1 FROM run_names WHERE expires_at = 1
		UNION ALL SELECT 1 FROM batch_records WHERE expires_at = 1) old`).Scan(&n))
	return n
}

func (s *growingStore) addRunning() {
	s.copyRow("calls", openRows, `'id', 'call_y' || n, 'same', md5('y' || n), 'wire', md5('yy' || n), 'seq', -n,
		'state', 'running', 'live', TRUE`)
	s.exec(fmt.Sprintf(`INSERT INTO leases SELECT 'call_y' || n, '', 1e15 FROM generate_series(1, %d) n`, openRows))
}

// readsAtMost checks how many rows and index entries of each table were read since it was last called.
func (s *growingStore) readsAtMost(what string, most int) {
	s.t.Helper()
	ctx := s.t.Context()
	for others := 1; others > 0; time.Sleep(20 * time.Millisecond) { // a connection reports its figures as it ends
		check(s.t, s.conn.QueryRow(ctx, `SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = 'errand'`).Scan(&others))
	}
	var tables string
	check(s.t, s.conn.QueryRow(ctx, `SELECT coalesce(string_agg(n || ' of ' || relname, ', '), '') FROM
		(SELECT relname, seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relid = t.relid) AS n
		FROM pg_stat_user_tables t) reads WHERE n > $1`, most).Scan(&tables))
	if tables != "" {
		s.t.Errorf("%s read %s", what, tables)
	}
	s.exec(`SELECT pg_stat_reset()`)
}

// PostgreSQL plans by its statistics, which are always behind a busy store.
func TestWorkDoesNotGrowWithTheStore(t *testing.T) {
	t.Parallel()
	for _, analysed := range []string{"never", "when it was empty", "when it was small", "when no call was open"} {
		t.Run("analysed "+analysed, func(t *testing.T) {
			s := newGrowingStore(t)
			analyse := func(when string) {
				if when == analysed {
					s.exec(`ANALYZE`)
				}
			}
			analyse("when it was empty")
			s.write("first")
			analyse("when it was small")
			s.write("second")
			s.addSettled()
			analyse("when no call was open")
			s.addRunning()
			if analysed == "when it was empty" {
				time.Sleep(5 * time.Second) // for as long as a plan is kept
			}
			s.write("third")
			s.replica.Stop(os.Interrupt)
			// One write in 500 also prunes, which looks at each open call.
			s.readsAtMost("the writes", 8*openRows)

			s.addOld()
			s.owner.Env = append(s.owner.Env, fmt.Sprint("ERRAND_AUDIT_ROWS=", settledRows))
			s.owner.run("audit", "prune")
			s.readsAtMost("pruning", settledRows/2)
			if left := s.oldLeft(); left != 0 {
				t.Errorf("pruning left %d old rows", left)
			}
		})
	}
}
