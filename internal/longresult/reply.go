package longresult

import (
	"context"
	"crypto/rand"
	"io"
	"time"

	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/text/payload"
)

// KeepReply stores the body of a call that is running, for as long as the journal then has its result.
// Like that result, it is not encrypted, and is reached only through its call.
func KeepReply(ctx context.Context, db *store.DB, callID string, body io.Reader, size int64) (*payload.Parts, error) {
	r := row{id: callID + "." + rand.Text(), callID: callID, bytes: size, expires: store.Now().Add(time.Minute)}
	return &payload.Parts{ID: r.id, Bytes: size}, (&stored{db: db}).put(ctx, r, body)
}

// CopyReply writes out a body that KeepReply stored.
func CopyReply(ctx context.Context, db *store.DB, w io.Writer, parts *payload.Parts) error {
	return (&stored{db: db}).copy(ctx, w, row{id: parts.ID, bytes: parts.Bytes})
}

// ReadReply returns a body that KeepReply stored, or nil if it is not all there.
func ReadReply(tx *store.Tx, parts *payload.Parts) ([]byte, error) {
	body := make([]byte, 0, parts.Bytes)
	err := tx.Each(func(r store.Row) error {
		var part []byte
		err := r.Scan(&part)
		body = append(body, part...)
		return err
	}, `SELECT data FROM long_result_parts WHERE id = ? ORDER BY n`, parts.ID)
	if int64(len(body)) != parts.Bytes {
		return nil, err
	}
	return body, err
}
