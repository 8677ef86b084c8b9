package paging

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/follow"
	"github.com/errand/errand/internal/text/doc"
)

// readLinks returns the target of rel="next" in a Link header. last means that this link is marked as having no
// results, and others that links to other pages are there. A target may hold commas, so links are told apart by their
// brackets.
func readLinks(header string) (next string, last, others bool) {
	for rest := header; rest != ""; {
		var target string
		_, rest, _ = strings.Cut(rest, "<")
		target, rest, _ = strings.Cut(rest, ">")
		isNext, empty := false, false
		for rest != "" && rest[0] != '<' {
			end := attributeEnd(rest)
			name, value, _ := strings.Cut(strings.ToLower(rest[:end]), "=")
			switch value = strings.Trim(value, `"', `); strings.TrimSpace(name) {
			case "rel":
				isNext = isNext || among(value, "next")
				others = others || among("first last prev previous", value)
			case "results":
				empty = value == "false"
			}
			rest = strings.TrimPrefix(rest[end:], ";")
		}
		if isNext && empty {
			return "", true, others
		}
		if isNext {
			return strings.TrimSpace(target), false, others
		}
	}
	return "", false, others
}

// attributeEnd finds the next attribute or link. A quoted title may hold what looks like either.
func attributeEnd(text string) int {
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == ';' || c == '<'):
			return i
		}
	}
	return len(text)
}

// follow returns the step to the next page's address. Where it can, that is the tool's own arguments, and the host and
// the start of the path are not used: behind a proxy, or after a rename, they differ from ours and name the same list.
func (p *pager) follow(page *page, address string) (*step, error) {
	if address == "" {
		return nil, nil
	}
	from := page.url()
	to, err := from.Parse(address)
	var theirs url.Values
	if err == nil {
		theirs, err = url.ParseQuery(strings.ReplaceAll(to.RawQuery, ";", "%3B"))
	}
	if err != nil {
		return nil, fault.New(fault.ProviderRejected, "the next page's address cannot be read")
	}
	here, sameEnd := follow.SameOrigin(p.first, to), strings.EqualFold(path.Base(to.Path), path.Base(from.Path))
	_, own := follow.Split(p.first.Endpoint, to)
	inPath := follow.Match(p.tool.Path, own)
	if !here && !sameEnd {
		return nil, fault.New(fault.ProviderRejected, "the next page is at another origin, %s, which is never followed",
			to.Host)
	}
	if !p.offPath && (sameEnd || inPath != nil || p.endsInParameter() && !p.under(to)) {
		args := page.args()
		moved, err := p.takeQuery(page, args, theirs)
		switch {
		case err != nil:
			return nil, err
		case moved || !here || to.Path == from.Path:
			return &step{args: args}, nil
		case inPath != nil: // the page's place is in the path
			for name, value := range inPath.All() {
				args.Ensure("params").Set(name, value)
			}
			return &step{args: args}, nil
		}
	}
	// What looks like a link in a body may be somebody's data, so a guess does not lead to another resource.
	if p.guessed && p.style == "url" && !p.under(to) {
		return nil, unclear(`the next page is at another path, %s; pagination's style "url" follows one`, to.Path)
	}
	p.offPath = true
	return &step{address: to}, nil
}

// under reports whether an address is below the list's own.
func (p *pager) under(to *url.URL) bool {
	own, err := url.Parse(p.first.Target.URL)
	return err == nil && strings.HasPrefix(to.Path, strings.TrimRight(own.Path, "/")+"/")
}

// takeQuery makes the arguments' query that of the next page's address, and reports whether that gave a new value.
func (p *pager) takeQuery(page *page, args *doc.Object, theirs url.Values) (moved bool, err error) {
	ours, params := page.url().Query(), args.Ensure("params")
	onlyCounts := true
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		values := theirs[name]
		if slices.Equal(values, ours[name]) || slices.ContainsFunc(values, page.holdsSecret) || respells(name, params) {
			continue
		}
		holder, key, param := p.placeInQuery(params, name)
		if param == nil {
			p.declare(name)
		} else if param.In != tool.InQuery { // a link may not choose another resource
			return false, unclear("the next page's %q is not a query parameter of this tool", name)
		}
		list := make([]any, len(values))
		for i, v := range values {
			list[i] = v
		}
		holder.Set(key, list)
		if len(list) == 1 {
			holder.Set(key, list[0])
		}
		counts := positionOf(name) == byPage || positionOf(name) == byOffset || isSize(name)
		moved, onlyCounts = true, onlyCounts && counts && doc.IsNumber(values[0])
	}
	for name := range ours {
		// A cursor may stand for the filters, and a number cannot. Laravel's links, for one, forget them.
		if theirs.Has(name) || moved && onlyCounts && positionOf(name) == "" {
			continue
		}
		holder, key, param := p.placeInQuery(params, name)
		if param == nil || param.In == tool.InQuery && !param.Required {
			holder.Delete(key)
		}
	}
	return moved, nil
}

// placeInQuery returns where a name of the query stands among the parameters: page[size] may be a field of page.
func (p *pager) placeInQuery(params *doc.Object, name string) (holder *doc.Object, key string, param *tool.Param) {
	whole, part, _ := strings.Cut(name, "[")
	key, closed := strings.CutSuffix(part, "]")
	if closed && key != "" && !strings.Contains(key, "[") && p.declared(name) == nil && p.declared(whole) != nil &&
		(params.Get(whole) == nil || params.Obj(whole) != nil) {
		return params.Ensure(whole), key, p.declared(whole)
	}
	return params, name, p.declared(name)
}

// endsInParameter reports whether the path's last part is a value, which a provider may write in its own way.
func (p *pager) endsInParameter() bool { return strings.HasSuffix(p.tool.Path, "}") }

// respells reports whether name is a part of a value that is already given, as ids[0] is of ids.
func respells(name string, params *doc.Object) bool {
	whole, part, nested := strings.Cut(name, "[")
	_, isList := params.Get(whole).([]any)
	return nested && isList && strings.Trim(part, "0123456789") == "]"
}
