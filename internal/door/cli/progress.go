package cli

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/errand/errand/internal/text/screen"
)

// progress draws one line on a terminal, and nothing anywhere else.
type progress struct {
	terminal io.Writer // nil if there is none
	bar      *progressbar.ProgressBar
}

func (a *app) progress() *progress {
	if a.json || !isTerminal(a.stderr) {
		return &progress{}
	}
	return &progress{terminal: a.stderr}
}

// start replaces the line. A total of -1 is unknown.
func (p *progress) start(label string, total int64, options ...progressbar.Option) {
	p.clear()
	p.bar = progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetDescription(label), progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(20), progressbar.OptionThrottle(65*time.Millisecond),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())...)
}

// Download counts the bytes that are read from body.
func (p *progress) Download(body io.Reader, size int64) io.Reader {
	if p.terminal == nil || size == 0 {
		return body
	}
	p.start("Downloading", size, progressbar.OptionShowBytes(true))
	return io.TeeReader(body, p)
}

// Write never fails, so that a fault in the display cannot end a download.
func (p *progress) Write(b []byte) (int, error) {
	_ = p.bar.Add(len(b))
	return len(b), nil
}

func (p *progress) operations(done, total int) {
	if p.terminal == nil {
		return
	}
	if done == 1 {
		p.start("Importing", int64(total))
	}
	_ = p.bar.Set(done)
}

// Say leaves a line above the display.
func (p *progress) Say(text string) {
	if p.terminal != nil {
		p.clear()
		_, _ = io.WriteString(p.terminal, screen.Line(text)+"\n")
	}
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
