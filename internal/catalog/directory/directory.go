// Package directory reads a public list of API descriptions, in the format of APIs.guru.
package directory

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/project/home"
	"github.com/errand/errand/internal/text/doc"
)

const (
	// Variable sets the list's URL.
	Variable = "ERRAND_DIRECTORY_URL"

	defaultURL = "https://api.apis.guru/v2/list.json"
	maxAge     = 24 * time.Hour
	maxSummary = 300
)

// API is the preferred version of one entry.
type API struct {
	// Key is "domain" or "domain:service".
	Key     string `json:"key"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
	Version string `json:"version"`
	URL     string `json:"url"`
}

// Directory is the list, by key.
type Directory struct {
	APIs []API
	// Stale is why a copy older than a day is in use, or nil.
	Stale error
}

// Load returns the list, from a copy under state if that is less than a day old.
func Load(ctx context.Context, state string, fetch func(context.Context, string) ([]byte, error)) (*Directory, error) {
	address, err := url.Parse(cmp.Or(strings.TrimSpace(os.Getenv(Variable)), defaultURL))
	if err != nil || !onWeb(address) {
		return nil, fault.New(fault.Config, "%s is not a URL of the form https://host/list.json", Variable)
	}
	file := filepath.Join(state, "cache", fmt.Sprintf("directory-%.8x.json", sha256.Sum256([]byte(address.String()))))
	copied, age := readCopy(file)
	if copied != nil && age >= 0 && age < maxAge {
		return &Directory{APIs: copied}, nil
	}
	data, err := fetch(ctx, address.String())
	var apis []API
	if err == nil {
		apis, err = parse(address, data)
	}
	if err != nil && copied != nil && ctx.Err() == nil {
		return &Directory{APIs: copied, Stale: err}, nil
	} else if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(apis) // strings alone
	if _, err := home.Dir(state, "cache"); err == nil {
		_ = home.WriteFile(file, bytes.NewReader(text), 0o600) // without a copy the next search is only slower
	}
	return &Directory{APIs: apis}, nil
}

// readCopy returns nil for a copy that is missing or damaged.
func readCopy(file string) (apis []API, age time.Duration) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, 0
	}
	if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &apis) != nil {
		return nil, 0
	}
	return apis, time.Since(info.ModTime())
}

func onWeb(u *url.URL) bool { return u.Host != "" && (u.Scheme == "https" || u.Scheme == "http") }

// parse leaves out entries that it cannot use, so that one costs only itself.
func parse(address *url.URL, data []byte) ([]API, error) {
	var entries map[string]json.RawMessage
	if text, err := doc.Text(data); err == nil {
		_ = json.Unmarshal(text, &entries) // anything else has no entries
	}
	base := *address
	base.User = nil // the copy is kept, and its URLs are shown
	var apis []API
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		var entry struct {
			Preferred string
			Versions  map[string]struct {
				Info                       struct{ Title, Description string }
				SwaggerURL, SwaggerYAMLURL string
			}
		}
		_ = json.Unmarshal(entries[key], &entry) // a field of another type is left empty
		if _, ok := entry.Versions[entry.Preferred]; !ok && len(entry.Versions) > 0 {
			entry.Preferred = slices.Max(slices.Collect(maps.Keys(entry.Versions)))
		}
		v := entry.Versions[entry.Preferred]
		ref := cmp.Or(v.SwaggerURL, v.SwaggerYAMLURL)
		// Only a URL on the web: a list must not be able to name a file on this machine.
		if u, err := base.Parse(ref); ref != "" && err == nil && onWeb(u) {
			summary := []rune(strings.Join(strings.Fields(v.Info.Description), " "))
			apis = append(apis, API{key, v.Info.Title, string(summary[:min(len(summary), maxSummary)]), entry.Preferred,
				u.String()})
		}
	}
	if len(apis) == 0 {
		return nil, fault.Hinted(fault.New(fault.Config, "the directory at %s is not a list of APIs", address.Host),
			"%s must be the URL of a file in the format of %s", Variable, defaultURL)
	}
	return apis, nil
}
