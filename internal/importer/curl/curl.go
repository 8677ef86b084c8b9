// Package curl makes a tool of a curl command, which it parses and never runs.
//
// A command is one person's request, as an item of a Postman collection is, and may hold a secret anywhere. So it is
// put in that form, and the Postman importer decides what of it is safe to save.
package curl

import (
	"cmp"
	"context"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/importer"
	"github.com/errand/errand/internal/importer/postman"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/doc"
)

// maxSize is the size of the longest command that is read.
const maxSize = 1 << 20

// Compile returns the tool of a command, with the origin that it calls as its Server. The tool has no id, and holds
// no secret. Errors are *fault.Error.
func Compile(ctx context.Context, text string) (t *tool.Tool, warnings []string, err error) {
	if len(text) > maxSize {
		return nil, nil, fault.New(fault.Validation, "the command is longer than the limit of %d MiB", maxSize>>20)
	}
	c, err := parse(text)
	if err != nil {
		return nil, nil, fault.New(fault.Validation, "the curl command cannot be read: %w", err)
	}
	credentials, secrets := c.takeCredentials()
	request := doc.Of("method", cmp.Or(c.method, http.MethodGet), "url", postmanVariables(withCmdVariables(c.url)),
		"header", c.ownHeaders(), "body", c.body())
	if request.Obj("body").Str("mode") == "graphql" {
		c.warnings = append(c.warnings, "this is GraphQL, but a 200 with errors will count as a success; "+
			"for true outcomes, import the endpoint with --graphql")
	}
	// Unless it is told not to, Postman drops the body of a GET. curl sends it, and searches rely on that.
	item := doc.Of("request", request, "protocolProfileBehavior", doc.Of("disableBodyPruning", true))
	root := doc.Of("info", &doc.Object{}, "variable", secrets, "item", []any{item})
	if warnings, err = postman.Reduce(ctx, root); err != nil {
		return nil, nil, fault.New(fault.Validation, "the curl command has no usable URL or method")
	}
	api, err := postman.Compile(root, nil)
	if err != nil {
		return nil, nil, err
	}
	if err := checkOrigin(api.Server); err != nil {
		return nil, nil, err
	}
	t = api.Tools[0]
	if len(t.Bodies) == 0 && (c.data != nil || c.form != nil || c.file) && t.Method == http.MethodGet {
		c.warnings = append(c.warnings, "the body is left out, since a GET takes only JSON that is written out; "+
			"to send its fields in the query, add -G")
	}
	if isUnreadJSON(request.Obj("body").Str("raw"), t) {
		c.warnings = append(c.warnings, "the body starts like JSON but is not, so its fields are not known; "+
			"check that its quotes are plain ones, and escaped as bash or cmd takes them")
	}
	t.ID, t.Server, t.Auth = "", api.Server, api.Auth
	if len(credentials) > 0 {
		if t.Auth != nil { // one in the path, or before the host
			credentials = append(credentials, *t.Auth)
		}
		t.Auth = &credentials[0]
		t.Auth.Also = credentials[1:]
	}
	if c.certificate {
		t.Auth = cmp.Or(t.Auth, &tool.Auth{Type: tool.AuthNone})
		t.Auth.TLS = &tool.TLS{}
	}
	t.Public = t.Auth == nil
	return t, append(c.warnings, warnings...), nil
}

// isUnreadJSON reports whether a body that was meant as JSON has given its tool no fields.
func isUnreadJSON(body string, t *tool.Tool) bool {
	if !strings.HasPrefix(body, "{") || strings.HasPrefix(body, "{{") || len(t.Bodies) == 0 {
		return false
	}
	schema, _ := doc.ParseObject("schema", t.Bodies[0].Schema) // the importer wrote it
	return !schema.Has("properties")
}

