package rig

import (
	"os"
	"path/filepath"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/door/server/access"
	"github.com/errand/errand/internal/policy/approval"
	"github.com/errand/errand/internal/store"
)

// AddWorkflows imports an Arazzo file over the shop, and enables its workflows as <name>.*.
func (r *Rig) AddWorkflows(name, arazzo string) {
	r.t.Helper()
	source := filepath.Join(r.Project.Root, name+".arazzo.yaml")
	r.must(os.WriteFile(source, []byte(arazzo), 0o600))
	c := catalog.Open(r.Project, r.Home)
	defer c.Close()
	_, err := c.Import(r.t.Context(), catalog.ImportOptions{Source: source, Name: name})
	r.must(err)
	_, err = c.Enable(r.t.Context(), []string{name + ".*"}, false)
	r.must(err)
}

// AddScript saves a script, and enables it as scripts.<name>.
func (r *Rig) AddScript(name, code string) {
	r.t.Helper()
	r.must(os.MkdirAll(r.Project.Path("scripts"), 0o700))
	r.must(os.WriteFile(r.Project.Path("scripts/"+name+".js"), []byte(code), 0o600))
	c := catalog.Open(r.Project, r.Home)
	defer c.Close()
	_, err := c.Enable(r.t.Context(), []string{"scripts." + name}, false)
	r.must(err)
}

// SetRules replaces the project's rules with these JSON objects, which commas separate.
func (r *Rig) SetRules(rules string) {
	r.t.Helper()
	file := filepath.Join(r.Project.Dir, "integrations", "policies.json")
	r.must(os.WriteFile(file, []byte(`{"policies":[`+rules+`]}`), 0o600))
}

// AdminToken makes a token that a server on this store accepts.
func (r *Rig) AdminToken() string {
	r.t.Helper()
	_, secret, err := access.CreateToken(r.t.Context(), r.DB, access.Principal{Name: "admin", Role: access.Admin}, 0)
	r.must(err)
	return string(secret)
}

// Approve does what `approvals approve` does.
func (r *Rig) Approve(id string) error {
	return r.DB.Write(r.t.Context(), nil, func(tx *store.Tx) error {
		_, err := approval.Approve(tx, id, "ann", "")
		return err
	})
}

// LatestAudit returns the last n rows, newest first.
func (r *Rig) LatestAudit(n int) (rows []*audit.Attempt) {
	r.t.Helper()
	r.must(r.DB.Read(r.t.Context(), func(tx *store.Tx) (err error) {
		rows, err = audit.List(tx, audit.Filter{}, n)
		return err
	}))
	return rows
}

func (r *Rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
