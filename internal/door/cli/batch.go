package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/errand/errand/internal/api"
	"github.com/errand/errand/internal/batch"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/service"
	"github.com/errand/errand/internal/text/screen"
)

type batchFlags struct {
	file, resume string
	concurrency  int
}

func (f *batchFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.file, "batch", "",
		"make a call for each JSON line of a `file`, or with an id for each CSV row; - is standard input")
	flags.IntVar(&f.concurrency, "concurrency", 0, "the most calls of a batch in flight (default: max_concurrent)")
	flags.StringVar(&f.resume, "resume", "", "go on with the batch that has this `id`, repeating no finished write")
}

func (f *batchFlags) check(cmd *cobra.Command, args []string) error {
	given := cmd.Flags().Changed
	for _, name := range []string{"concurrency", "resume"} {
		if given(name) && !given("batch") {
			return fault.New(fault.Validation, "--%s needs --batch", name)
		}
	}
	if !given("batch") {
		return nil
	}
	for _, name := range []string{"key", "raw", "output", "explain", "demo"} {
		if given(name) {
			return fault.New(fault.Validation, "--batch and --%s cannot be used together", name)
		}
	}
	for _, name := range []string{"args", "body", "param", "header", "input"} {
		if given(name) && len(args) == 0 { // only a table's rows share arguments
			return fault.New(fault.Validation, "--batch and --%s cannot be used together without a tool's id", name)
		}
	}
	if given("concurrency") && f.concurrency < 1 {
		return fault.New(fault.Validation, "--concurrency must be at least 1")
	}
	return nil
}

func (a *app) execBatch(ctx context.Context, f *execFlags) error {
	backend, caller, err := a.calling(f.confined, f.files)
	if err != nil {
		return err
	}
	each := f.request
	if f.arguments.given() {
		if _, each.Args, err = a.arguments(ctx, each.Tool, &f.arguments); err != nil {
			return err
		}
	}
	// The live heap is a few megabytes, so by default the collector would run every hundred lines.
	debug.SetGCPercent(400)
	// Otherwise a reader that leaves, as head does, would kill the process with writes in flight.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	answers := &interruptibleWriter{to: a.rawOutput(), interrupt: ctx.Done()}
	lines, view := a.stdin, &batchView{app: a, answers: answers, verbose: f.verbose, bar: a.progress(), total: -1}
	if f.batch.file != "-" {
		file, err := os.Open(f.batch.file)
		if err != nil {
			return fault.New(fault.Validation, "the batch cannot be read: %w", err)
		}
		defer file.Close()
		if lines = file; f.verbose || view.bar.terminal != nil {
			view.total = lastLine(file)
		}
	}
	if f.dryRun { // it never starts, so it has no bar
		view.bar.terminal = nil
	}
	defer view.bar.clear()
	b := batch.Batch{Lines: lines, Tool: each.Tool, DryRun: f.dryRun, Concurrency: f.batch.concurrency,
		Resume: f.batch.resume, Each: each, OnStart: view.start, Deliver: view.answer}
	if f.events {
		b.OnEvent = func(number int, _ string, e api.Event) { a.printEvent(number, e) }
	} else if f.verbose || view.bar.terminal != nil {
		b.OnEvent = view.event
	}
	_, err = service.ExecBatch(ctx, backend, caller, b)
	return err
}

// lastLine returns the number of a file's last line without moving in it, or -1 for a pipe.
func lastLine(file *os.File) int64 {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return -1
	}
	last := -1
	for line := range batch.Lines(io.NewSectionReader(file, 0, info.Size())) {
		last = line.Number
	}
	return int64(last)
}

// batchView shows a batch: its answers, and around them its progress.
type batchView struct {
	*app
	answers io.Writer
	verbose bool
	total   int64

	mu  sync.Mutex
	bar *progress
}

func (v *batchView) start(id string) {
	if v.verbose || v.bar.terminal != nil {
		fmt.Fprintf(v.stderr, "batch %s\n", id)
	}
	if v.bar.terminal != nil {
		v.bar.start("Calling", v.total)
	}
}

func (v *batchView) prefix(number int, tool string) string {
	total := "?"
	if v.total > 0 {
		total = strconv.FormatInt(v.total, 10)
	}
	return fmt.Sprintf("[%d/%s] %s ", number, total, screen.Line(tool))
}

func (v *batchView) event(number int, tool string, e api.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.bar.clear()
	v.reportEvents(v.verbose, v.prefix(number, tool))(e)
	v.redraw()
}

// redraw puts back a bar that was cleared. Left to itself, it would stay away until a line ends.
func (v *batchView) redraw() {
	if v.bar.terminal != nil && !v.bar.bar.IsFinished() {
		fmt.Fprint(v.stderr, v.bar.bar.String())
	}
}

func (v *batchView) answer(l *batch.Line) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	text, err := l.MarshalJSON()
	if err != nil {
		return err
	}
	if v.bar.terminal != nil && (v.verbose || isTerminal(v.stdout)) {
		v.bar.clear()
		defer v.redraw()
	}
	if _, err := v.answers.Write(append(text, '\n')); err != nil {
		return err
	}
	switch {
	case !v.verbose:
	case l.Err != nil:
		fmt.Fprintf(v.stderr, "%s%s: %s\n", v.prefix(l.Number, l.Tool), l.Err.Outcome, screen.Line(l.Err.Message))
	case l.Preview != nil:
		fmt.Fprintf(v.stderr, "%swould be sent\n", v.prefix(l.Number, l.Tool))
	case l.Result.Attempts > 1 && l.Result.Pages == 0:
		fmt.Fprintf(v.stderr, "%scompleted after %s\n", v.prefix(l.Number, l.Tool),
			screen.Count(l.Result.Attempts-1, "retry", "retries"))
	default:
		fmt.Fprintf(v.stderr, "%scompleted\n", v.prefix(l.Number, l.Tool))
	}
	if v.bar.terminal != nil {
		_ = v.bar.bar.Set(l.Number) // a fault in the display must not end the batch
	}
	return nil
}

// interruptibleWriter lets an interrupt end a write that nobody reads, as behind a pager.
type interruptibleWriter struct {
	to        io.Writer
	interrupt <-chan struct{}
}

func (w *interruptibleWriter) Write(text []byte) (int, error) {
	done := make(chan error, 1)
	go func() {
		_, err := w.to.Write(text)
		done <- err
	}()
	select {
	case err := <-done:
		return len(text), err
	case <-w.interrupt:
	}
	select {
	case err := <-done:
		return len(text), err
	case <-time.After(2 * time.Second):
		return 0, context.Canceled
	}
}
