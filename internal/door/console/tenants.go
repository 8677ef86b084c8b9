package console

import (
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
)

// everyoneLife is how long the list of every tenant is shown again. Making it opens each record, and pages poll.
const everyoneLife = 5 * time.Second

// everyone is that list, as it was last made.
type everyone struct {
	sync.Mutex
	connections []auth.Summary
	made        time.Time
}

// tenantPage is some of the connections, by tenant, with counts of all that match.
type tenantPage struct {
	Connections []auth.Summary `json:"connections"`
	Total       int            `json:"total"`
	Tenants     int            `json:"tenants"`
	Broken      int            `json:"broken"`
	Next        int            `json:"next"`
	// MayDisconnect is the actor's right.
	MayDisconnect bool `json:"may_disconnect"`
}

func (c *Console) listTenants(r request) (any, error) {
	offset, err := r.number("offset")
	if err != nil {
		return nil, err
	}
	all, err := c.connections(r, service.ConnectionsQuery{Tenant: r.text("tenant"), State: r.text("state")})
	if err != nil {
		return nil, err
	}
	page := tenantPage{Connections: []auth.Summary{}, MayDisconnect: r.actor.MayDisconnect}
	wanted, last := r.text("q"), ""
	for _, s := range all {
		if !strings.Contains(strings.ToLower(s.Tenant+"\n"+s.Name+"\n"+s.BaseURL), strings.ToLower(wanted)) {
			continue
		}
		if page.Total++; s.Tenant != last {
			page.Tenants, last = page.Tenants+1, s.Tenant
		}
		if s.State == auth.Broken {
			page.Broken++
		}
		if int64(page.Total) > offset && len(page.Connections) < pageSize {
			page.Connections = append(page.Connections, s)
		}
	}
	if offset < int64(page.Total-pageSize) {
		page.Next = int(offset) + pageSize
	}
	return page, nil
}

func (c *Console) connections(r request, q service.ConnectionsQuery) ([]auth.Summary, error) {
	if r.actor.Tenant != "" || q.Tenant != "" || q.State != "" {
		found, err := service.ListConnections().Ask(r.Context(), c.service, r.caller, q)
		return found.Connections, err
	}
	c.everyone.Lock()
	defer c.everyone.Unlock()
	if time.Since(c.everyone.made) > everyoneLife {
		found, err := service.ListConnections().Ask(r.Context(), c.service, r.caller, q)
		if err != nil {
			return nil, err
		}
		c.everyone.connections, c.everyone.made = found.Connections, time.Now()
	}
	return c.everyone.connections, nil
}

func (c *Console) disconnect(r request) (any, error) {
	var which service.ConnectionName
	if err := r.decode(&which); err != nil {
		return nil, err
	}
	if !r.actor.MayDisconnect {
		return nil, fault.New(fault.PolicyDenied, "only an admin may remove a connection")
	}
	done, err := service.Disconnect().Ask(r.Context(), c.service, r.caller, which)
	c.everyone.Lock()
	defer c.everyone.Unlock()
	c.everyone.made = time.Time{}
	return done, err
}
