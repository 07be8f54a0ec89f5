package conv

import (
	"iter"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/compute/vector"
)

// strips is the direct method, for any window. For each row of the output it interleaves the rows of the image under it, column by column.
// A window is then one run of that strip, and the next window a fixed step on, so the tiles read all of them in place as the
// overlapping rows of a matrix. Strips lie end to end and share their padding. Windows that straddle two fall into the frame's margin.
//
// The filters are [depth, filters], in a window's order.
type strips layout

// A band's strips and outputs stay in L2, unless that leaves too few windows to repay fetching the filters.
const stripBandEntries, minBandWindows = 32 << 10, 192

// Copying a window takes about as long as its products with so many filters, by vectors and by single entries.
const vectorCopyCost, scalarCopyCost = 6, 48

// The gradients of more filters lie so far apart that they would fall in a few sets of the cache, and are packed.
const maxUnpackedFilters = 48

func (l *layout) layOutStrips() {
	m := (*strips)(l)
	if l.frame, l.rows, l.filterLen = l.out, l.out.Height, m.depth()*l.out.Channels; m.overlaps() {
		l.frame.Width = m.windowsAcross()
	}
	windows := max(stripBandEntries/(m.step()+l.out.Channels), minBandWindows)
	l.band = max(windows/l.frame.Width, 1)
}

func (m *strips) windowsAcross() int {
	return max(m.out.Width, ceilDiv(m.in.Width+m.window.Padding[across], m.window.Stride[across]))
}

// overlaps is false where the windows that straddle would cost more than copies, or strips would be mostly gaps.
// Each window then has a strip to itself.
func (m *strips) overlaps() bool {
	copyCost := vectorCopyCost
	if m.unit() == 1 {
		copyCost = scalarCopyCost
	}
	return (m.windowsAcross()-m.out.Width)*m.out.Channels <= copyCost*m.out.Width && m.window.Stride[across] <= 2*m.window.Size[across]
}

func (m *strips) columnLen() int { return m.window.Size[down] * m.in.Channels }

func (m *strips) depth() int { return m.window.Size[across] * m.columnLen() }

// step is the distance from one window to the next.
func (m *strips) step() int {
	if m.overlaps() {
		return m.window.Stride[across] * m.columnLen()
	}
	return m.depth()
}

// unit is how many entries of a row stay together: a pixel, or single entries where that is less than a vector, as in a first layer.
func (m *strips) unit() int {
	if m.in.Channels < lanes {
		return 1
	}
	return m.in.Channels
}

// places returns where in a window each of a filter's weights belongs.
func (m *strips) places(s *Scratch) []int32 {
	height, width, c, unit := m.window.Size[down], m.window.Size[across], m.in.Channels, m.unit()
	s.places = s.places[:0]
	for channel := range c {
		first := channel/unit*height*unit + channel%unit
		for y := range height {
			for x := range width {
				s.places = append(s.places, int32(first+x*m.columnLen()+y*unit))
			}
		}
	}
	return s.places
}

func (m *strips) arrange(filters, weights []float32, from, to int, s *Scratch) {
	places, depth, stride := m.places(s), m.depth(), kernel.OddLines(m.depth())
	windows := s.inputs.take((to - from) * stride)
	for i := range to - from {
		window, filter := windows[i*stride:], weights[(from+i)*depth:][:len(places)]
		for j, place := range places {
			window[place] = filter[j]
		}
	}
	kernel.Transpose(filters[from:], windows, to-from, depth, m.out.Channels, stride)
}

func (m *strips) restore(weightGrad, filterGrad []float32, from, to int, s *Scratch) {
	places, depth, stride := m.places(s), m.depth(), kernel.OddLines(m.depth())
	windows := s.inputs.take((to - from) * stride)
	kernel.Transpose(windows, filterGrad[from:], depth, to-from, stride, m.out.Channels)
	for i := range to - from {
		window, filter := windows[i*stride:], weightGrad[(from+i)*depth:][:len(places)]
		for j, place := range places {
			filter[j] = window[place]
		}
	}
}

// The rows of a product's result must not overlap, so the backward pass takes the windows a step at a time.
func (m *strips) factors(pass Pass) int {
	if pass == Forward {
		return 1
	}
	return ceilDiv(m.depth(), m.step())
}

func (m *strips) factor(filters []float32, pass Pass, i int) matrix {
	if pass == Forward {
		return kernel.Dense(filters, m.depth(), m.out.Channels)
	}
	return kernel.Dense(filters[i*m.step()*m.out.Channels:], min(m.step(), m.depth()-i*m.step()), m.out.Channels).Transposed()
}

// A piece is a part of a row of the image, and the strips from its first entry on.
type piece struct{ pixels, strips []float32 }

