package tensor

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	maxPrinted  = 1000 // entries that are printed in full
	edgeEntries = 3    // of more, how many are shown at each end of an axis
	lineWidth   = 80
)

// String describes t by its dtype and shape, as in "float32[2 3]", which suits
// messages. For its entries, see [Tensor.Format].
func (t Tensor) String() string {
	if !t.Valid() {
		return "none"
	}
	return t.typeText()
}

// Format prints t's entries as NumPy lays them out, for fmt.Println and %v. Of
// more than 1000 entries it shows the ends of each axis. %+v puts the dtype and
// shape first, and %s prints those alone. Any other verb, such as %.2f, is
// applied to each entry.
func (t Tensor) Format(state fmt.State, verb rune) {
	format := fmt.FormatString(state, verb)
	switch {
	case verb == 's' || verb == 'q':
		_, _ = fmt.Fprintf(state, format, t.String())
	case !t.Valid():
		_, _ = fmt.Fprint(state, t.String())
	case verb == 'v' && state.Flag('+'):
		_, _ = fmt.Fprint(state, t.String(), "\n", t.layOut("%v"))
	default:
		_, _ = fmt.Fprint(state, t.layOut(format))
	}
}

// A printer lays out a tensor twice: once to find its widest entry, and once to keep.
type printer struct {
	t      *Tensor
	format string
	edge   int // entries shown at each end of an axis; 0 for all
	width  int
	text   strings.Builder
}

func (t *Tensor) layOut(format string) string {
	if t.Len() == 0 {
		return "[]"
	}
	p := printer{t: t, format: format}
	if t.Len() > maxPrinted {
		// At a high rank, even the ends are too many.
		for p.edge = edgeEntries; p.edge > 1 && p.shown() > 2*maxPrinted; {
			p.edge--
		}
	}
	p.print(0, 0)
	p.text.Reset()
	p.print(0, 0)
	return p.text.String()
}

func (p *printer) shown() int {
	n := 1
	for _, dim := range p.t.dims[:p.t.rank] {
		n *= min(dim, 2*p.edge)
	}
	return n
}

func (p *printer) print(axis, offset int) {
	if axis == p.t.rank {
		entry := p.t.entryText(offset, p.format)
		p.width = max(p.width, len(entry))
		p.text.WriteString(strings.Repeat(" ", p.width-len(entry)) + entry)
		return
	}
	n, inner := p.t.dims[axis], p.t.rank-axis-1
	newLine := strings.Repeat("\n", max(inner, 1)) + strings.Repeat(" ", axis+1)
	perLine := max(1, (lineWidth-2*p.t.rank)/(p.width+1))
	p.text.WriteByte('[')
	for i, printed := 0, 0; i < n; i, printed = i+1, printed+1 {
		switch {
		case i == 0:
		case inner > 0 || printed%perLine == 0:
			p.text.WriteString(newLine)
		default:
			p.text.WriteByte(' ')
		}
		if p.edge > 0 && i == p.edge && n > 2*p.edge {
			p.text.WriteString("...")
			i = n - p.edge - 1
			continue
		}
		p.print(axis+1, offset+i*p.t.strides[axis])
	}
	p.text.WriteByte(']')
}

// entryText formats the element at an offset into t's storage.
func (t *Tensor) entryText(offset int, format string) string {
	var c castChunk
	c.n = 1
	c.load(t, offset, 1)
	var entry any
	switch re, im := c.real[0], c.imag[0]; t.dtype {
	case Float16:
		entry = halfEntry(float32(re), NewF16, format)
	case BFloat16:
		entry = halfEntry(float32(re), NewBF16, format)
	case Float32:
		entry = float32(re)
	case Float64:
		entry = re
	case Complex64:
		entry = complex64(complex(re, im))
	case Complex128:
		entry = complex(re, im)
	case Bool:
		entry = c.ints[0] != 0
	case Uint64:
		entry = uint64(c.ints[0])
	default:
		entry = c.ints[0]
	}
	return fmt.Sprintf(format, entry)
}

// halfEntry gives %v the shortest decimal that rounds to the same 16 bits as v,
// but keeps whole numbers as they are.
func halfEntry[T halfFloat](v float32, round func(float32) T, format string) float32 {
	if format != "%v" || math.Abs(float64(v)) < 1e6 && float64(v) == math.Trunc(float64(v)) {
		return v
	}
	for digits := 1; digits <= 5; digits++ {
		short, err := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', digits, 32), 32)
		if err == nil && round(float32(short)) == round(v) {
			return float32(short)
		}
	}
	return v
}
