package project

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
)

// adopted returns an entry with what Swytchcode writes put in errand's terms.
func (i *Integration) adopted() *doc.Object {
	auth := i.Raw.Obj("auth")
	theirs := auth.Has("provider_slug") || auth.Has("header_name") || auth.Str("type") == "api_key_header"
	if !theirs && !i.Swytchcode() {
		return i.Raw
	}
	entry := doc.Clone(i.Raw).(*doc.Object)
	if theirs {
		entry.Set("auth", adoptedAuth(auth))
	} else if auth.Len() == 0 && auth != nil {
		entry.Delete("auth")
	}
	// As in Telegram's https://api.telegram.org/bot{token}.
	auth = entry.Obj("auth")
	if strings.Contains(entry.Str("production_endpoint")+entry.Str("sandbox_endpoint"), "{token}") &&
		(auth == nil || auth.Str("type") == tool.AuthAPIKey && !auth.Has("in") && !auth.Has("name")) {
		auth = entry.Ensure("auth")
		auth.Set("type", tool.AuthAPIKey)
		auth.Set("in", tool.InPath)
		auth.Set("name", "token")
	}
	// Its CLI writes this default into every entry, and it is too small for most lists.
	if policy := entry.Obj("execution_policy"); i.Swytchcode() &&
		policy.Get("max_response_bytes") == json.Number("102400") {
		policy.Delete("max_response_bytes")
	}
	return entry
}

// adoptedAuth keeps the keys that errand knows, since a user may add them beside Swytchcode's.
func adoptedAuth(theirs *doc.Object) *doc.Object {
	auth := &doc.Object{}
	for key, v := range theirs.All() {
		if doc.Decode(doc.Of(key, nil), &tool.Auth{}, "") == nil {
			auth.Set(key, v)
		}
	}
	if kind := cmp.Or(theirs.Get("type"), any("")); kind == "" || kind == "api_key_header" {
		auth.Set("type", tool.AuthAPIKey)
	}
	if name := theirs.Str("header_name"); name != "" && !auth.Has("name") {
		auth.Set("name", name)
	}
	return auth
}
