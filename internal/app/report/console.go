package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	// redrawEvery is as often as the eye can read, however fast the steps are.
	redrawEvery = 100 * time.Millisecond
	// A log gets logLines lines of progress, and more only where that would
	// leave it silent for longer than logSilence.
	logLines   = 5
	logSilence = time.Minute
	// barColumns is the room that the percentage and the shortest useful bar take.
	barColumns = 18
	barWidth   = 30
)

var barTheme = progressbar.Theme{Saucer: "█", SaucerPadding: "░"}

// A Console shows a run's progress to a person: as a bar on a terminal, with
// notes above it, and otherwise as a few plain lines. It is safe for concurrent
// use, and ignores write errors, since no run should fail for want of a display.
type Console struct {
	out      io.Writer
	terminal *os.File // nil in a log

	mu        sync.Mutex
	bar       *progressbar.ProgressBar // nil unless one is on the screen
	shownAt   time.Time
	shownPart int64
}

// NewConsole returns a Console that writes to out.
func NewConsole(out io.Writer) *Console {
	c := &Console{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		c.terminal = file
	}
	return c
}

// Notef writes one line.
func (c *Console) Notef(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeBar()
	_, _ = fmt.Fprintln(c.out, Printable(fmt.Sprintf(format, args...)))
}

// Write makes each line of p a note, so that a logger can share the screen.
func (c *Console) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		c.Notef("%s", strings.TrimSuffix(line, "\n"))
	}
	return len(p), nil
}

// Show displays p, unless it is too soon after the last time.
func (c *Console) Show(p *Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.terminal != nil {
		c.drawBar(p)
	} else {
		c.logProgress(p)
	}
}

// Clear takes the bar off the screen.
func (c *Console) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removeBar()
}

func (c *Console) logProgress(p *Progress) {
	part := int64(float64(p.now.step) * logLines / float64(p.steps))
	if c.shownAt.IsZero() {
		c.shownAt, c.shownPart = p.now.time, part
	}
	if part > c.shownPart || p.now.time.Sub(c.shownAt) >= logSilence {
		c.shownAt, c.shownPart = p.now.time, part
		_, _ = fmt.Fprintln(c.out, strings.Join(p.figures(), "  "))
	}
}

func (c *Console) drawBar(p *Progress) {
	if c.bar != nil && p.now.time.Sub(c.shownAt) < redrawEvery {
		return
	}
	c.shownAt = p.now.time
	if c.bar == nil || c.bar.IsFinished() {
		c.bar = progressbar.NewOptions64(p.steps,
			progressbar.OptionSetWriter(c.out), progressbar.OptionUseANSICodes(true),
			progressbar.OptionSetTheme(barTheme), progressbar.OptionSetWidth(barWidth),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish())
	}
	// A line that wraps cannot be drawn over, so a narrow terminal gets fewer figures.
	figures := p.figures()
	if columns, _, err := term.GetSize(int(c.terminal.Fd())); err == nil && columns > 0 {
		for len(figures) > 0 && len(strings.Join(figures, "  ")) > columns-barColumns {
			figures = figures[1:]
		}
	}
	_ = c.bar.Set64(p.now.step)
	c.bar.Describe(strings.Join(figures, "  "))
}

func (c *Console) removeBar() {
	if c.bar != nil {
		_ = c.bar.Clear()
		c.bar = nil
	}
}
