// Package execution resolves a tool's execution policy: how its calls are
// timed, retried and keyed.
package execution

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/catalog/tool"
	"github.com/errand/errand/internal/text/doc"
	"github.com/errand/errand/retry"
)

// Millis is a duration as the project's files write it.
type Millis int64

// Duration converts m, stopping at a century so that sums cannot overflow.
func (m Millis) Duration() time.Duration {
	return time.Duration(min(m, 100*365*24*3600*1000)) * time.Millisecond
}

// Policy is the `execution_policy` object with every layer applied.
type Policy struct {
	Profile string `json:"profile,omitempty"`
	// Effect is never empty. It is read for a tool that is Repeatable.
	Effect tool.Effect `json:"effect"`

	MaxRetries          int     `json:"max_retries"`
	AuxiliaryMaxRetries int     `json:"auxiliary_max_retries"`
	BaseDelay           Millis  `json:"base_delay_ms"`
	BackoffMultiplier   float64 `json:"backoff_multiplier"`
	MaxDelay            Millis  `json:"max_delay_ms"`
	Jitter              float64 `json:"jitter"`

	// A timeout of 0 is no limit.
	ConnectTimeout Millis `json:"connect_timeout_ms"`
	HTTPTimeout    Millis `json:"http_timeout_ms"`
	TotalTimeout   Millis `json:"total_timeout_ms"`

	RetryOn        []int       `json:"retry_on"`
	NonRetryable   []int       `json:"non_retryable"`
	On401          string      `json:"on_401"`
	Idempotency    Idempotency `json:"idempotency"`
	Repeatable     bool        `json:"repeatable"`
	RetryUnapplied bool        `json:"retry_unapplied"`
	Confirm        *Confirm    `json:"confirm,omitempty"`
	Sameness
	// OnToolError is "refused" if an MCP server's errors never apply anything.
	OnToolError string `json:"on_tool_error,omitempty"`

	Signals []Signal `json:"signals,omitempty"`
	// Headers are sent unless the arguments give another value.
	Headers    map[string]string `json:"headers,omitempty"`
	Pagination Pagination        `json:"pagination"`
	Poll       Poll              `json:"poll,omitzero"`

	RateLimit RateLimit `json:"rate_limit,omitzero"`
	// LimitScope is what a throttle holds back: the whole "endpoint", or one "tool".
	LimitScope string  `json:"limit_scope"`
	Breaker    Breaker `json:"circuit_breaker"`

	BatchDelay       Millis `json:"batch_delay_ms"`
	MaxConcurrent    int    `json:"max_concurrent"`
	MaxResponseBytes int64  `json:"max_response_bytes"`
	AuditBodies      bool   `json:"audit_bodies"`
	KeepRequests     string `json:"keep_requests"`

	onlyReads bool
}

// The values of keep_requests.
const (
	KeepProblems = "problems"
	KeepAll      = "all"
	KeepNone     = "none"
)

// Idempotency says whether and where the provider takes a key.
type Idempotency struct {
	Mode       string `json:"mode"`
	HeaderName string `json:"header_name"`
	BodyField  string `json:"body_field,omitempty"`
	QueryParam string `json:"query_param,omitempty"`
	// BodyWith are further fields that the body needs for its key to count.
	BodyWith *doc.Object `json:"body_with,omitempty"`
	// KeyLength is the longest key that the provider takes; 0 is any.
	KeyLength  int    `json:"key_length,omitempty"`
	Scope      string `json:"scope"`
	StepSuffix bool   `json:"step_suffix"`
	TTL        Millis `json:"ttl_ms"`
	// Hold ends the refusal of a repeated unknown write; nil is never.
	Hold *Millis `json:"hold_ms,omitempty"`
	// DedupeWindow is nil when unset, since the default depends on the door.
	DedupeWindow *Millis `json:"dedupe_window_ms,omitempty"`

	inferred bool // nothing but the description speaks for the key
}

// Dynamic reports whether errand makes a key for each write.
func (i Idempotency) Dynamic() bool { return i.Mode == "dynamic" }

func defaults() *Policy {
	return &Policy{
		Effect:     tool.EffectWrite,
		MaxRetries: 3, AuxiliaryMaxRetries: 5,
		BaseDelay: 500, BackoffMultiplier: 2, MaxDelay: 30_000, Jitter: 0.2,
		ConnectTimeout: 5000, HTTPTimeout: 30_000, TotalTimeout: 90_000,
		RetryOn: []int{429, 503, 504}, NonRetryable: []int{400, 401, 403, 404, 422},
		On401: "fail",
		Idempotency: Idempotency{Mode: "none", HeaderName: "Idempotency-Key", Scope: "call", StepSuffix: true,
			TTL: 86_400_000},
		Pagination: Pagination{MaxPages: 100},
		Sameness:   Sameness{LookAlikeFor: 3_600_000},
		LimitScope: "endpoint", Breaker: Breaker{Failures: defaultFailures, Cooldown: 10_000},
		MaxConcurrent: 5, MaxResponseBytes: 64 << 20, KeepRequests: KeepProblems,
	}
}

