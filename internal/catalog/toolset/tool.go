package toolset

import (
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/catalog/toolset/plain"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/request"
	"github.com/errand/errand/internal/text/doc"
)

const (
	// MCP clients allow 60 characters, their own prefix included.
	maxName    = 60 - len("mcp__errand__")
	maxSummary = 1000
	maxShape   = 300
)

// Tool is an enabled tool as a model sees it, or one of errand's own, which has no ID.
type Tool struct {
	Name        string      `json:"name"`
	ID          string      `json:"canonical_id"`
	Description string      `json:"description"`
	InputSchema *doc.Object `json:"input_schema"`

	Title string `json:"-"`
	// Local means that it reaches no API.
	Local       bool `json:"-"`
	ReadOnly    bool `json:"-"`
	Idempotent  bool `json:"-"`
	Destructive bool `json:"-"`
	names       *plain.Names
}

// Describe returns a tool under a name, with every option in its schema.
func (s Set) Describe(name string, e *catalog.Entry) *Tool {
	t, effect := forModel(e), e.Effect()
	reads, _ := e.OnlyReads() // its calls report a fault in its settings
	schema, names := plain.Schema(request.InputSchema(t), s.HowToGiveFiles())
	options := s.OptionSchemas(effect == tool.EffectRead && !e.IsRun(), !reads)
	schema.Ensure("properties").Set(OptionsName, doc.Of("type", "object", "properties", options))
	said := slices.Compact([]string{strings.TrimSpace(t.Summary), strings.TrimSpace(t.Description)})
	said = slices.DeleteFunc(said, func(text string) bool { return text == "" })
	if t.Deprecated {
		said = slices.Insert(said, 0, "Deprecated.")
	}
	route := t.Method + " " + t.Path + " (" + t.ID + ")"
	if pinned := request.Pinned(t); pinned != nil {
		route += "\nSet for you: " + Clip(string(doc.Marshal(pinned)), maxShape)
	}
	if t.Filter != "" {
		route += "\nUnless you give a jq filter, the reply is filtered by: " + Clip(t.Filter, maxShape)
	}
	return &Tool{
		Name: name, ID: t.ID, Title: t.ID, InputSchema: schema, names: names,
		Description: strings.TrimSpace(Clip(strings.Join(said, "\n"), maxSummary) + "\n" + route),
		ReadOnly:    reads, Idempotent: effect != tool.EffectWrite, Destructive: !reads && !onlyAdds(t),
	}
}

// Restore returns a model's arguments under the API's own names.
func (t *Tool) Restore(args *doc.Object) (*doc.Object, error) {
	args, err := t.names.Restore(args)
	if err != nil {
		return nil, fault.From(err, fault.Validation)
	}
	return args, nil
}

// Names gives each tool a name that clients accept. Tools that are not
// enabled count too, so that enabling one renames no other.
func Names(tools []catalog.Brief) []string {
	names, uses := make([]string, len(tools)), map[string]int{}
	for i, t := range tools {
		names[i] = strings.Map(func(r rune) rune {
			if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
				return '_'
			}
			return r
		}, t.ID)
		uses[names[i]]++
	}
	for i, name := range names {
		if len(name) <= maxName && uses[name] == 1 && !strings.HasPrefix(name, "errand_") {
			continue
		}
		mark := "_" + journal.Hash(tools[i].ID)[:8]
		names[i] = abridge(name, maxName-len(mark)) + mark
	}
	return names
}

// abridge drops words from the middle of a name, since an id starts with its action and long ones differ at their ends.
func abridge(name string, room int) string {
	words := strings.Split(name, "_")
	for len(name) > room && len(words) > 2 {
		words = slices.Delete(words, len(words)/2, len(words)/2+1)
		name = strings.Join(words, "_")
	}
	return name[:min(len(name), room)]
}

// onlyAdds reports whether a write is known to destroy nothing. A POST can
// cancel or overwrite as well as create, so it must say that it creates, and no more.
func onlyAdds(t *tool.Tool) bool {
	_, action, _ := strings.Cut(t.ID, ".")
	words := strings.FieldsFunc(strings.ToLower(action+" "+t.Summary), func(r rune) bool {
		return !unicode.IsLetter(r)
	})
	says := func(verbs ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			return slices.Contains(verbs,
				strings.TrimSuffix(word, "s"))
		})
	}
	return t.Method == http.MethodPost && says("create", "add") &&
		!says("update", "replace", "set", "edit", "delete", "deletion", "remove", "cancel", "cancellation",
			"revoke", "merge", "transfer", "refund", "reversal")
}

// forModel returns a tool without the inputs that a model may not set, or need not.
func forModel(e *catalog.Entry) *tool.Tool {
	supplied := append(auth.Places(e.Placement()),
		request.Extra{In: tool.InHeader, Name: "Authorization"},
		request.Extra{In: tool.InHeader, Name: "Idempotency-Key"})
	if p, err := e.Policy(); err == nil { // its calls report a fault in its settings
		supplied = append(supplied, request.Extra{In: tool.InHeader, Name: p.Idempotency.HeaderName},
			request.Extra{In: tool.InQuery, Name: p.Idempotency.QueryParam})
		for name := range p.Headers {
			supplied = append(supplied, request.Extra{In: tool.InHeader, Name: name})
		}
	}
	t := *e.Tool
	t.Params = slices.DeleteFunc(slices.Clone(t.Params), func(param tool.Param) bool {
		return slices.ContainsFunc(supplied, func(place request.Extra) bool {
			return place.In == param.In && (place.Name == param.Name || place.In == tool.InHeader &&
				strings.EqualFold(place.Name, param.Name))
		})
	})
	// A variable in the path is an input even if it is not declared.
	for _, place := range supplied {
		if place.In == tool.InPath {
			t.Path = strings.ReplaceAll(t.Path, "{"+place.Name+"}", place.Value)
			t.Plain = strings.ReplaceAll(t.Plain, "{"+place.Name+"}", place.Value)
		}
	}
	return &t
}

// Clip shortens s to about n bytes.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n] + "…"
}
