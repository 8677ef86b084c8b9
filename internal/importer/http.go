package importer

import (
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/httptext"
)

// The limits of every format.
const (
	MaxOperations = 50_000
	// MaxCompiled bounds what references can multiply a description into.
	MaxCompiled = 512 << 20
)

// The media types of bodies that have fields.
const (
	JSON      = "application/json"
	Form      = "application/x-www-form-urlencoded"
	Multipart = "multipart/form-data"
)

// IsJSON reports whether a media type is one of JSON's, and not a range.
func IsJSON(mediaType string) bool {
	name := httptext.MediaType(mediaType)
	return (strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json")) && !strings.Contains(name, "*")
}

// IsMethod reports whether s can be an HTTP method.
func IsMethod(s string) bool { return s != "" && strings.Trim(s, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") == "" }

// Template rewrites a path's :name and {{name}} as {name}. A colon inside a
// segment, as in /sheets/7:copyTo, is text.
func Template(path string) string {
	path, query, hasQuery := strings.Cut(strings.NewReplacer("{{", "{", "}}", "}").Replace(path), "?")
	segments := strings.Split(strings.TrimLeft(path, "/"), "/")
	for n, segment := range segments {
		if rest, ok := strings.CutPrefix(segment, ":"); ok && rest != "" {
			end := strings.IndexAny(rest+".", ".:{")
			if end > 0 {
				segments[n] = "{" + rest[:end] + "}" + rest[end:]
			}
		}
	}
	if path = "/" + strings.Join(segments, "/"); hasQuery {
		path += "?" + query
	}
	return path
}

// Variables lists the names in a template's {name} and {+name}.
func Variables(template string) (names []string) {
	for {
		_, rest, _ := strings.Cut(template, "{")
		name, after, ok := strings.Cut(rest, "}")
		if !ok {
			return names
		}
		names, template = append(names, strings.TrimPrefix(name, "+")), after
	}
}

// IsCredential reports whether a header or a query parameter is named as only a credential is.
func IsCredential(name string) bool {
	name = strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
	for end := range strings.FieldsSeq("authorization apikey apitoken accesstoken authtoken authkey privatetoken " +
		"subscriptionkey") {
		if strings.HasSuffix(name, end) {
			return true
		}
	}
	return false
}

// HeaderAuth returns the placement of a credential that follows prefix in a header.
func HeaderAuth(name, prefix string) tool.Auth {
	if strings.EqualFold(name, "Authorization") {
		switch strings.ToLower(strings.TrimSpace(prefix)) {
		case "bearer":
			return tool.Auth{Type: tool.AuthBearer}
		case "basic":
			return tool.Auth{Type: tool.AuthBasic}
		}
	}
	a := tool.Auth{Type: tool.AuthAPIKey, In: tool.InHeader, Name: name}
	if prefix != "" {
		a.Prefix = &prefix
	}
	return a
}
