package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/publicnet"
	"github.com/errand/errand/internal/text/httptext"
	"github.com/errand/errand/retry"
)

// reply is what an authorization server answered.
type reply struct {
	asked  time.Time
	status int // 0 if nothing came
	header http.Header
	fields map[string]any
}

func (r *reply) read(resp *http.Response, body []byte) {
	r.status, r.header, r.fields = resp.StatusCode, resp.Header, map[string]any{}
	isForm := strings.HasPrefix(resp.Header.Get("Content-Type"), "application/x-www-form-urlencoded")
	if json.Unmarshal(UserToken(body), &r.fields) != nil && isForm {
		form, _ := url.ParseQuery(string(body)) // what is missing is reported
		for name := range form {
			r.fields[name] = form.Get(name)
		}
	}
}

// UserToken returns the part of a token reply that has the token. That is all of
// it, but for a reply of Slack's to a request for a user's scopes alone.
func UserToken(body []byte) []byte {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) == nil && fields["access_token"] == nil && fields["authed_user"] != nil {
		return fields["authed_user"]
	}
	return body
}

func (r *reply) text(name string) string {
	text, _ := r.fields[name].(string)
	return strings.TrimSpace(text)
}

func (r *reply) seconds(name string) time.Duration {
	d, _ := Seconds(r.fields[name]) // an unreadable one is as good as none
	return d
}

// Seconds reads a number of seconds, which some providers write as a string.
func Seconds(v any) (time.Duration, bool) {
	const century = 100 * 365 * 24 * 3600
	n, err := strconv.ParseFloat(fmt.Sprint(v), 64)
	if err != nil || n != n {
		return 0, false
	}
	return time.Duration(max(-century, min(n, century)) * float64(time.Second)), true
}

// Failure is a request that got no token.
type Failure struct {
	// Code is the server's, such as invalid_grant.
	Code string
	// Doubt means that the server may have acted, and its answer was lost.
	Doubt bool

	text      string
	hint      string
	category  fault.Category
	transient bool
	// hasWait means that the server said how long to wait.
	hasWait bool
	wait    time.Duration
}

func (f *Failure) Error() string { return f.text }

// Dead reports whether the grant will never work again. The last three codes are GitHub's and Slack's.
func (f *Failure) Dead() bool {
	codes := []string{"invalid_grant", "bad_refresh_token", "invalid_refresh_token", "token_revoked"}
	return f.category == fault.Auth && slices.Contains(codes, f.Code)
}

// judge returns nil for a success. Some servers report errors with status 200.
func judge(r *reply, wants string, sent bool, err error) *Failure {
	ok, got := r.status/100 == 2, r.text(wants)
	if ok && err == nil && wants == "" && r.text("error") == "" {
		return nil
	}
	if ok && err == nil && got != "" && !strings.ContainsFunc(got, unicode.IsControl) {
		return nil
	}
	if errors.Is(err, publicnet.ErrPrivate) {
		return &Failure{category: fault.PolicyDenied, text: publicnet.ErrPrivate.Error(), hint: publicnet.Hint}
	}
	if err != nil && (ok || r.status == 0) {
		f := &Failure{Doubt: sent, category: fault.Network, text: "could not be reached: " + err.Error(),
			transient: retry.IsRetryable(err)}
		if sent {
			f.text = "gave no whole answer: " + err.Error()
		}
		if errors.Is(err, context.DeadlineExceeded) {
			f.category, f.transient = fault.Timeout, true
		}
		return f
	}
	f := &Failure{Code: r.text("error"), category: fault.Auth}
	f.text = "answered " + httptext.Status(r.status) + detail(f.Code, r.text("error_description"))
	switch {
	case r.status == http.StatusTooManyRequests, f.Code == "ratelimited":
		f.category, f.transient = fault.RateLimit, true
	case r.status == http.StatusServiceUnavailable, r.status == http.StatusRequestTimeout,
		f.Code == "temporarily_unavailable", f.Code == "service_unavailable":
		f.category, f.transient = fault.ProviderUnavailable, true
	case r.status >= 500, f.Code == "server_error", f.Code == "internal_error":
		f.category, f.transient, f.Doubt = fault.ProviderUnavailable, true, true
	case ok && f.Code == "":
		f.Doubt, f.text = true, f.text+" with no usable "+wants
	}
	if f.transient {
		f.wait, f.hasWait = retry.RetryAfter(r.header, time.Now())
	}
	return f
}

func detail(code, description string) string {
	switch {
	case code == "":
		return ""
	case description == "":
		return ": " + code
	}
	return ": " + code + " (" + description + ")"
}

// clip bounds a server's text, and keeps it on one line. Mask it first, or part of a secret could stay.
func clip(text string) string {
	text = strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
	if runes := []rune(text); len(runes) > 400 {
		return string(runes[:400]) + "…"
	}
	return text
}
