package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/client"
	"github.com/errand/errand/internal/client/session"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/simulation"
)

// chooseBackend decides where a command runs when ERRAND_URL is set. One that is not
// named here is refused, so that a new command cannot act on local state unseen.
func (a *app) chooseBackend(cmd *cobra.Command) (err error) {
	name := commandName(cmd)
	first, _, _ := strings.Cut(name, " ")
	if first == "get" { // an import is real, and so are the keys and sign-ins that it stores
		a.simulation = &simulation.Settings{}
	}
	stateless := []string{"help", "completion", cobra.ShellCompRequestCmd, "demo", "search", "login", "logout", "whoami"}
	onlyHelps := cmd.HasSubCommands() && name != "limits" && name != "simulation"
	if session.Address() == "" || slices.Contains(stateless, first) || onlyHelps {
		return nil
	}
	switch name {
	case "list", "info", "discover", "plan", "tools list", "exec", "script", "tools call",
		"calls list", "calls show", "calls resolve", "audit network", "audit policy", "audit stats",
		"resume", "calls check", "runs cancel", "audit calls", "token create", "types", "pipe",
		"approvals list", "approvals show", "approvals approve", "approvals deny",
		"auth connect", "auth disconnect", "auth status", "auth list", "auth link", "auth confirm",
		"simulation", "simulation reset", "limits", "limits reset", "runs list", "runs show", "runs resume":
	default:
		hint := "run it where the server's project and store are, or on this machine's own by unsetting ERRAND_URL"
		if path := map[string]string{"mcp serve": "/mcp", "ui": "/console/"}[name]; path != "" {
			hint = "the server has its own, at " + path
		}
		e := fault.New(fault.Config, "`errand %s` does not work through a server, and ERRAND_URL is set", name)
		return fault.Hinted(e, "%s", hint)
	}
	if a.projectDir != "" {
		return fault.Hinted(fault.New(fault.Config, "--project cannot be used with ERRAND_URL, since the server has its own"),
			"leave one of them out")
	}
	a.server, err = client.New(client.Options{Server: session.Address()})
	return err
}
