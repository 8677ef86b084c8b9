package request

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/request/schema"
	"github.com/errand/errand/internal/text/doc"
)

const maxWarnings = 10

// Warnings name what is sent as it was given, and that the provider may ignore
// or misread. They quote no value. A nil Call has none.
func (c *Call) Warnings() []string {
	if c == nil {
		return nil
	}
	return c.warnings
}

func (b *binder) warnf(path, format string, args ...any) {
	warning := showPath(path) + " " + fmt.Sprintf(format, args...)
	if len(b.call.warnings) < maxWarnings && !slices.Contains(b.call.warnings, warning) {
		b.call.warnings = append(b.call.warnings, warning)
	}
}

// review looks at a valid value for what its schema allows and does not expect.
func (b *binder) review(root string, s schema.Schema, v any) {
	// Such a description is known to be a guess, or to leave fields out.
	if b.call.tool.Undeclared != "" || s.Keyword(tool.Hint) == true {
		return
	}
	s.Walk(v, func(s schema.Schema, v any, path []string) any {
		if len(b.call.warnings) == maxWarnings {
			return v
		}
		switch v := v.(type) {
		case *doc.Object:
			b.reviewFields(root, path, s, v)
		case string, json.Number:
			if format := s.Format(v); format != "" {
				if want := breaks(format, v); want != "" {
					b.warnf(joinPath(root, path), "is not %s (format %s); it is sent as given", want, format)
				}
			}
		}
		return v
	})
}

func (b *binder) reviewFields(root string, path []string, s schema.Schema, v *doc.Object) {
	declared := s.Properties()
	for _, name := range v.Keys() {
		if slices.Contains(declared, name) || len(path) == 0 && anyAt(b.Supplied, root, name) {
			continue
		}
		// A form's a[b] arrives here nested, however it was declared.
		if slices.ContainsFunc(declared, func(d string) bool { return rootName(d) == name }) {
			continue
		}
		if len(b.call.warnings) == maxWarnings || !s.Closed() {
			return
		}
		unused := slices.DeleteFunc(slices.Clone(declared), v.Has)
		b.warnf(joinPath(root, path)+"."+name, "is not a declared field, so the provider may ignore it%s",
			fault.DidYouMean(name, unused))
	}
}

// breaks says what a value of a format looks like, if v is not one. It is "" for a format that it does not know.
func breaks(format string, v any) string {
	s, isText := v.(string)
	want, ok := "", true
	switch {
	case format == "int32" || format == "int64":
		bits, _ := strconv.Atoi(format[len("int"):])
		_, err := strconv.ParseInt(text(v), 10, bits)
		want, ok = "an integer of "+format[len("int"):]+" bits", err == nil
	case !isText:
	case format == "date-time":
		want, ok = "a time with its zone, such as 2030-01-31T09:30:00Z", parses(time.RFC3339, strings.ToUpper(s))
	case format == "date":
		want, ok = "a date such as 2030-01-31", parses(time.DateOnly, s)
	case format == "time":
		want, ok = "a time such as 09:30:00Z", parses("15:04:05Z07:00", strings.ToUpper(s)) || parses(time.TimeOnly, s)
	case format == "duration":
		_, err := time.ParseDuration(s) // as gRPC's and Go's descriptions mean it
		isISO := len(s) > 2 && strings.HasPrefix(strings.TrimLeft(s, "-"), "P")
		want, ok = "a duration such as PT30M", err == nil || isISO
	case format == "email":
		local, domain, _ := strings.Cut(s, "@")
		want, ok = "an email address", local != "" && domain != "" && !strings.ContainsAny(domain, "@ ,")
	case format == "uri" || format == "url":
		u, err := url.Parse(s)
		want, ok = "a URL with its scheme", err == nil && u.Scheme != "" && !strings.Contains(s, " ")
	case format == "uuid":
		digits := strings.ReplaceAll(s, "-", "")
		want, ok = "a UUID", len(s) == 36 && len(digits) == 32 && strings.Trim(digits, "0123456789abcdefABCDEF") == ""
	case format == "ipv4" || format == "ipv6":
		address, err := netip.ParseAddr(s)
		want, ok = "an IP address of that version", err == nil && address.Is4() == (format == "ipv4")
	case format == "byte" || format == schema.Base64:
		want, ok = `base64, which {"$text":"…"} would make of it`, isBase64(s)
	}
	if ok || s == "" && isText { // empty text is how a form clears a field
		return ""
	}
	return want
}

func parses(layout, s string) bool {
	_, err := time.Parse(layout, s)
	return err == nil
}

// isBase64 takes either alphabet, with padding or without.
func isBase64(s string) bool {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(s, "-_") {
		encoding = base64.RawURLEncoding
	}
	_, err := encoding.DecodeString(strings.TrimRight(s, "=\r\n"))
	return err == nil
}
