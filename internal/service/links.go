package service

import (
	"context"

	"github.com/errand/errand/internal/auth/link"
)

// Links returns the project's connect links, whose pages a server shows.
func (s *Service) Links() *link.Links {
	return &link.Links{DB: s.DB, Project: s.Project, Credentials: s.Credentials,
		Target: s.target, Exchange: s.exchangeFor}
}

// CreateLink answers with the address of a page where a tenant connects their account.
func CreateLink() Op[link.Request, link.Link] {
	return newOp("POST "+connectionRoute+"/link", func(ctx context.Context, v view, q link.Request) (link.Link, error) {
		tenant, err := v.tenantFor(q.Tenant)
		if err != nil {
			return link.Link{}, err
		}
		q.Tenant = tenant
		return v.Links().Create(ctx, q)
	})
}

// Confirmation says who came back from a link, with the id that their browser brought.
type Confirmation struct {
	ID     string `json:"id"`
	Tenant string `json:"tenant,omitempty"`
}

// ConfirmLink completes a link's connection.
func ConfirmLink() Op[Confirmation, Connected] {
	return newOp("POST /v1/links/{id}/confirm", func(ctx context.Context, v view, q Confirmation) (Connected, error) {
		tenant, err := v.tenantFor(q.Tenant)
		if err != nil {
			return Connected{}, err
		}
		owner, connection, err := v.Links().Confirm(ctx, q.ID, tenant)
		if err != nil {
			return Connected{}, err
		}
		return connected(owner, connection), nil
	})
}
