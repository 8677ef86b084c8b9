// Package download fetches descriptions: by address, by a preset's name, or from the directory.
package download

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/catalog/execution"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/text/redact"
	"github.com/errand/errand/retry"
)

// Progress is shown a download.
type Progress interface {
	// Download returns body, and counts what is read of it. A size of -1 is unknown.
	Download(body io.Reader, size int64) io.Reader
	Say(text string)
}

// Downloader fetches the files of a description, on the auxiliary retry budget.
type Downloader struct {
	progress Progress
	home     string
	policy   func() (*execution.Policy, error)
}

// New returns a downloader with the project's settings. The directory is kept under home.
func New(p *project.Project, home string, bar Progress) *Downloader {
	return &Downloader{progress: bar, home: home, policy: sync.OnceValues(func() (*execution.Policy, error) {
		t, err := p.Tooling()
		if errors.Is(err, fs.ErrNotExist) {
			return execution.Resolve(execution.Sources{})
		} else if err != nil {
			return nil, err
		}
		return execution.Resolve(execution.Sources{Defaults: t.Defaults})
	})}
}

// Fetch returns the body at address. No error holds a secret from it.
func (d *Downloader) Fetch(ctx context.Context, address string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, mirrored(address), nil)
	if err != nil {
		return nil, fault.New(fault.Validation, "the URL is not of the form https://host/path")
	}
	req.Header.Set("Accept", "application/json, application/yaml;q=0.9, */*;q=0.8")
	return d.send(req, checkDownloadRedirect)
}

func (d *Downloader) send(req *http.Request, redirect func(*http.Request, []*http.Request) error) ([]byte, error) {
	policy, err := d.policy()
	if err != nil {
		return nil, err
	}
	ctx := req.Context()
	req.Header.Set("User-Agent", "errand")
	name, secrets := catalog.PublicURL(req.URL), secretsOf(req.URL)
	transport := &retry.Transport{
		Base: d, Config: policy.Auxiliary(), RetryOn: policy.RetryOn,
		ConnectTimeout: policy.ConnectTimeout.Duration(),
		AttemptTimeout: policy.HTTPTimeout.Duration(), TotalTimeout: policy.TotalTimeout.Duration(),
	}
	transport.Config.OnRetry = func(e retry.Event) {
		d.progress.Say(secrets.String(fmt.Sprintf("Retry attempt %d/%d after %v (%v)", e.Attempt, e.MaxRetries,
			e.Delay.Round(100*time.Millisecond), e.Err)))
	}
	resp, err := (&http.Client{Transport: transport, CheckRedirect: redirect}).Do(req)
	if err != nil {
		return nil, downloadFault(ctx, name, secrets, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, downloadRefused(name, resp)
	}
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, downloadFault(ctx, name, secrets, err)
	}
	return data, nil
}

// RoundTrip receives a whole reply, so that one cut short at any length is a
// failed attempt, which the retry transport above it makes again.
func (d *Downloader) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusOK {
		return resp, err
	}
	defer resp.Body.Close()
	var data []byte
	if resp.ContentLength <= catalog.MaxDescription {
		data, err = io.ReadAll(io.LimitReader(d.progress.Download(resp.Body, resp.ContentLength), catalog.MaxDescription+1))
	}
	if max(resp.ContentLength, int64(len(data))) > catalog.MaxDescription {
		err = fault.New(fault.Config, "it is larger than the limit of %d MiB", catalog.MaxDescription>>20)
	}
	if err != nil {
		return nil, err
	}
	whole := *resp
	whole.Body = io.NopCloser(bytes.NewReader(data))
	return &whole, nil
}

func checkDownloadRedirect(req *http.Request, via []*http.Request) error {
	req.Header.Del("Referer") // it would carry the query, and any token in it
	switch {
	case len(via) > 10:
		return fault.New(fault.Config, "it redirects more than 10 times")
	case via[0].URL.Scheme == "https" && req.URL.Scheme != "https":
		return fault.New(fault.Config, "it redirects from https to plain HTTP")
	}
	return nil
}

// secretsOf masks what PublicURL leaves out, for errors that quote a redirect.
func secretsOf(u *url.URL) redact.Set {
	password, _ := u.User.Password()
	public := catalog.PublicURL(u)
	var set redact.Set
	for _, part := range append(strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' || r == '=' }),
		u.User.Username(), password) {
		if !strings.Contains(public, part) {
			set = set.With(redact.Secret(part))
		}
	}
	return set
}

func downloadFault(ctx context.Context, name string, secrets redact.Set, err error) error {
	if ctx.Err() != nil {
		return fault.From(ctx.Err(), fault.Timeout)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the wrapper quotes the URL
	}
	e := fault.New(fault.From(err, fault.Network).Category, "cannot download %s: %s", name, secrets.String(err.Error()))
	e.Retryable = retry.IsRetryable(err)
	if errors.Is(err, context.DeadlineExceeded) {
		e.Category, e.Hint = fault.Timeout,
			`raise the timeouts under "defaults" in tooling.json, or download the file and import that`
	}
	return e
}

func downloadRefused(name string, resp *http.Response) error {
	status := resp.StatusCode
	e := fault.New(fault.Config, "cannot download %s: the server answered %d %s", name, status, http.StatusText(status))
	e.StatusCode, e.Hint = status, "check the URL"
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		e.Category, e.Hint = fault.Auth, "put the credential in the URL, where it is neither shown nor saved, or download "+
			"the file and import that"
	case status == http.StatusTooManyRequests:
		e.Category, e.Retryable, e.Hint = fault.RateLimit, true, "try again later"
	case status >= http.StatusInternalServerError:
		e.Category, e.Retryable, e.Hint = fault.ProviderUnavailable, true, "try again later"
	}
	return e
}