// useLLM applies the llm profile: completions are slow. settleEffect makes them repeatable.
func (p *Policy) useLLM() {
	p.BaseDelay, p.HTTPTimeout, p.TotalTimeout = 1000, 600_000, 1_800_000
	p.RetryOn = []int{429}
	for status := 500; status < 600; status++ {
		p.RetryOn = append(p.RetryOn, status)
	}
	p.RetryOn = without(p.RetryOn, p.NonRetryable)
}

// Schedule returns the retry settings of a call.
func (p *Policy) Schedule() retry.Config {
	return retry.Config{
		MaxRetries: p.MaxRetries, InitialDelay: p.BaseDelay.Duration(), Multiplier: p.BackoffMultiplier,
		MaxDelay: p.MaxDelay.Duration(), Jitter: p.Jitter,
	}
}

// Auxiliary returns the retry settings of supporting calls, such as a token exchange.
func (p *Policy) Auxiliary() retry.Config {
	c := p.Schedule()
	c.MaxRetries = p.AuxiliaryMaxRetries
	return c
}

// check names the first field whose value is out of range.
func (p *Policy) check() error {
	or0 := func(m *Millis) Millis {
		if m == nil {
			return 0
		}
		return *m
	}
	key := p.Idempotency
	for _, f := range []struct {
		name  string
		value Millis
	}{
		{"max_retries", Millis(p.MaxRetries)}, {"auxiliary_max_retries", Millis(p.AuxiliaryMaxRetries)},
		{"base_delay_ms", p.BaseDelay}, {"max_delay_ms", p.MaxDelay}, {"batch_delay_ms", p.BatchDelay},
		{"connect_timeout_ms", p.ConnectTimeout}, {"http_timeout_ms", p.HTTPTimeout},
		{"total_timeout_ms", p.TotalTimeout},
		{"max_response_bytes", Millis(p.MaxResponseBytes)}, {"idempotency.ttl_ms", key.TTL},
		{"idempotency.hold_ms", or0(key.Hold)}, {"idempotency.dedupe_window_ms", or0(key.DedupeWindow)},
	} {
		if f.value < 0 {
			return fmt.Errorf("%s must not be negative", f.name)
		}
	}
	for _, f := range []struct {
		name, value string
		allowed     []string
	}{
		{"profile", p.Profile, []string{"", "llm", "none"}},
		{"on_401", p.On401, []string{"fail", "refresh_and_retry"}},
		{"on_tool_error", p.OnToolError, []string{"", "unknown", Refused}},
		{"limit_scope", p.LimitScope, []string{"endpoint", "tool"}},
		{"idempotency.mode", key.Mode, []string{"none", "dynamic"}},
		{"idempotency.scope", key.Scope, []string{"call", "workflow"}},
	} {
		if !slices.Contains(f.allowed, f.value) {
			n := len(f.allowed)
			return fmt.Errorf("%s must be %q or %q, not %q", f.name, f.allowed[n-2], f.allowed[n-1], f.value)
		}
	}
	for _, status := range slices.Concat(p.RetryOn, p.NonRetryable) {
		if status < 400 || status > 599 {
			return fmt.Errorf("retry_on and non_retryable take statuses from 400 to 599, not %d", status)
		}
	}
	switch {
	case !slices.Contains([]string{KeepProblems, KeepAll, KeepNone}, p.KeepRequests):
		return fmt.Errorf(`keep_requests must be "problems", "all" or "none", not %q`, p.KeepRequests)
	case p.BackoffMultiplier < 1:
		return fmt.Errorf("backoff_multiplier must be at least 1, not %v", p.BackoffMultiplier)
	case p.Jitter < 0 || p.Jitter > 1:
		return fmt.Errorf("jitter must be between 0 and 1, not %v", p.Jitter)
	case p.MaxConcurrent < 0:
		return fmt.Errorf("max_concurrent must not be negative")
	case key.HeaderName == "" ||
		strings.Trim(strings.ToLower(key.HeaderName), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "":
		return fmt.Errorf("idempotency.header_name %q is not a header name", key.HeaderName)
	case p.Confirm != nil && (p.Confirm.Tool == "" || p.Confirm.Found == ""):
		return fmt.Errorf(`confirm needs "tool" and "found"`)
	case key.KeyLength != 0 && key.KeyLength < 16:
		return fmt.Errorf("idempotency.key_length must be at least 16, or two keys could meet")
	}
	return cmp.Or(checkEffect(p.Effect), p.checkLimits(), p.checkSameness())
}

// checkWhole checks what only makes sense once every layer is applied.
func (p *Policy) checkWhole() error {
	for i, s := range p.Signals {
		if err := s.check(); err != nil {
			return fmt.Errorf("execution_policy.signals.%d: %w", i, err)
		}
	}
	if err := p.Pagination.check(); err != nil {
		return fmt.Errorf("execution_policy.pagination: %w", err)
	}
	if err := p.Poll.check(); err != nil {
		return fmt.Errorf("execution_policy.poll: %w", err)
	}
	return nil
}

func without(list, drop []int) []int {
	return slices.DeleteFunc(list, func(n int) bool { return slices.Contains(drop, n) })
}
