package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
)

// This file is all that the command knows of Swytchcode's CLI. Its SDKs work
// without ERRAND_COMPAT, which is for programs that read its exit codes and output.

// adaptToSwytchcode answers to Swytchcode's names, and takes the flags that its SDKs pass.
func adaptToSwytchcode(root *cobra.Command) {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(os.Args[0])), ".exe")
	if name == "swy" || name == "swytchcode" {
		root.Use = name
	}
	exec, _, _ := root.Find([]string{"exec"})
	exec.Flags().Bool("allow-raw", false, "no effect: --raw is always allowed")
	exec.Flags().String("tenant-label", "", "no effect")
	_, _ = exec.Flags().MarkHidden("allow-raw"), exec.Flags().MarkHidden("tenant-label") // they exist
}

// readCompat refuses a misspelling, which would change what the exit codes mean.
func (a *app) readCompat() error {
	value := strings.TrimSpace(os.Getenv("ERRAND_COMPAT"))
	if a.compat = strings.EqualFold(value, "swytchcode"); value != "" && !a.compat {
		return fault.Hinted(fault.New(fault.Config, "ERRAND_COMPAT is %q", value), "set it to swytchcode, or unset it")
	}
	return nil
}

func swytchcodeExitCode(c fault.Category) int {
	switch c {
	case fault.Validation, fault.Config:
		return 1
	case fault.NotFound:
		return 2
	case fault.Auth:
		return 3
	case fault.Network, fault.Timeout, fault.CircuitOpen, fault.RateLimit, fault.ProviderUnavailable,
		fault.ProviderRejected, fault.OutcomeUnknown, fault.PossibleDuplicate:
		return 4
	case fault.PolicyDenied, fault.PolicyError:
		return 6
	case fault.ApprovalRequired:
		return 7
	case fault.Cancelled:
		return 130
	}
	return 5
}

func (a *app) printRaw(body string, status int) error {
	return a.printJSON(map[string]any{"body": body, "status_code": status})
}

// rawAsSwytchcode returns where a raw body goes, and what then prints it.
func (a *app) rawAsSwytchcode() (io.Writer, func(*api.Result) error) {
	var body bytes.Buffer
	return &body, func(r *api.Result) error { return a.printRaw(body.String(), r.StatusCode) }
}

// providerAnswered reports whether Swytchcode takes an error for a result, with exit code 0.
func providerAnswered(e *fault.Error) bool {
	theirs := []fault.Category{fault.ProviderRejected, fault.ProviderUnavailable, fault.RateLimit, fault.Auth}
	return e != nil && slices.Contains(theirs, e.Category) && e.StatusCode != 0 && e.Attempts > 0 &&
		e.Outcome != fault.Succeeded
}

func (a *app) printAsSwytchcode(
	ctx context.Context, b service.Backend, caller api.Caller, req api.Request, e *fault.Error,
) error {
	if req.Raw != nil {
		text := string(e.Data)
		_ = json.Unmarshal(e.Data, &text) // JSON other than a string stays as it is
		return a.printRaw(text, e.StatusCode)
	}
	result := api.Result{Data: e.Data, StatusCode: e.StatusCode, CallID: e.CallID, Attempts: e.Attempts,
		Outcome: e.Outcome}
	if explained, err := b.Explain(ctx, caller, req); err == nil {
		result.Request = api.Target{Method: explained.Method, URL: explained.URL}
	}
	return a.printJSON(struct {
		api.Result
		Category  fault.Category `json:"error_category"`
		Retryable bool           `json:"retryable"`
		Hint      string         `json:"suggested_action"`
	}{result, e.Category, e.Retryable, e.Hint})
}
