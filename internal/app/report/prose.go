package report

import (
	"io"
	"os"
	"strings"
	"sync/atomic"
	"unicode"

	"golang.org/x/term"
)

// Prose writes a generated text. A file or a pipe gets it exactly, and a terminal gets its control characters as escapes.
type Prose struct {
	out      io.Writer
	terminal bool
	midLine  atomic.Bool
}

// NewProse returns a writer of whole UTF-8 characters to out.
func NewProse(out io.Writer) *Prose {
	file, ok := out.(*os.File)
	return &Prose{out: out, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

func (p *Prose) Write(text []byte) (int, error) {
	if !p.terminal {
		return p.out.Write(text)
	}
	var shown strings.Builder
	for _, r := range string(text) {
		switch {
		case r == '\r': // It is half of a Windows line end, and by itself would hide a line.
			continue
		case r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			shown.WriteString(Printable(string(r)))
		default:
			shown.WriteRune(r)
		}
		p.midLine.Store(r != '\n')
	}
	_, err := io.WriteString(p.out, shown.String())
	return len(text), err
}

// End gives the shell's prompt a line of its own. Any goroutine may call it.
func (p *Prose) End() {
	if p.midLine.Swap(false) {
		_, _ = io.WriteString(p.out, "\n") // Nothing is lost without it.
	}
}
