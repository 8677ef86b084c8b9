package longresult_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/internal/longresult"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/testing/rig"
)

var ada = longresult.Owner{Tenant: "acme", Name: "ada"}

// inStore returns the cache of one more process.
func inStore(r *rig.Rig) *longresult.Cache {
	s := r.Service(r.Project, nil)
	return longresult.InStore(s.DB, s.Credentials, s.Name)
}

func has(t *testing.T, c *longresult.Cache, owner longresult.Owner, handle string) bool {
	t.Helper()
	got, err := c.Get(t.Context(), owner, handle)
	if err != nil {
		t.Fatal(err)
	}
	return got != nil
}

func storedParts(t *testing.T, r *rig.Rig) (parts []*[]byte) {
	t.Helper()
	err := r.DB.Read(t.Context(), func(tx *store.Tx) (err error) {
		parts, err = store.All(tx, func(p *[]byte) []any { return []any{p} }, `SELECT data FROM long_result_parts`)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return parts
}

func TestAResultIsItsOwnersForAnHourAfterEachRead(t *testing.T) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	data := []byte(`"` + strings.Repeat("private ", 300_000) + `"`)
	for _, where := range []string{"memory", "store"} {
		rig.Run(t, where, `{}`, func(t *testing.T, r *rig.Rig) {
			writer := longresult.InMemory()
			reader := writer
			if where == "store" {
				writer, reader = inStore(r), inStore(r)
			}
			handle := writer.Put(t.Context(), ada, longresult.Result{Data: data, More: true})
			for range 2 {
				time.Sleep(59 * time.Minute)
				got, err := reader.Get(t.Context(), ada, handle)
				if err != nil || got == nil || !bytes.Equal(got.Data, data) || !got.More {
					t.Fatalf("the result is not as it was put: %v", err)
				}
			}
			for _, other := range []longresult.Owner{{Tenant: "acme", Name: "bob"}, {Name: "ada"}, {}} {
				rig.Equal(t, "false", has(t, reader, other, handle))
			}
			rig.Equal(t, "false", has(t, reader, ada, "res_\x00\xffa"))
			for _, part := range storedParts(t, r) {
				rig.Equal(t, "false", bytes.Contains(*part, []byte("private")))
			}
			time.Sleep(61 * time.Minute)
			rig.Equal(t, "false <nil>", has(t, reader, ada, handle), longresult.Prune(t.Context(), r.DB))
			rig.Equal(t, "0", len(storedParts(t, r)))
		})
	}
}

func TestOneOwnerPushesOutOnlyTheirOwnResults(t *testing.T) {
	t.Setenv("ERRAND_VAULT_KEY", strings.Repeat("k", 32))
	bob, small := longresult.Owner{Name: "bob"}, longresult.Result{Data: []byte("1")}
	rig.Run(t, "memory", `{}`, func(t *testing.T, _ *rig.Rig) {
		c, large := longresult.InMemory(), longresult.Result{Data: make([]byte, 50<<20)}
		bobs := c.Put(t.Context(), bob, small)
		first, second := c.Put(t.Context(), ada, large), c.Put(t.Context(), ada, large)
		c.Put(t.Context(), ada, large)
		rig.Equal(t, "true false true", has(t, c, bob, bobs), has(t, c, ada, first), has(t, c, ada, second))
	})
	rig.Run(t, "store", `{}`, func(t *testing.T, r *rig.Rig) {
		c := inStore(r)
		bobs, first := c.Put(t.Context(), bob, small), c.Put(t.Context(), ada, small)
		time.Sleep(time.Second)
		err := r.DB.Append(t.Context(), func(tx *store.Tx) error { // in place of storing that much
			return tx.Exec(`UPDATE long_results SET bytes = ? WHERE id = ?`, 128<<20, first)
		})
		second := c.Put(t.Context(), ada, small)
		rig.Equal(t, "<nil> true true 2", err, has(t, c, bob, bobs), has(t, c, ada, second), len(storedParts(t, r)))
	})
}

func TestAResultThatTheStoreCannotTakeStaysWithItsProcess(t *testing.T) {
	rig.Run(t, "a key that is too short", `{}`, func(t *testing.T, r *rig.Rig) {
		t.Setenv("ERRAND_VAULT_KEY", "short")
		c := inStore(r)
		handle := c.Put(t.Context(), ada, longresult.Result{Data: []byte("1")})
		rig.Equal(t, "true false", has(t, c, ada, handle), has(t, inStore(r), ada, handle))
	})
}
