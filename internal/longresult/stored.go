package longresult

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/errand/errand/internal/store"
)

const (
	// Each part has a transaction of its own, so that a long result holds no connection or lock for long.
	partBytes = 1 << 20
	// A caller waits no longer than this for its handle to be stored.
	putTimeout = 10 * time.Second
)

var errGone = errors.New("it is no longer stored")

// stored keeps results in the store. No decision rests on them, so they take no lock.
type stored struct {
	db      *store.DB
	sealer  Sealer // nil for replies
	project string
}

// row describes a result. It is stored before the parts, so that pruning finds those of a process that was killed.
type row struct {
	id, callID string
	owner      Owner
	more       bool
	bytes      int64
	expires    store.Time
}

func partName(id string, n int64) string { return fmt.Sprintf("long result %s %d", id, n) }

func (s *stored) put(ctx context.Context, r row, contents io.Reader) error {
	err := s.db.Append(ctx, func(tx *store.Tx) error {
		return tx.Exec(`INSERT INTO long_results (id, project, tenant, caller, call_id, more, bytes, expires_at)
			VALUES (?,?,?,?,?,?,?,?)`,
			r.id, s.project, r.owner.Tenant, r.owner.Name, r.callID, r.more, r.bytes, r.expires)
	})
	part := make([]byte, min(r.bytes, partBytes))
	for n := int64(0); err == nil && n*partBytes < r.bytes; n++ {
		part = part[:min(r.bytes-n*partBytes, partBytes)]
		if _, err = io.ReadFull(contents, part); err == nil {
			err = s.putPart(ctx, r.id, n, part)
		}
	}
	return err
}

func (s *stored) putPart(ctx context.Context, id string, n int64, part []byte) (err error) {
	if s.sealer != nil {
		part, err = s.sealer.Seal(ctx, partName(id, n), part)
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	return s.db.Append(ctx, func(tx *store.Tx) error {
		return tx.Exec(`INSERT INTO long_result_parts (id, n, data) VALUES (?,?,?)`, id, n, part)
	})
}

// copy writes out a result's parts.
func (s *stored) copy(ctx context.Context, w io.Writer, r row) error {
	for n := int64(0); n*partBytes < r.bytes; n++ {
		var part []byte
		err := s.db.Read(ctx, func(tx *store.Tx) error {
			_, err := tx.Get([]any{&part}, `SELECT data FROM long_result_parts WHERE id = ? AND n = ?`, r.id, n)
			return err
		})
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if part == nil {
			return errGone
		}
		if s.sealer != nil {
			part, err = s.sealer.Open(ctx, partName(r.id, n), part)
		}
		if err != nil {
			return err
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func (s *stored) putResult(ctx context.Context, owner Owner, handle string, r Result) error {
	ctx, cancel := context.WithTimeout(ctx, putTimeout)
	defer cancel()
	size := int64(len(r.Data))
	if err := s.makeRoom(ctx, owner, size); err != nil {
		return err
	}
	described := row{id: handle, owner: owner, more: r.More, bytes: size, expires: store.Now().Add(life)}
	return s.put(ctx, described, bytes.NewReader(r.Data))
}

// makeRoom removes an owner's results that have expired, or that the new one would put past the limit.
func (s *stored) makeRoom(ctx context.Context, owner Owner, size int64) error {
	return remove(ctx, s.db, `SELECT id FROM (
		SELECT id, expires_at, sum(bytes) OVER (ORDER BY expires_at DESC, id) AS total FROM long_results
		WHERE tenant = ? AND caller = ? AND project = ? AND call_id = '') own WHERE total > ? OR expires_at <= ?`,
		owner.Tenant, owner.Name, s.project, maxBytes-size, store.Now())
}

func (s *stored) getResult(ctx context.Context, owner Owner, handle string) (*Result, error) {
	r, found := row{id: handle}, false
	err := s.db.Append(ctx, func(tx *store.Tx) (err error) {
		found, err = tx.Get([]any{&r.more, &r.bytes}, `UPDATE long_results SET expires_at = ?
			WHERE id = ? AND project = ? AND tenant = ? AND caller = ? AND expires_at > ? RETURNING more, bytes`,
			store.Now().Add(life), handle, s.project, owner.Tenant, owner.Name, store.Now())
		return err
	})
	if err != nil || !found {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, r.bytes))
	if err := s.copy(ctx, data, r); errors.Is(err, errGone) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &Result{Data: data.Bytes(), More: r.more}, nil
}

// Prune removes some of what has expired. A reply stays for as long as the journal has its call's result.
func Prune(ctx context.Context, db *store.DB) error {
	return remove(ctx, db, `SELECT id FROM long_results WHERE expires_at <= ?
		AND (SELECT live OR result IS NOT NULL FROM calls WHERE calls.id = call_id) IS NOT TRUE LIMIT 1000`, store.Now())
}

// remove deletes the results whose ids a query gives, each in a transaction of its own.
func remove(ctx context.Context, db *store.DB, query string, args ...any) error {
	var ids []*string
	err := db.Read(ctx, func(tx *store.Tx) (err error) {
		ids, err = store.All(tx, func(id *string) []any { return []any{id} }, query, args...)
		return err
	})
	for i := 0; i < len(ids) && err == nil && ctx.Err() == nil; i++ {
		err = db.Append(ctx, func(tx *store.Tx) error {
			return errors.Join(tx.Exec(`DELETE FROM long_results WHERE id = ?`, *ids[i]),
				tx.Exec(`DELETE FROM long_result_parts WHERE id = ?`, *ids[i]))
		})
	}
	return err
}
