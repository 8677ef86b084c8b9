package approval

import (
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/store"
)

// Waiting is an approval without its request, which may be large.
type Waiting struct {
	ID          string     `json:"id"`
	Tool        string     `json:"tool"`
	Tenant      string     `json:"tenant,omitempty"`
	Message     string     `json:"message"`
	RequestedBy string     `json:"requested_by,omitempty"`
	RequestedAt store.Time `json:"requested_at"`
	Bytes       int64      `json:"bytes"` // of the request
}

func (w *Waiting) fields() []any {
	return []any{&w.ID, &w.Tool, &w.Tenant, &w.Message, &w.RequestedBy, &w.RequestedAt, &w.Bytes}
}

// Queue returns the oldest approvals within a scope that are pending, or else approved and not used, and counts them
// all. An approved one that belongs to a run is left out, since it is the run that waits.
func Queue(tx *store.Tx, s audit.Scope, status Status, limit int) (first []*Waiting, count int, err error) {
	const where = ` FROM approvals WHERE expires_at > ? AND status = ? AND (status = 'pending' OR run_id = '')
		AND (project = ? OR ? = '') AND (tenant = ? OR ? = '')`
	args := []any{store.Now(), status, s.Project, s.Project, s.Tenant, s.Tenant}
	if _, err := tx.Get([]any{&count}, `SELECT count(*)`+where, args...); err != nil {
		return nil, 0, err
	}
	first, err = store.All(tx, (*Waiting).fields, `SELECT id, tool, tenant, message, requested_by, requested_at,
		coalesce((SELECT octet_length(sealed) FROM kept WHERE kept.id = approvals.id), octet_length(request))`+where+`
		ORDER BY requested_at, id LIMIT ?`, append(args, limit)...)
	return first, count, err
}

// Same returns the hash by which an approval's request is known.
func Same(tx *store.Tx, id string) (same string, err error) {
	_, err = tx.Get([]any{&same}, `SELECT same FROM approvals WHERE id = ?`, id)
	return same, err
}

// Lately returns the newest approvals of one tool, for exactly one tenant or none, that were asked for since a time.
func Lately(tx *store.Tx, project, tenant, tool string, since store.Time, limit int) ([]*Approval, error) {
	return find(tx, store.Now(), `id >= ? AND project || '' = ? AND tenant = ? AND tool = ? ORDER BY id DESC LIMIT ?`,
		store.FirstID("apr", since), project, tenant, tool, limit) // the order of ids is the better index
}
