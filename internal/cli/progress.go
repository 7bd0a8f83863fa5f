package cli

import (
	"io"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/deltactl/deltactl/deltalog"
)

// progressDelay is how long work must go on in silence before a bar appears.
const progressDelay = 500 * time.Millisecond

// progress shows the current stage of long work on a terminal.
type progress struct {
	out io.Writer

	mu        sync.Mutex
	since     time.Time // the first update since the terminal was last written to
	stage     string
	container *mpb.Progress
	bar       *mpb.Bar
}

func (p *progress) update(report deltalog.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.since.IsZero() {
		p.since = time.Now()
	}
	if time.Since(p.since) < progressDelay {
		return
	}
	if p.bar == nil || report.Stage != p.stage {
		p.erase()
		p.draw(report)
	}
	p.bar.SetTotal(report.Total, false)
	p.bar.SetCurrent(report.Done)
}

func (p *progress) draw(report deltalog.Progress) {
	var style mpb.BarFillerBuilder = mpb.BarStyle()
	width := 30
	if report.Total <= 0 {
		style, width = mpb.SpinnerStyle(), 1
	}
	p.stage = report.Stage
	p.container = mpb.New(mpb.WithOutput(p.out))
	// A bar made without a total never completes by itself, so erase alone ends it.
	p.bar = p.container.New(0, style, mpb.BarWidth(width),
		mpb.PrependDecorators(decor.Name(report.Stage)),
		mpb.AppendDecorators(decor.Any(func(s decor.Statistics) string {
			if s.Total <= 0 {
				return groupDigits(s.Current)
			}
			return groupDigits(s.Current) + " of " + groupDigits(s.Total)
		})))
}

func (p *progress) erase() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.container.Wait()
		p.bar, p.container = nil, nil
	}
}

// clear takes the bar off the terminal.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.since = time.Time{}
}

// yieldTo wraps a stream that shares the terminal, so that a write to it clears the bar first.
func (p *progress) yieldTo(w io.Writer) io.Writer { return &clearingWriter{w, p} }

type clearingWriter struct {
	io.Writer
	progress *progress
}

func (w *clearingWriter) Write(data []byte) (int, error) {
	w.progress.clear()
	return w.Writer.Write(data)
}
