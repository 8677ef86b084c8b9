package throttle

import (
	"testing"
	"time"

	"github.com/errand/errand/internal/store"
)

func TestResetCountsOnlyWhatStillHolds(t *testing.T) {
	db := store.New(t.TempDir())
	defer db.Close()
	var cleared int64
	err := db.Write(t.Context(), nil, func(tx *store.Tx) (err error) {
		err = tx.Exec(`INSERT INTO limits (id, integration, state, expires_at)
			VALUES ('over', 'shop', '{}', 1), ('live', 'shop', '{}', ?)`, time.Now().Add(time.Hour).UnixMilli())
		if err == nil {
			cleared, err = Reset(tx, "")
		}
		return err
	})
	if cleared != 1 || err != nil {
		t.Errorf("cleared %d: %v", cleared, err)
	}
}