// pieces yields all that a band's strips hold, but for the padding.
func (m *strips) pieces(band []float32, x *Images, from, to int) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		w, unit, step, column := &m.window, m.unit(), m.step(), m.columnLen()
		count, width := m.out.Width, w.Size[across] // of the strips in a row
		if m.overlaps() {
			count, width = 1, w.Padding[across]+x.Width
		}
		for row := from; row < to; row++ {
			image, top := row/m.rows, row%m.rows*w.Stride[down]-w.Padding[down]
			for strip := range count {
				left, start := strip*w.Stride[across]-w.Padding[across], ((row-from)*m.frame.Width+strip)*step
				first, end := max(left, 0), min(left+width, x.Width)
				for y := max(top, 0); y < min(top+w.Size[down], x.Height) && first < end; y++ {
					if !yield(piece{x.row(image, y)[first*x.Channels : end*x.Channels], band[start+(first-left)*column+(y-top)*unit:]}) {
						return
					}
				}
			}
		}
	}
}

func (m *strips) bandLen(rows int) float64 { return countOf(rows, m.frame.Width, m.step()) }

// windows returns a band's, as zeros.
func (m *strips) windows(rows int, s *Scratch) matrix {
	count := rows * m.frame.Width
	return kernel.Strided(s.inputs.cleared(count*m.step()+m.depth()), count, m.depth(), m.step())
}

func (m *strips) gather(x *Images, from, to int, s *Scratch) matrix {
	windows, unit, height := m.windows(to-from, s), m.unit(), m.window.Size[down]
	for p := range m.pieces(windows.Data, x, from, to) {
		if unit > 1 {
			vector.CopyRows(p.strips, p.pixels, len(p.pixels)/unit, unit, height*unit, unit)
		} else {
			spread(p.strips, p.pixels, height)
		}
	}
	return windows
}

// spread sets every stride-th entry of dst. Inlined, it would keep its variables in memory.
//
//go:noinline
func spread(dst, src []float32, stride int) {
	at := 0
	for ; len(src) >= 4; src, at = src[4:], at+4*stride {
		dst[at], dst[at+stride], dst[at+2*stride], dst[at+3*stride] = src[0], src[1], src[2], src[3]
	}
	for i, entry := range src {
		dst[at+i*stride] = entry
	}
}

func (m *strips) scatter(xGrad *Images, band []float32, from, to int) {
	unit, height := m.unit(), m.window.Size[down]
	for p := range m.pieces(band, xGrad, from, to) {
		if unit > 1 {
			vector.AddRows(p.pixels, p.strips, len(p.pixels)/unit, unit, unit, height*unit)
			continue
		}
		for i := range p.pixels {
			p.pixels[i] += p.strips[i*height]
		}
	}
}

// outputs returns a row for each window of a band.
func (m *strips) outputs(y *Images, from, to int) matrix {
	return kernel.Dense(y.data[from*m.frame.rowLen():], (to-from)*m.frame.Width, y.Channels)
}

func (m *strips) forward(y, x Images, packed, bias []float32, relu bool, s *Scratch) {
	for from, rows := 0, x.count*m.rows; from < rows; from += m.band {
		to := min(from+m.band, rows)
		s.multiply(product{C: m.outputs(&y, from, to), A: m.gather(&x, from, to, s), B: m.factor(packed, Forward, 0), PackedB: packed, Bias: bias, ReLU: relu, InCache: true})
	}
}

func (m *strips) backward(g Grads, grad, x Images, s *Scratch) {
	clear(g.X)
	xGrad, parts := x.Of(g.X), m.factors(Backward)
	for from, rows := 0, x.count*m.rows; from < rows; from, g.Add = from+m.band, true {
		to := min(from+m.band, rows)
		out := m.outputs(&grad, from, to)
		if g.Filters != nil {
			p := product{C: m.factor(g.Filters, Forward, 0), A: m.gather(&x, from, to, s).Transposed(), B: out, Accumulate: g.Add, InCache: true}
			if out.Cols > maxUnpackedFilters {
				p.PackedB = s.outputs.take(packedLen(out))
				pack(p.PackedB, out)
			}
			s.multiply(p)
		}
		if g.X == nil {
			continue
		}
		windows := m.windows(to-from, s)
		for part := range parts {
			factor := m.factor(g.Packed, Backward, part) // Only its shape counts.
			terms := kernel.Strided(windows.Data[part*windows.RowStride:], windows.Rows, factor.Cols, windows.RowStride)
			s.multiply(product{C: terms, A: out, B: factor, PackedB: g.Packed[part*len(g.Packed)/parts:], Accumulate: part > 0, InCache: true})
		}
		m.scatter(&xGrad, windows.Data, from, to)
	}
}
