package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/internal/auth"
	"github.com/errand/errand/internal/project"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/retry"
)

const (
	probeTimeout = 10 * time.Second
	// Past this, certificates and signed tokens start to be refused.
	maxSkew = 5 * time.Minute
)

// probe is one HEAD request for an origin's root, with no credential.
type probe struct {
	key, origin string
	row         audit.Attempt
	date        time.Time
	err         error
}

func (e *exam) network(ctx context.Context) {
	var probes []*probe
	e.eachEndpoint(func(key string, i *project.Integration, endpoint string, err error) {
		origin := auth.Origin(endpoint)
		if err != nil || i.MCP.Starts() {
			return
		}
		if at := slices.IndexFunc(probes, func(p *probe) bool { return p.origin == origin }); at >= 0 {
			if e.severity(key) == Fail {
				probes[at].key = key
			}
			return
		}
		_, host, _ := strings.Cut(origin, "://")
		probes = append(probes, &probe{key: key, origin: origin, row: audit.Attempt{
			CallID: store.NewID("call"), N: 1, Attempt: 1, Project: e.db.Project(e.project.Root), Integration: i.Provider,
			Tool: i.Provider + ":doctor", Kind: "probe", Method: http.MethodHead, Host: host, Path: "/",
		}})
	})
	var wg sync.WaitGroup
	for _, p := range probes {
		wg.Go(func() { p.send(ctx, e.Transport) })
	}
	wg.Wait()
	for _, p := range probes {
		// The store has a check of its own.
		_ = e.db.Append(store.Lingering(ctx), func(tx *store.Tx) error { return audit.Save(tx, &p.row) })
		e.judge(p)
	}
}

func (p *probe) send(ctx context.Context, transport http.RoundTripper) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	p.row.Timestamp = store.Now()
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, p.origin+"/", nil)
	if err == nil {
		req.Header.Set("User-Agent", "errand")
		var resp *http.Response
		if resp, p.row.Sent, err = retry.SendOnce(transport, req); err == nil {
			resp.Body.Close()
			p.row.Status = resp.StatusCode
			p.date, _ = http.ParseTime(resp.Header.Get("Date")) // zero if there is none
		}
	}
	p.err, p.row.Finished, p.row.DurationMS = err, true, store.Now().Sub(p.row.Timestamp).Milliseconds()
	if err != nil {
		p.row.Error = err.Error()
	}
}

func (e *exam) judge(p *probe) {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](p.err)
	skew := p.row.Timestamp.Time().Sub(p.date).Abs()
	switch {
	case untrusted:
		e.add(e.severity(p.key), fmt.Sprintf("the certificate of %s is not trusted: %v", p.origin, p.err),
			"if a private authority signed it, set SSL_CERT_FILE to that authority's certificate")
	case p.err != nil:
		e.add(e.severity(p.key), fmt.Sprintf("%s could not be reached: %v", p.origin, p.err),
			"check the endpoint in manifest.json, the network and HTTPS_PROXY")
	case p.row.Status >= 500 && p.row.Status != http.StatusNotImplemented:
		e.add(Warn, fmt.Sprintf("%s answers with status %d", p.origin, p.row.Status),
			"see the provider's status page, or try again later")
	case !p.date.IsZero() && skew > maxSkew:
		e.add(Warn, fmt.Sprintf("this machine's clock is %v from that of %s", skew.Round(time.Second), p.origin),
			"set the clock")
	default:
		e.ok("%s answers in %d ms", p.origin, p.row.DurationMS)
	}
}