// checkOrigin takes an origin that is written out, or one variable, as in $API/orders.
func checkOrigin(origin string) error {
	scheme, host, found := strings.Cut(origin, "://")
	_, unusable := project.ParseEndpoint(origin)
	switch {
	case strings.HasPrefix(origin, "{") && !found:
	case scheme != "http" && scheme != "https":
		return fault.New(fault.Validation, "the curl command's URL must start with https:// or http://")
	case strings.Contains(host, "{"):
		return fault.New(fault.Validation, "the curl command's host has a variable; write the host out")
	case unusable != nil:
		return fault.New(fault.Validation, "the curl command's URL %w", unusable)
	}
	return nil
}

// takeCredentials removes the headers and query values that authenticate. It returns their places, the main one
// first, and their values as Postman's secret variables, so that they are known wherever else they stand.
func (c *command) takeCredentials() (places []tool.Auth, secrets []any) {
	add := func(place tool.Auth, value string) {
		secrets = append(secrets, doc.Of("key", "secret", "value", value))
		if !slices.ContainsFunc(places, func(a tool.Auth) bool { return strings.EqualFold(a.Name, place.Name) }) {
			places = append(places, place)
		}
	}
	var cookie string
	c.headers = slices.DeleteFunc(c.headers, func(h pair) bool {
		switch {
		case strings.EqualFold(h.name, "Cookie"):
			cookie = h.value
		case isCredential(h.name):
			add(importer.HeaderAuth(h.name, scheme(h.value)), h.value)
		default:
			return false
		}
		return true
	})
	address, query, _ := strings.Cut(c.url, "?")
	kept := slices.DeleteFunc(pairsIn(query), func(p pair) bool {
		if isCredential(p.name) {
			add(tool.Auth{Type: tool.AuthAPIKey, In: tool.InQuery, Name: p.name}, p.value)
		}
		return isCredential(p.name)
	})
	c.url = address
	for _, p := range kept {
		c.addQuery(url.QueryEscape(p.name) + "=" + p.value)
	}
	c.keepFlags(query)
	// A browser sends its cookies everywhere. They are the session unless something else is.
	if cookie != "" && !slices.ContainsFunc(places, func(a tool.Auth) bool { return !isCSRF(a.Name) }) {
		add(importer.HeaderAuth("Cookie", ""), cookie)
	}
	rank := func(a tool.Auth) int {
		return slices.Index([]bool{a.Type != tool.AuthAPIKey || strings.EqualFold(a.Name, "Authorization"),
			!isCSRF(a.Name), true}, true)
	}
	slices.SortStableFunc(places, func(a, b tool.Auth) int { return rank(a) - rank(b) })
	if c.signature != nil { // --user has its key, and a header its session token
		places = slices.DeleteFunc(places, func(a tool.Auth) bool {
			return a.Type == tool.AuthBasic || strings.EqualFold(a.Name, "X-Amz-Security-Token")
		})
		places = slices.Insert(places, 0, *c.signature)
	}
	return places, secrets
}

// keepFlags puts back a query's names that have no value, since they can choose the operation: DELETE /bucket?policy.
// Any that is not a short word may be a bare token.
func (c *command) keepFlags(query string) {
	isWord := regexp.MustCompile(`^[a-z][A-Za-z_-]{0,23}$`).MatchString
	for name := range strings.SplitSeq(query, "&") {
		switch {
		case name == "" || strings.Contains(name, "="):
		case isWord(name) && !importer.TokenLike(name):
			c.addQuery(name)
		default:
			c.warnings = append(c.warnings, "a part of the query that has no = is left out, since it may be a secret")
		}
	}
}

func isCredential(name string) bool {
	plain := strings.NewReplacer("-", "", "_", "").Replace(strings.TrimPrefix(strings.ToLower(name), "x-"))
	return importer.IsCredential(name) || isCSRF(name) || strings.HasSuffix(plain, "secret") ||
		listed("key token auth appid appkey accesskey secretkey password sessionid sessiontoken", plain) ||
		strings.HasSuffix(plain, "applicationkey") || strings.HasSuffix(plain, "servertoken")
}

func isCSRF(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "csrf") || strings.Contains(name, "xsrf")
}

