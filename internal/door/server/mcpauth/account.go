package mcpauth

import (
	_ "embed"
	"net/http"
	"strings"

	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/store"
)

//go:embed account.html
var accountText string

// accountPage says who is signed in, and what they have granted.
type accountPage struct {
	Who     access.Principal
	Grants  []Grant
	Problem string
}

func (s *Server) showAccount(w http.ResponseWriter, r *http.Request) {
	p := access.From(r.Context())
	_, key := p.Holder()
	grants, err := listGrants(r.Context(), s.db, ` AND holder_key = ?`, key)
	if err != nil {
		s.storeIsDown(w, p, err)
		return
	}
	s.account.Show(w, http.StatusOK, accountPage{Who: p, Grants: grants})
}

// endOwnGrant answers alike for any id, so a second click does no harm, and it tells nothing of another's grants.
func (s *Server) endOwnGrant(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	p := access.From(r.Context())
	_, key := p.Holder()
	id := strings.ToValidUTF8(strings.ReplaceAll(r.PostFormValue("end"), "\x00", ""), "") // PostgreSQL takes only text
	err := s.db.Durable(r.Context(), store.Key("grant", id), func(tx *store.Tx) error {
		return tx.Exec(`DELETE FROM mcp_grants WHERE id = ? AND holder_key = ?`, id, key)
	})
	if err != nil {
		s.storeIsDown(w, p, err)
		return
	}
	access.SeeOther(w, access.AccountPath)
}

func (s *Server) storeIsDown(w http.ResponseWriter, p access.Principal, cause error) {
	s.onOutage(cause)
	const problem = "the server's store is not available, and nothing has changed. Try again shortly"
	s.account.Show(w, http.StatusServiceUnavailable, accountPage{Who: p, Problem: problem})
}
