package mcpauth

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/project"
)

const (
	longestClientID   = 1024
	longestClientName = 80
)

// client is what a client has said of itself. Anyone may register anything, so none of it is trusted,
// and none is stored: the client's id is this, encoded. No stranger can then make the store grow.
type client struct {
	Name      string   `json:"n,omitempty"`
	Redirects []string `json:"r"`
}

func (c client) id() string {
	text, _ := json.Marshal(c) // plain data always marshals
	return base64.RawURLEncoding.EncodeToString(text)
}

// clientOf checks the id anew, since anyone can write one.
func clientOf(id string) (c client, err error) {
	text, err := base64.RawURLEncoding.DecodeString(id)
	if err != nil || json.Unmarshal(text, &c) != nil || c.id() != id || c.check() != nil {
		return client{}, invalid("invalid_client", "the client_id is not one that this server gave")
	}
	return c, nil
}

func (c client) check() error {
	hidden := strings.ContainsFunc(c.Name, func(r rune) bool { return !unicode.IsPrint(r) })
	switch {
	case hidden || utf8.RuneCountInString(c.Name) > longestClientName:
		return invalid("invalid_client_metadata", "client_name must be at most %d printable characters", longestClientName)
	case len(c.Redirects) == 0:
		return invalid("invalid_redirect_uri", "redirect_uris is empty")
	case len(c.id()) > longestClientID:
		return invalid("invalid_client_metadata", "client_name and redirect_uris pass the limit of %d bytes in all",
			base64.RawURLEncoding.DecodedLen(longestClientID))
	case slices.ContainsFunc(c.Redirects, func(address string) bool { return !safeRedirect(address) }):
		return invalid("invalid_redirect_uri",
			"a redirect must be HTTPS, HTTP on loopback, or an app's own scheme, in ASCII and with no user or fragment")
	}
	return nil
}

// safeRedirect reports whether a code that is sent to an address stays off the network, and no script is run.
func safeRedirect(address string) bool {
	u, err := url.Parse(address)
	odd := strings.ContainsFunc(address, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' || r == '#' })
	if err != nil || odd || u.User != nil || u.Opaque != "" {
		return false
	}
	switch u.Scheme {
	case "https":
		return u.Hostname() != "" && isASCII(u.Host) // an escape could spell a look-alike of another host
	case "http":
		return project.Loopback(u.Host)
	case "", "javascript", "vbscript", "data", "blob", "about", "file", "filesystem", "ftp", "ws", "wss":
		return false
	}
	return true
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// redirectFor returns the address to send the answer to. It must be a registered one exactly,
// but for the port on loopback, which an app chooses as it starts.
func (c client) redirectFor(asked string) (string, bool) {
	if asked == "" {
		return c.Redirects[0], len(c.Redirects) == 1
	}
	same := func(registered string) bool { return withoutLoopbackPort(registered) == withoutLoopbackPort(asked) }
	return asked, safeRedirect(asked) && slices.ContainsFunc(c.Redirects, same)
}

func withoutLoopbackPort(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" || u.Port() == "" {
		return address
	}
	return strings.Replace(address, u.Host, strings.TrimSuffix(u.Host, ":"+u.Port()), 1)
}

// destination says where a code goes, which is the one thing that a client cannot pretend.
func destination(redirect string) string {
	u, _ := url.Parse(redirect) // safeRedirect has passed it
	switch {
	case u.Scheme != "http" && u.Scheme != "https":
		return "the app that opens " + u.Scheme + ": links"
	case project.Loopback(u.Host):
		return "a program on your computer"
	}
	return u.Host
}

func (c client) shownName() string { return cmp.Or(c.Name, "A client with no name") }

// register is RFC 7591. Whatever it asks for, every client is a public one, with PKCE.
func register(r *http.Request) (any, error) {
	var asked struct {
		Name      string   `json:"client_name"`
		Redirects []string `json:"redirect_uris"`
	}
	text, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(text, &asked) != nil {
		return nil, invalid("invalid_client_metadata", "the body must be a JSON object of at most %d KiB", maxBody>>10)
	}
	c := client{strings.Join(strings.Fields(asked.Name), " "), asked.Redirects}
	return map[string]any{
		"client_id": c.id(), "client_id_issued_at": time.Now().Unix(), "client_name": c.shownName(),
		"redirect_uris": c.Redirects, "token_endpoint_auth_method": "none",
		"grant_types": []string{codeGrant, refreshGrant}, "response_types": []string{"code"},
	}, c.check()
}
