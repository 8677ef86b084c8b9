package client

import (
	"bytes"
	"context"
	"net/http"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/simulation"
)

// Simulated reports whether the server's last reply said that its calls are simulated.
func (c *Client) Simulated() bool { return c.simulated.Load() }

// checkSimulation finds out once that the server reads the header Simulation, if this process has any of a test's
// variables. An earlier release would ignore it, and make a real call.
func (c *Client) checkSimulation(ctx context.Context) *tryFailure {
	if !c.simulation.Active() || c.simulates.Load() {
		return nil
	}
	method, path, _ := strings.Cut(service.ShowSimulation().Route, " ")
	resp, s := c.sendUnchecked(ctx, method, path, http.Header{"Accept": {"application/json"}}, bytes.NewReader(nil))
	switch {
	case s == nil:
		resp.Body.Close()
		c.simulates.Store(true)
	case s.Category == fault.NotFound:
		return final(simulation.NotOnServer(c.simulation.Names()[0]))
	default:
		s.doubt = false // the request itself has not left
	}
	return s
}
