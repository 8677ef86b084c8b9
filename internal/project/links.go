package project

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/text/doc"
)

// Links is "links" in tooling.json: the settings of connect links.
type Links struct {
	// URL is the server's address as a browser reaches it. The default is the one at which a link is asked for.
	URL string `json:"url"`
	// ReturnTo lists the pages to which a link may send a browser back.
	ReturnTo []string `json:"return_to"`
}

// Links reads those settings. A fault in them costs only links.
func (p *Project) Links() (*Links, error) {
	o, err := p.readTooling()
	if err != nil {
		return nil, err
	}
	l := &Links{}
	if err = doc.Decode(o.Get("links"), l, "links"); err == nil {
		err = l.check()
	}
	if err != nil {
		return nil, fault.New(fault.Config, "%s: %w", p.Path(ToolingFile), err)
	}
	l.URL = strings.TrimRight(l.URL, "/")
	return l, nil
}

func (l *Links) check() error {
	const form = "%s must be an https:// URL, or http:// on this machine, with no query or wildcard"
	plain := func(address string) bool { return pageOf(address) != "" && !strings.ContainsAny(address, "?*") }
	if l.URL != "" && !plain(l.URL) {
		return fmt.Errorf(form, "links.url")
	}
	for n, address := range l.ReturnTo {
		if !plain(address) {
			return fmt.Errorf(form, fmt.Sprintf("links.return_to[%d]", n))
		}
	}
	return nil
}

// Allows reports whether return_to is exactly a page on the list. It may add a query of its own.
func (l *Links) Allows(returnTo string) bool {
	page := pageOf(returnTo)
	return page != "" && slices.ContainsFunc(l.ReturnTo, func(listed string) bool { return pageOf(listed) == page })
}

// pageOf returns an address without its query, or "" if a secret must not be sent there.
func pageOf(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(address, `#\ `) ||
		u.Scheme != "https" && (u.Scheme != "http" || !Loopback(u.Host)) {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + "/" + strings.TrimPrefix(u.EscapedPath(), "/")
}
