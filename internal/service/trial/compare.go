package trial

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/request"
)

// Change is one difference. A value has From and To, of which "" is none, and a list of inputs has Added and Removed.
type Change struct {
	What    string   `json:"what"`
	From    string   `json:"from,omitempty"`
	To      string   `json:"to,omitempty"`
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// String words the change for a person.
func (c Change) String() string {
	said := []string{c.What}
	if c.From != c.To {
		said = append(said, cmp.Or(c.From, "none"), "→", cmp.Or(c.To, "none"))
	}
	for _, name := range c.Added {
		said = append(said, "+"+name)
	}
	for _, name := range c.Removed {
		said = append(said, "-"+name)
	}
	return strings.Join(said, " ")
}

type changes []Change

func (all *changes) value(what, from, to string) {
	if from != to {
		*all = append(*all, Change{What: what, From: from, To: to})
	}
}

func (all *changes) list(what string, from, to []string) {
	without := func(names, others []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
	}
	if c := (Change{What: what, Added: without(to, from), Removed: without(from, to)}); len(c.Added)+len(c.Removed) > 0 {
		*all = append(*all, c)
	}
}

func (t *Trial) integrationChanges(done *catalog.Imported) []Change {
	all, is, was := changes{}, done.Integration, &project.Integration{}
	if done.Workflows != nil {
		return all
	}
	if manifest, err := t.real.Project.Manifest(); err == nil {
		old, _ := manifest.Integration(is.Key) // a broken entry is as good as none
		was = cmp.Or(old, was)
	}
	all.value("version", was.Version, is.Version)
	all.value("endpoint", was.Production, is.Production)
	all.value("sandbox_endpoint", was.Sandbox, is.Sandbox)
	all.value("auth", authOf(was.Auth), authOf(is.Auth))
	return all
}

func toolChanges(old, now *catalog.Entry) (all changes) {
	a, b := *old.Tool, *now.Tool
	all.value("route", a.Method+" "+a.Path, b.Method+" "+b.Path)
	all.value("server", a.Server, b.Server)
	all.value("effect", string(old.Effect()), string(now.Effect()))
	all.value("key", keyOf(old), keyOf(now))
	all.value("auth", ownAuthOf(&a), ownAuthOf(&b))
	a.Integration = b.Integration // which holds the version
	if bytes.Equal(text(a), text(b)) {
		return all
	}
	all.list("required", request.Least(&a).Names(), request.Least(&b).Names())
	all.list("inputs", request.Outline(&a).Names(), request.Outline(&b).Names())
	if len(all) == 0 {
		all = append(all, Change{What: "definition"})
	}
	return all
}

func text(v any) []byte {
	data, _ := json.Marshal(v) // the catalog stores these as JSON
	return data
}

// keyOf says where a write's idempotency key goes.
func keyOf(e *catalog.Entry) string {
	if e.Workflow != nil {
		return ""
	}
	p, err := e.Policy()
	switch {
	case err != nil || p.OnlyReads() || !p.Idempotency.Dynamic():
		return ""
	case p.Idempotency.BodyField != "":
		return "body " + p.Idempotency.BodyField
	case p.Idempotency.QueryParam != "":
		return "query " + p.Idempotency.QueryParam
	}
	return "header " + p.Idempotency.HeaderName
}

func ownAuthOf(t *tool.Tool) string {
	if t.Public {
		return ""
	}
	return cmp.Or(authOf(t.Auth), "the integration's")
}

// authOf gives the setting as the manifest has it, which holds no secret.
func authOf(a *tool.Auth) string {
	if a == nil {
		return ""
	}
	return string(text(a))
}
