package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/errand/errand/e2e/rig"
)

// sdkBesideFetch has one program make a read with an SDK and the same read directly, by turns.
func sdkBesideFetch(ctx context.Context, b *bench) (lines []line, err error) {
	if err := b.buildSDK(ctx); err != nil {
		return nil, err
	}
	provider := newServer()
	provider.Start()
	defer provider.Close()
	p, err := b.github(ctx, provider.URL)
	if err != nil {
		return nil, err
	}
	teamOf, err := b.BuildServer(ctx)
	if err != nil {
		return nil, err
	}
	secret, err := teamOf(p).Token(ctx, "bench", "agent")
	if err != nil {
		return nil, err
	}
	server, err := teamOf(p).Serve(ctx, io.Discard)
	if err != nil {
		return nil, err
	}
	defer server.Stop(os.Kill)
	ways := []struct {
		name string
		env  []string
		most float64
	}{
		{"through a server", []string{"ERRAND_URL=" + server.URL, "ERRAND_TOKEN=" + secret}, 2.5},
		{"locally, after the first", nil, 2},
	}
	for _, sdk := range []struct{ name, peer, program, script string }{
		{"TypeScript", "fetch", b.Program("node"), "bench/sdk_reads.mjs"},
		{"Python", "http.client", b.Path(".tools/sdk-python/bin/python"), "bench/sdk_reads.py"},
	} {
		for _, way := range ways {
			ours, direct, err := b.sdkReads(ctx, p, way.env, sdk.program, b.Path(sdk.script), provider.URL)
			if err != nil {
				return lines, err
			}
			times := float64(ours.median()) / float64(direct.median())
			l := line{
				"A read by the " + sdk.name + " SDK, " + way.name, finely(ours), sdk.peer + ": " + finely(direct),
				fmt.Sprintf("%.2f×", times), "", true,
			}
			if sdk.peer == "fetch" {
				l.target, l.met = fmt.Sprintf("≤ %g×", way.most), times <= way.most
			}
			lines = append(lines, l)
		}
	}
	if audit, err := p.Audit(ctx); err != nil || len(audit) < len(lines)*b.runs {
		return nil, errors.Join(err, fmt.Errorf("%d reads left %d audit rows", len(lines)*b.runs, len(audit)))
	}
	return lines, nil
}

func (b *bench) buildSDK(ctx context.Context) error {
	if err := b.Install(ctx, "nodejs", "sdk-python"); err != nil {
		return err
	}
	build := exec.CommandContext(ctx, "sh", "-c",
		`PATH=$0:$PATH; [ -d node_modules ] || npm ci --ignore-scripts --no-audit --no-fund && npm run build`,
		b.Path(".tools/nodejs/bin"))
	build.Dir = b.Path("sdk/typescript")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the SDK: %w\n%s", err, out)
	}
	return nil
}

// sdkReads runs a script that does its own interleaving, so that no pipe to this process is timed.
func (b *bench) sdkReads(
	ctx context.Context, p *rig.Project, env []string, program, script, provider string,
) (ours, direct timing, err error) {
	errand := p.Command(ctx)
	cmd := exec.CommandContext(ctx, program, script, provider, token, proof, strconv.Itoa(b.runs))
	cmd.Dir, cmd.Stderr = errand.Dir, os.Stderr
	cmd.Env = slices.Concat(errand.Env, env, []string{"ERRAND_BIN=" + errand.Path})
	out, err := cmd.Output()
	var times struct{ SDK, Direct []time.Duration }
	if err == nil {
		err = json.Unmarshal(out, &times)
	}
	return times.SDK, times.Direct, err
}

func finely(t timing) string {
	return fmt.Sprintf("%.2f ms (mean %.2f)", millis(t.median()), millis(t.mean()))
}
