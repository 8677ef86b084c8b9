package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/errand/errand/internal/auth/vault"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
)

// DefaultWorkspace is in use until another is chosen.
const DefaultWorkspace = "default"

const (
	choicesFormat  = 1
	nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
)

// choices is what the user has decided for one project. It is kept in the
// home, where a clone cannot bring it along, and holds no secret.
type choices struct {
	Format    int         `json:"format"`
	Project   string      `json:"project"`
	Workspace string      `json:"workspace,omitempty"`
	Allowed   []allowance `json:"allowed,omitempty"`
}

// allowance lets a helper run, for calls to these origins.
type allowance struct {
	Name    string       `json:"name"`
	Command tool.Command `json:"command"`
	Origins []string     `json:"origins"`
}

func (c *choices) allows(n Need, command tool.Command) bool {
	return slices.ContainsFunc(c.Allowed, func(a allowance) bool {
		return a.Name == n.Name && slices.Equal(a.Command, command) && slices.Contains(a.Origins, Origin(n.Endpoint))
	})
}

func (r *Resolver) choicesName() string { return "project-" + vault.Name(r.project)[:32] + ".json" }

func (r *Resolver) choices(ctx context.Context) (*choices, error) {
	c := &choices{Format: choicesFormat, Project: r.project}
	text, err := r.storage.Get(ctx, r.choicesName())
	if text != nil && err == nil && (json.Unmarshal(text, c) != nil || c.Format != choicesFormat) {
		return nil, fault.Hinted(fault.New(fault.Config,
			"%s, which holds this project's workspace and allowed commands, cannot be read", r.choicesName()),
			"upgrade errand, or delete that file from the credentials folder of ERRAND_HOME and choose again")
	}
	return c, vault.Unusable(err)
}

func (r *Resolver) choose(ctx context.Context, change func(*choices)) error {
	unlock, err := r.storage.Lock(ctx, r.choicesName())
	if err != nil {
		return vault.Unusable(err)
	}
	defer unlock()
	c, err := r.choices(ctx)
	if err != nil {
		return err
	}
	change(c)
	text, _ := json.MarshalIndent(c, "", "  ") // plain data always marshals
	return vault.Unusable(r.storage.Put(ctx, r.choicesName(), text))
}

// Owner names a credential in the workspace that is in use.
func (r *Resolver) Owner(ctx context.Context, name, tenant string) (Owner, error) {
	workspace := cmp.Or(r.Workspace, os.Getenv("ERRAND_WORKSPACE"))
	if workspace == "" {
		c, err := r.choices(ctx)
		if err != nil {
			return Owner{}, err
		}
		workspace = cmp.Or(c.Workspace, DefaultWorkspace)
	}
	return Owner{workspace, tenant, name}, checkWorkspace(workspace)
}

func checkWorkspace(name string) error {
	if name == "" || len(name) > 64 || strings.Trim(name, nameCharacters) != "" {
		return fault.New(fault.Validation,
			"a workspace's name is 1 to 64 letters, digits, dots, dashes or underscores, not %.80q", name)
	}
	return nil
}

// UseWorkspace chooses the project's workspace.
func (r *Resolver) UseWorkspace(ctx context.Context, name string) error {
	if err := checkWorkspace(name); err != nil {
		return err
	}
	return r.choose(ctx, func(c *choices) { c.Workspace = name })
}

// Allow lets a target's helpers run in this project, as they are written now
// and for its origins.
func (r *Resolver) Allow(ctx context.Context, t *Target) error {
	if t.needsSite() {
		return t.noEndpoint
	}
	return r.choose(ctx, func(c *choices) {
		// What was allowed for the other mode's origins stays.
		c.Allowed = slices.DeleteFunc(c.Allowed, func(a allowance) bool {
			return a.Name == t.Name && slices.Contains(a.Origins, t.Origins[0])
		})
		for _, command := range t.Commands() {
			c.Allowed = append(c.Allowed, allowance{t.Name, command, t.Origins})
		}
	})
}

// Disallow takes that back, and reports whether anything was allowed.
func (r *Resolver) Disallow(ctx context.Context, name string) (bool, error) {
	named := func(a allowance) bool { return a.Name == name }
	if c, err := r.choices(ctx); err != nil || !slices.ContainsFunc(c.Allowed, named) {
		return false, err
	}
	return true, r.choose(ctx, func(c *choices) { c.Allowed = slices.DeleteFunc(c.Allowed, named) })
}