// scheme returns the word before a header's secret, with its space.
func scheme(value string) string {
	const letters = "abcdefghijklmnopqrstuvwxyz-"
	word, _, found := strings.Cut(value, " ")
	if !found || len(word) > 16 || strings.Trim(strings.ToLower(word), letters) != "" {
		return ""
	}
	return word + " "
}

// ownHeaders leaves out what a browser adds to every request.
func (c *command) ownHeaders() (headers []any) {
	const browsers = "accept-language cache-control pragma priority referer origin dnt te if-none-match " +
		"if-modified-since upgrade-insecure-requests authority traceparent tracestate baggage sentry-trace"
	for _, h := range c.headers {
		name := strings.ToLower(h.name)
		if !listed(browsers, name) && !strings.HasPrefix(name, "sec-") && !strings.HasPrefix(h.value, "Mozilla/") &&
			!strings.HasPrefix(h.value, importer.Multipart) {
			headers = append(headers, doc.Of("key", h.name, "value", h.value))
		}
	}
	return headers
}

// postmanVariables rewrites {name} and <name> as {{name}}.
func postmanVariables(address string) string {
	address = strings.NewReplacer("{{", "{", "}}", "}", "%7B", "{", "%7D", "}", "<", "{", ">", "}").Replace(address)
	return strings.NewReplacer("{", "{{", "}", "}}").Replace(address)
}

// pairsIn reads a query or a form. The values stay escaped.
func pairsIn(text string) (all []pair) {
	for one := range strings.SplitSeq(text, "&") {
		// With no "=" it is no name, and may be a bare token.
		if name, value, ok := strings.Cut(one, "="); ok && name != "" {
			if unescaped, err := url.QueryUnescape(name); err == nil {
				name = unescaped
			}
			all = append(all, pair{name, value})
		}
	}
	return all
}

// body returns the body as Postman has it.
func (c *command) body() *doc.Object {
	data, contentType := strings.TrimSpace(strings.Join(c.data, "&")), c.header("Content-Type")
	mediaType, settings, _ := mime.ParseMediaType(contentType)
	if mediaType == importer.Multipart && c.form == nil {
		c.form = partsIn(data, settings["boundary"])
	}
	example, _ := doc.ParseObject("body", []byte(data))
	query := example.Str("query")
	switch isForm := mediaType == "" || mediaType == importer.Form; {
	case c.form != nil:
		return fields("formdata", c.form)
	case c.file && importer.IsJSON(contentType):
		return doc.Of("mode", "raw", "raw", "{}")
	case c.file:
		return doc.Of("mode", "file")
	case strings.HasSuffix(strings.TrimSpace(query), "}") && strings.Contains(c.url, "graphql"):
		variables := string(doc.Marshal(cmp.Or(example.Obj("variables"), &doc.Object{})))
		return doc.Of("mode", "graphql", "graphql", doc.Of("query", query, "variables", variables))
	case isForm && data != "" && !strings.ContainsAny(data[:1], "{[<"):
		return fields("urlencoded", pairsIn(data))
	}
	return doc.Of("mode", "raw", "raw", data)
}

func fields(mode string, all []pair) *doc.Object {
	var list []any
	for _, p := range all {
		field := doc.Of("key", p.name, "value", p.value)
		if mode == "formdata" && strings.HasPrefix(p.value, "@") {
			field.Set("type", "file")
		}
		list = append(list, field)
	}
	return doc.Of("mode", mode, mode, list)
}

// partsIn finds the fields of a multipart body that a browser has written out. It may have cut a file's content.
func partsIn(data, boundary string) (parts []pair) {
	for part := range strings.SplitSeq(data, "--"+boundary) {
		header, _, _ := strings.Cut(strings.TrimSpace(part), "\n")
		_, disposition, _ := strings.Cut(header, ":")
		_, settings, _ := mime.ParseMediaType(disposition)
		if _, isFile := settings["filename"]; isFile {
			parts = append(parts, pair{settings["name"], "@"})
		} else if settings["name"] != "" {
			parts = append(parts, pair{name: settings["name"]})
		}
	}
	return parts
}
