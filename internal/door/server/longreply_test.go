package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/longresult"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/retention"
	"github.com/errand/errand/internal/testing/rig"
)

func TestAnyReplicaGivesALongReplyAgain(t *testing.T) {
	body := `"` + strings.Repeat("a long reply ", 200_000) + `"`
	for where, policy := range map[string]string{"in memory": `{}`, "in a file": `{"max_response_bytes":1000}`} {
		t.Run(where, func(t *testing.T) {
			tm := newTeam(t, policy)
			tm.signIn(access.Admin)
			tm.Serve("application/json", body)
			order := rig.Call("orders.create", `{"body":{"item":"tea"}}`)
			order.Key, order.Tenant = "order-1", "acme"
			for _, replayed := range []bool{false, true} {
				got, err := tm.client(tm.replica(Options{}).url, nil).Exec(t.Context(), order)
				check(t, err)
				if got.SavedTo != "" {
					got.Data, err = os.ReadFile(got.SavedTo)
					check(t, err)
				}
				rig.Equal(t, fmt.Sprint("true ", replayed, " []"), string(got.Data) == body, got.Replayed, got.Warnings)
				if tm.DB.Shared() { // the next replica has a disk of its own
					check(t, os.RemoveAll(filepath.Join(tm.Home, retention.Downloads)))
				}
			}
			order.Tenant = "other"
			got, err := tm.client(tm.replica(Options{}).url, nil).Exec(t.Context(), order)
			check(t, err)
			rig.Equal(t, "false true", got.Replayed, len(got.Data) < 1000)
			tm.Saw(2, 2)

			partsAfter := func(statement string) (n int) {
				check(t, tm.DB.Append(t.Context(), func(tx *store.Tx) error { return tx.Exec(statement) }))
				check(t, longresult.Prune(t.Context(), tm.DB))
				check(t, tm.DB.Read(t.Context(), func(tx *store.Tx) error {
					_, err := tx.Get([]any{&n}, `SELECT count(*) FROM long_result_parts`)
					return err
				}))
				return n
			}
			if where == "in memory" || tm.DB.Shared() {
				rig.Equal(t, "3", partsAfter(`UPDATE long_results SET expires_at = 0`))
			}
			rig.Equal(t, "0", partsAfter(`UPDATE calls SET result = NULL`))
		})
	}
}
