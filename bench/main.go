// Command bench measures errand beside its peers and prints a Markdown table.
// Run it with bench/run; docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/errand/errand/e2e/rig"
)

// A row measures one piece of work. Each has a file of its own.
type row struct {
	name    string
	measure func(context.Context, *bench) ([]line, error)
}

func rows() []row {
	return []row{
		{"https", execHTTPS},
		{"http", execHTTP},
		{"scale", execAtScale},
		{"import", importGitHub},
		{"graphql", importGraphQL},
		{"wrekenfile", execWrekenfile},
		{"retry", retryDo},
		{"journal", journalCost},
		{"keyring", journalCostWithKeyring},
		{"unknown", manyUnknown},
		{"look-alike", lookAlikeQuality},
		{"batch", batchThroughput},
		{"batch-memory", batchMemory},
		{"script", scriptCost},
		{"limit", sharedLimit},
		{"dead", deadProvider},
		{"credential", credentialCost},
		{"tenants", tenantsCost},
		{"rules", rulesCost},
		{"console", consolePages},
		{"discover", discoverQuality},
		{"discover-tasks", discoverTasks},
		{"mcp", mcpBesideFastMCP},
		{"mcp-source", guardedMCPRead},
		{"sdk", sdkBesideFetch},
		{"server", serverThroughput},
		{"fleet", distantDatabase},
		{"dbos", besideDBOS},
		{"growth", afterGrowth},
		{"waiters", besideWaiters},
		{"shares", manyShares},
		{"server-memory", serverMemory},
		{"large", largeCallMemory},
		{"crash", crashes},
		{"explore", explore},
		{"mutants", exploreMutants},
	}
}

// bench is what every row is given.
type bench struct {
	*rig.Rig
	runs, kills int
	sequences   int
	seed        uint64
	soak        time.Duration
	self        string // this program
	provider    string // the URL of a newServer
}

// corpus returns the path of a file in the corpus.
func (b *bench) corpus(file string) string {
	if folder := os.Getenv("ERRAND_CORPUS"); folder != "" {
		path, _ := filepath.Abs(filepath.Join(folder, file)) // it fails only with no working folder, and so does its use
		return path
	}
	return b.Path("../shared/data/" + file)
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var b bench
	flag.IntVar(&b.runs, "runs", 300, "timed runs of each command")
	flag.IntVar(&b.kills, "kills", 100_000, "kills in the crash row, over all its doors")
	flag.IntVar(&b.sequences, "sequences", 1_000_000, "sequences in the explore row")
	flag.Uint64Var(&b.seed, "seed", 1, "seed of the crash and explore rows")
	flag.DurationVar(&b.soak, "soak", 5*time.Minute, "length of the growth row, and of server-memory on each store")
	peer := flag.String("peer", "", "only act as the peer with this `name`, for a row")
	flag.Parse()
	if *peer != "" {
		return runPeer(*peer, flag.Args())
	}
	if b.runs < 1 || b.kills < 1 || b.sequences < 1 {
		return errors.New("-runs, -kills and -sequences must be at least 1")
	}
	chosen, err := choose(flag.Args())
	if err != nil {
		return err
	}
	if b.self, err = os.Executable(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.Rig, err = rig.Build(ctx); err != nil {
		return err
	}
	defer b.Close()
	// The explorer and its mutants are built in errand's module, not in this one.
	if err := os.Chdir(b.Path(".")); err != nil {
		return err
	}

	provider := newServer()
	provider.Start()
	defer provider.Close()
	b.provider = provider.URL

	fmt.Print(hardware(ctx), "\n\n", heading)
	for _, r := range chosen {
		began := time.Now()
		lines, failure := r.measure(ctx, &b)
		for _, l := range lines {
			fmt.Println(l)
		}
		fmt.Fprintf(os.Stderr, "%s took %s\n", r.name, time.Since(began).Round(time.Second))
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", r.name, failure))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return err
}

func choose(names []string) (chosen []row, err error) {
	if len(names) == 0 {
		return rows(), nil
	}
	var known []string
	for _, r := range rows() {
		known = append(known, r.name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no row %q; the rows are %s, and flags come first", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, rows()[i])
	}
	return chosen, nil
}
