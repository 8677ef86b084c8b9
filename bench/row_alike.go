package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/e2e/rig"
)

// lookAlikesAlone leaves the look-alike check as all that can hold a changed request.
const lookAlikesAlone = `{"auth": {"type": "none"}, "execution_policy": {"look_alike": "ask", "identity": [],
	"confirm": false, "idempotency": {"mode": "none"}, "max_retries": 0, "circuit_breaker": false}}`

// losing stands in for the network. It loses every reply until it is told to answer.
type losing struct{ answers bool }

func (l *losing) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		req.Body.Close()
	}
	if !l.answers {
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{StatusCode: http.StatusCreated, Header: http.Header{}, Body: http.NoBody}, nil
}

// overLosing imports descriptions by name, and opens their project in this process.
func (b *bench) overLosing(ctx context.Context, network *losing, sources map[string]string) (*errand.Runtime, error) {
	p, err := b.Project()
	for name, source := range sources {
		if err == nil {
			err = importAlone(ctx, p, name, source)
		}
	}
	if err != nil {
		return nil, err
	}
	return errand.Open(errand.Options{Project: p.Dir, Home: p.Home, Transport: network})
}

func importAlone(ctx context.Context, p *rig.Project, name, source string) error {
	if err := p.Import(ctx, name, source, "http://127.0.0.1:9"); err != nil {
		return err
	}
	return p.Configure(name, lookAlikesAlone)
}

// lose makes a write whose reply is lost, and reports whether it was held instead.
func lose(ctx context.Context, rt *errand.Runtime, req errand.Request) (held bool, _ error) {
	_, err := rt.Exec(ctx, req)
	e, ok := errors.AsType[*errand.Error](err)
	if !ok || e.Outcome != errand.Unknown {
		return false, fmt.Errorf("%s %s: want an unknown outcome, got: %w", req.Tool, req.Args, err)
	}
	return e.Category != errand.CategoryNetwork, nil
}

// A pair is a line of a file in bench/pairs: two calls of a tool, and what the second is to the first.
type pair struct {
	Label, Tool   string
	First, Second json.RawMessage
}

// lookAlikeQuality loses each pair's first reply, and counts the second calls that are held.
// Only the tuning set's misses are shown: whoever reads the others has spent them.
func lookAlikeQuality(ctx context.Context, b *bench) ([]line, error) {
	sources := map[string]string{"github": b.GitHub()}
	for name, file := range map[string]string{
		"stripe": "specs/stripe-2023-09.yaml", "twilio": "specs/twilio-api-v2010.json", "discord": "specs/discord.json",
		"notion": "specs/notion.json", "resend": "specs/resend.yaml", "adyen": "specs/adyen-checkout-v71.json",
		"paypal": "specs/paypal-orders-v2.json", "invoicing": "specs/paypal-invoicing-v2.json",
		"slack": "providers/slack.json",
	} {
		sources[name] = b.corpus(file)
	}
	rt, err := b.overLosing(ctx, &losing{}, sources)
	if err != nil {
		return nil, err
	}
	defer rt.Close()
	files, err := filepath.Glob(b.Path("bench/pairs/*.jsonl"))
	var lines []line
	for _, file := range files {
		scored, failure := scorePairs(ctx, rt, file)
		lines, err = append(lines, scored...), errors.Join(err, failure)
	}
	return lines, err
}

func scorePairs(ctx context.Context, rt *errand.Runtime, file string) (lines []line, unusable error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	set, all, held := strings.TrimSuffix(filepath.Base(file), ".jsonl"), map[string]int{}, map[string]int{}
	for n, row := range strings.Split(strings.TrimSpace(string(text)), "\n") {
		p, wasHeld, err := playPair(ctx, rt, row, fmt.Sprint(set, "-", n))
		if err != nil {
			unusable = errors.Join(unusable, fmt.Errorf("%s:%d: %w", file, n+1, err))
			continue
		}
		if all[p.Label]++; wasHeld {
			held[p.Label]++
		}
		if set == "tuning" && p.Label != "prose" && wasHeld != (p.Label == "reworded") {
			fmt.Fprintln(os.Stderr, "missed", row)
		}
	}
	for _, kind := range []struct {
		label, work, target string
		least, most         float64
	}{
		{"reworded", "Rewordings", "≥ 98%", 98, 100},
		{"different", "Plainly different writes", "≤ 10%", 0, 10},
		{"prose", "Other writes that differ only in wording", "", 0, 100},
	} {
		if n := all[kind.label]; n > 0 {
			share := 100 * float64(held[kind.label]) / float64(n)
			lines = append(lines, line{
				work: kind.work + " held, " + set, ours: fmt.Sprint(held[kind.label], " of ", n), beside: "model-labelled pairs",
				result: fmt.Sprintf("%.1f%%", share), target: kind.target, met: share >= kind.least && share <= kind.most,
			})
		}
	}
	return lines, unusable
}

// playPair gives each pair a tenant of its own, so that it meets no other.
func playPair(ctx context.Context, rt *errand.Runtime, row, tenant string) (p pair, held bool, err error) {
	if err := json.Unmarshal([]byte(row), &p); err != nil {
		return p, false, err
	}
	if p.Label != "reworded" && p.Label != "different" && p.Label != "prose" {
		return p, false, fmt.Errorf("the label must be reworded, different or prose, not %q", p.Label)
	}
	if _, err := lose(ctx, rt, errand.Request{Tool: p.Tool, Args: p.First, Tenant: tenant}); err != nil {
		return p, false, err
	}
	held, err = lose(ctx, rt, errand.Request{Tool: p.Tool, Args: p.Second, Tenant: tenant})
	return p, held, err
}

// manyUnknown times a write in this process, where no start-up hides the check.
// The unknown ones have its tool and path.
func manyUnknown(ctx context.Context, b *bench) ([]line, error) {
	const unknown = 10_000
	network, sources := &losing{}, map[string]string{"github": b.GitHub()}
	crowded, err := b.overLosing(ctx, network, sources)
	if err != nil {
		return nil, err
	}
	defer crowded.Close()
	empty, err := b.overLosing(ctx, network, sources)
	if err != nil {
		return nil, err
	}
	defer empty.Close()
	n := 0
	issue := func(fields string) errand.Request {
		n++
		return errand.Request{Tool: "github.issues.create", Args: json.RawMessage(
			fmt.Sprintf(`{"params":{"owner":"octo","repo":"hello"},"body":{"title":"A bug",`+fields+`}}`, n))}
	}
	const both, second = `"assignee":"user-%[1]d","milestone":%[1]d`, `"milestone":%d`
	for range unknown {
		if held, err := lose(ctx, crowded, issue(both)); held || err != nil {
			return nil, errors.Join(err, fmt.Errorf("write %d was not sent", n))
		}
	}
	network.answers = true
	var lines []line
	for _, c := range [][2]string{{"with the same fields", both}, {"that leaves out their id", second}} {
		write := func(rt *errand.Runtime) trial {
			return func() (time.Duration, error) {
				return timed(func() error {
					_, err := rt.Exec(ctx, issue(c[1]))
					return err
				})
			}
		}
		with, without, err := interleave(b.runs, write(crowded), write(empty))
		if err != nil {
			return lines, err
		}
		lines = append(lines, ratio("Beside 10,000 unknown writes, one "+c[0], with, "with none", without, 1.5))
	}
	return lines, nil
}
