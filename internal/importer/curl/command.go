package curl

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/httptext"
)

// Looking for secrets compares each part of a request with the others, so these bound the time that it takes.
const (
	maxParts = 1000     // words, and values of the query
	maxLine  = 32 << 10 // bytes of the URL, and of a header
)

var (
	errSeveral = errors.New("it holds more than one request; give one at a time")
	errTooMany = fmt.Errorf("it has more than the limit of %d words or query values", maxParts)
	errTooLong = fmt.Errorf("its URL or a header is longer than the limit of %d KiB", maxLine>>10)
)

// command is what bears on the request, of all that curl is told.
type command struct {
	method, url string
	headers     []pair
	data        []string
	form        []pair
	// input is a here-document, which "@-" names.
	input string
	// file means that the body is a file's, which is not read.
	file, upload, get bool
	warnings          []string
	// signature is nil unless it signs for AWS.
	signature   *tool.Auth
	certificate bool
}

type pair struct{ name, value string }

// shortOptions has each letter before its long name.
const shortOptions = "X request H header d data F form u user b cookie A user-agent e referer G get I head " +
	"T upload-file o output m max-time w write-out x proxy c cookie-jar D dump-header E cert r range C continue-at " +
	"s silent S show-error L location k insecure i include v verbose f fail g globoff N no-buffer O remote-name " +
	"J remote-header-name n netrc q disable 4 ipv4 6 ipv6 0 http1.0 # progress-bar"

// The options, by whether they take a value. Most say how curl runs, which is errand's to decide.
const (
	withValue = "request url header data data-raw data-ascii data-binary data-urlencode json form form-string user " +
		"cookie user-agent referer upload-file oauth2-bearer url-query aws-sigv4 cert key output max-time " +
		"connect-timeout write-out proxy proxy-user cookie-jar dump-header cacert capath range continue-at retry " +
		"retry-delay retry-max-time max-redirs resolve limit-rate"
	withoutValue = "get head silent show-error location location-trusted insecure include verbose fail " +
		"globoff no-buffer remote-name remote-header-name netrc disable ipv4 ipv6 http1.0 http1.1 http2 http3 " +
		"progress-bar no-progress-meter compressed basic path-as-is tlsv1.2 tlsv1.3 retry-all-errors fail-with-body " +
		"ssl-no-revoke ssl-revoke-best-effort no-keepalive http2-prior-knowledge retry-connrefused create-dirs"
)

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

// parse reads a curl command. No error quotes a value, which may be a secret.
func parse(text string) (*command, error) {
	text, input := cutHereDocument(cutSurroundings(text))
	words, err := split(text)
	if err != nil {
		return nil, err
	}
	if len(words) > maxParts {
		return nil, errTooMany
	}
	for len(words) > 0 && strings.Contains(words[0], "=") { // as in TOKEN=x curl
		words = words[1:]
	}
	if len(words) == 0 || strings.TrimSuffix(path.Base(words[0]), ".exe") != "curl" {
		return nil, errors.New(`it must start with curl; in a browser, choose "Copy as cURL"`)
	}
	c := &command{input: input}
	for words = words[1:]; len(words) > 0; {
		if words, err = c.read(words); err != nil {
			return nil, err
		}
	}
	if c.url == "" {
		return nil, errors.New("it has no URL")
	}
	if c.get {
		c.addQuery(strings.Join(c.data, "&"))
		c.data = nil
	}
	if strings.Count(c.url, "&") >= maxParts {
		return nil, errTooMany
	}
	if slices.ContainsFunc(c.headers, isBadHeader) {
		return nil, errors.New("a header has a line break, or a character in its name that HTTP does not allow")
	}
	if len(c.url) > maxLine || slices.ContainsFunc(c.headers, func(h pair) bool { return len(h.value) > maxLine }) {
		return nil, errTooLong
	}
	switch {
	case c.upload:
		c.method = cmp.Or(c.method, http.MethodPut)
	case c.data != nil || c.form != nil || c.file:
		c.method = cmp.Or(c.method, http.MethodPost)
	}
	return c, nil
}

