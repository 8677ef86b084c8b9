package auth

import (
	"fmt"
	"strings"

	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/screen"
)

// Owner names a stored credential.
type Owner struct {
	Workspace string `json:"workspace"`
	Tenant    string `json:"tenant,omitempty"`
	Name      string `json:"name"`
}

func (o Owner) String() string {
	if o.Tenant == "" {
		return "workspace " + o.Workspace
	}
	return fmt.Sprintf("workspace %s, tenant %q", o.Workspace, o.Tenant)
}

func (o Owner) record() string { return vault.Name(o.Workspace, o.Tenant, o.Name) }

// command returns `errand auth <verb>` for this owner, ready to paste.
func (o Owner) command(verb string) string {
	text := "errand auth " + verb + " " + shellWord(o.Name)
	if o.Tenant != "" {
		text += " --tenant " + shellWord(o.Tenant)
	}
	if o.Workspace != "" && o.Workspace != DefaultWorkspace {
		text += " --workspace " + o.Workspace
	}
	return text
}

// shellWord quotes text for a shell if it needs that.
func shellWord(text string) string {
	if strings.Trim(text, nameCharacters+"@:+/") == "" {
		return text
	}
	return screen.ShellQuote(text)
}

// ConnectCommand returns the command line that stores a provider's credential.
func ConnectCommand(name string) string { return Owner{Name: name}.command("connect") }

// ConnectCommandFor is ConnectCommand for a tenant, or for none.
func ConnectCommandFor(name, tenant string) string {
	return Owner{Name: name, Tenant: tenant}.command("connect")
}

func (o Owner) lacks(what string) *fault.Error {
	return o.offerConnect(fault.Hinted(fault.New(fault.Auth, "the tenant %q has no %s for %s", o.Tenant, what, o.Name),
		"run `%s`; a tenant uses no one else's", o.command("connect")))
}

// offerConnect says as data that a tenant must connect, so that an app can send them a link.
func (o Owner) offerConnect(e *fault.Error) *fault.Error {
	if o.Tenant == "" || fault.Offers(e, fault.Connect) {
		return e
	}
	return fault.Offer(e, fault.Connect, o.Name)
}