// isBadHeader lets pass what the import leaves out: a variable, and the empty name before :authority.
func isBadHeader(h pair) bool {
	return h.name != "" && !httptext.IsToken(h.name) && !strings.Contains(h.name, "{{") ||
		strings.ContainsFunc(h.value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' })
}

// read takes one option with its value, and returns the words after it.
func (c *command) read(words []string) (rest []string, err error) {
	word, rest := words[0], words[1:]
	name, isLong := strings.CutPrefix(word, "--")
	switch {
	case isLong:
		if before, value, joined := strings.Cut(name, "="); joined && listed(withValue, before) {
			return rest, c.set(before, value)
		}
	case strings.IndexAny(word, "–—−") == 0:
		return nil, errTypography
	case len(word) < 2 || word[0] != '-':
		return rest, c.set("url", word)
	default:
		letters := strings.Fields(shortOptions)
		n := slices.Index(letters, word[1:2])
		if n < 0 {
			return nil, fmt.Errorf("the option %q is not known; leave it out", word[:2])
		}
		if name = letters[n+1]; len(word) > 2 && listed(withValue, name) { // -XPOST
			return rest, c.set(name, word[2:])
		} else if len(word) > maxParts {
			return nil, errTooMany
		} else if len(word) > 2 { // -sSL
			words[0], rest = "-"+word[2:], words
		}
	}
	switch {
	case listed(withoutValue, name):
		return rest, c.set(name, "")
	case !listed(withValue, name):
		name = name[:strings.IndexAny(name+"=", "= ")]
		return nil, fmt.Errorf("the option %.40q is not known; leave it out", "--"+name)
	case len(rest) == 0:
		return nil, fmt.Errorf("--%s needs a value", name)
	}
	return rest[1:], c.set(name, rest[0])
}

func (c *command) set(option, value string) error {
	switch option {
	case "url":
		if c.url != "" && !strings.HasPrefix(c.url, "?") {
			return fmt.Errorf("%w, without its output, and quote a value that has a space", errSeveral)
		}
		query := strings.TrimPrefix(c.url, "?")
		c.url = value
		c.addQuery(query)
	case "url-query":
		c.addQuery(value)
	case "request":
		c.method = strings.ToUpper(value)
	case "head":
		c.method = http.MethodHead
	case "get":
		c.get = true
	case "header":
		if strings.HasPrefix(value, "@") || strings.HasPrefix(value, "{{") && !strings.Contains(value, ":") {
			c.warnings = append(c.warnings, "headers in a file or a variable are not read; write each out after -H")
		} else if name, text, ok := strings.Cut(value, ":"); ok && strings.TrimSpace(text) != "" {
			c.addHeader(strings.TrimSpace(name), strings.TrimSpace(text))
		}
	case "user":
		c.addHeader("Authorization", "Basic "+value)
	case "oauth2-bearer":
		c.addHeader("Authorization", "Bearer "+value)
	case "cookie", "user-agent":
		c.addHeader(http.CanonicalHeaderKey(option), value)
	case "json":
		c.addHeader("Content-Type", "application/json")
		c.addHeader("Accept", "application/json")
		return c.set("data", value)
	case "data", "data-ascii", "data-binary":
		if value == "@-" && c.input != "" {
			value = c.input
		} else if strings.HasPrefix(value, "@") {
			c.file = true
			break
		}
		fallthrough
	case "data-raw":
		c.data = append(c.data, value)
	case "data-urlencode":
		name := value[:strings.IndexAny(value+"=", "=@")]
		c.data = append(c.data, name+"="+strings.ReplaceAll(value[min(len(name)+1, len(value)):], "&", "%26"))
	case "form", "form-string":
		name, text, _ := strings.Cut(value, "=")
		c.form = append(c.form, pair{name, text})
	case "upload-file":
		c.file, c.upload = true, true
	case "aws-sigv4":
		scope := append(strings.Split(value, ":"), "", "", "")
		if !strings.EqualFold(scope[0], "aws") {
			c.warnings = append(c.warnings, "--aws-sigv4 is left out, since it names another provider than aws")
			break
		}
		written := func(text string) string { // and not a variable of the shell's
			if strings.ContainsAny(text, "{$") {
				return ""
			}
			return text
		}
		c.signature = &tool.Auth{Type: tool.AuthSigV4, Region: written(scope[2]), Service: written(scope[3])}
	case "cert":
		c.certificate = true
	case "insecure":
		c.warnings = append(c.warnings, "--insecure is left out: certificates are always checked; see SSL_CERT_FILE")
	}
	return nil
}

func (c *command) addQuery(query string) {
	c.url, _, _ = strings.Cut(c.url, "#")
	switch {
	case query == "":
	case strings.Contains(c.url, "?"):
		c.url += "&" + query
	default:
		c.url += "?" + query
	}
}

func (c *command) addHeader(name, value string) { c.headers = append(c.headers, pair{name, value}) }

// header returns the last value of a header, or "".
func (c *command) header(name string) (value string) {
	for _, h := range c.headers {
		if strings.EqualFold(h.name, name) {
			value = h.value
		}
	}
	return value
}
