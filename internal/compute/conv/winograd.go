package conv

import (
	"math"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/compute/vector"
)

// winograd is F(2×2, 3×3). It transforms the 4×4 pixels under each 2×2 tile of the output into 16 points, multiplies
// each point by its own matrix of filters, and transforms back: 16 products in place of 36. Its rows are rows of tiles.
//
// The filters are [points, filters, channels]. The backward pass is the same steps transposed.
type winograd layout

const (
	side, points = 4, 16
	// With fewer channels, or fewer filters, the transforms cost more than the products that they save.
	minWinogradChannels = 8
	// A band's points are about the size of L2, unless that leaves too few tiles to repay fetching the filters.
	winogradBandEntries, minBandTiles, wideBandTiles = 160 << 10, 96, 192
	// A layer is wide if its filters do not fit in L2.
	wideFilters = 1 << 17
)

func (l *layout) suitsWinograd() bool {
	return l.window.Size == [2]int{3, 3} && l.window.Stride == [2]int{1, 1} && min(l.in.Channels, l.out.Channels) >= minWinogradChannels
}

func (l *layout) layOutWinograd() {
	pairs := l.out.Channels * l.in.Channels
	l.rows, l.filterLen = ceilDiv(l.out.Height, 2), points*kernel.OddLines(pairs)
	l.frame = Shape{2 * l.rows, 2 * ceilDiv(l.out.Width, 2), l.out.Channels}
	tiles := max(winogradBandEntries/(points*(l.in.Channels+l.out.Channels)), minBandTiles)
	if points*pairs >= wideFilters {
		tiles = wideBandTiles
	}
	l.band = max(tiles/(l.frame.Width/2), 1)
}

func (w *winograd) tilesAcross() int { return w.frame.Width / 2 }

// filterTransform is G ⊗ G, which takes a filter's 9 weights to its points.
var filterTransform = func() matrix {
	g, entries := [side][3]float32{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}, make([]float32, points*9)
	for i := range entries {
		point, weight := i/9, i%9
		entries[i] = g[point/side][weight/3] * g[point%side][weight%3]
	}
	return kernel.Dense(entries, points, 9)
}()

// views returns a range of the filters as two matrices, with a row for each pair of a filter and a channel.
func (w *winograd) views(filters, weights []float32, from, to int) (transformed, plain matrix) {
	c := w.in.Channels
	return kernel.Strided(filters[from*c:], points, (to-from)*c, w.filterLen/points).Transposed(), kernel.Dense(weights[from*c*9:], (to-from)*c, 9)
}

func (w *winograd) arrange(filters, weights []float32, from, to int, s *Scratch) {
	transformed, plain := w.views(filters, weights, from, to)
	s.multiply(product{C: transformed.Transposed(), A: filterTransform, B: plain.Transposed()})
}

func (w *winograd) restore(weightGrad, filterGrad []float32, from, to int, s *Scratch) {
	transformed, plain := w.views(filterGrad, weightGrad, from, to)
	s.multiply(product{C: plain, A: transformed, B: filterTransform, InCache: true})
}

func (w *winograd) factors(Pass) int { return points }

func (w *winograd) factor(filters []float32, pass Pass, point int) matrix {
	m := kernel.Dense(filters[point*w.filterLen/points:], w.out.Channels, w.in.Channels)
	if pass == Forward {
		return m.Transposed()
	}
	return m
}

// planes hold a band's transformed tiles, as a matrix of tiles by channels for each point.
type planes struct {
	data               []float32
	channels           int
	stride, planeApart int
}

// A tile's channels are stored in whole vectors of AVX2, which is slow to store part of one.
const lanes, cacheLine = 8, 16

func roundUp(n, unit int) int { return ceilDiv(n, unit) * unit }

func (w *winograd) planes(b *buffer, channels, rows int) planes {
	p := planes{channels: channels, stride: roundUp(channels, lanes)}
	if p.stride > 4*cacheLine {
		p.stride = kernel.OddLines(channels)
	}
	p.planeApart = kernel.OddLines(min(w.band, rows) * w.tilesAcross() * p.stride)
	p.data = b.take(points * p.planeApart)
	return p
}

func (w *winograd) bandLen(rows int) float64 {
	return countOf(points, rows, w.tilesAcross(), w.in.Channels+w.out.Channels)
}

func (p *planes) from(point, tile int) []float32 { return p.data[point*p.planeApart+tile*p.stride:] }

func (p *planes) matrix(point, tiles int) matrix {
	return kernel.Strided(p.from(point, 0), tiles, p.channels, p.stride)
}

// lines are the rows between the transform down and the transform across.
type lines [side][]float32

func (b *buffer) lines(length int) (l lines) {
	apart := kernel.OddLines(length + lanes) // The last pixel too is read in whole vectors.
	data := b.take(side * apart)
	for i := range l {
		l[i] = data[i*apart:][:apart]
	}
	return l
}

func (w *winograd) forward(y, x Images, packed, bias []float32, relu bool, s *Scratch) {
	rows, floor := x.count*w.rows, float32(math.Inf(-1))
	inputs, outputs := w.planes(&s.inputs, x.Channels, rows), w.planes(&s.outputs, y.Channels, rows)
	if relu {
		floor = 0
	}
	if bias == nil {
		bias = s.zeros.take(y.Channels)
	}
	factor := w.factor(packed, Forward, 0) // Only its shape counts.
	for from := 0; from < rows; from += w.band {
		to := min(from+w.band, rows)
		w.transformInput(&inputs, &x, from, to, s)
		for point, tiles := 0, (to-from)*w.tilesAcross(); point < points; point++ {
			s.multiply(product{C: outputs.matrix(point, tiles), A: inputs.matrix(point, tiles), B: factor, PackedB: packed[point*len(packed)/points:], InCache: true})
		}
		w.transformOutput(&y, &outputs, from, to, bias, floor, s)
	}
}

func (w *winograd) backward(g Grads, grad, x Images, s *Scratch) {
	rows, xGrad := x.count*w.rows, x.Of(g.X)
	inputs, outputs := w.planes(&s.inputs, x.Channels, rows), w.planes(&s.outputs, grad.Channels, rows)
	for from := 0; from < rows; from, g.Add = from+w.band, true {
		to := min(from+w.band, rows)
		if w.transformOutputGrad(&outputs, &grad, from, to, s); g.Filters != nil {
			w.transformInput(&inputs, &x, from, to, s)
		}
		for point, tiles := 0, (to-from)*w.tilesAcross(); point < points; point++ {
			in, out := inputs.matrix(point, tiles), outputs.matrix(point, tiles)
			if g.Filters != nil {
				s.multiply(product{C: w.factor(g.Filters, Backward, point), A: out.Transposed(), B: in, Accumulate: g.Add, InCache: true})
			}
			if g.X != nil { // The gradient takes the place of the input, which is still in the cache.
				s.multiply(product{C: in, A: out, B: w.factor(g.Packed, Backward, 0), PackedB: g.Packed[point*len(g.Packed)/points:], InCache: true})
			}
		}
		if g.X != nil {
			w.transformInputGrad(&xGrad, &inputs, from, to, s)
		}
	}
}

// inputRows returns the four under a row of tiles.
func (w *winograd) inputRows(x *Images, row int, outside []float32) (rows lines) {
	for i := range rows {
		rows[i] = x.rowOr(outside, row/w.rows, 2*(row%w.rows)+i-w.window.Padding[down])
	}
	return rows
}

func (w *winograd) transformInput(p *planes, x *Images, from, to int, s *Scratch) {
	c, tiles, left, zeros := x.Channels, w.tilesAcross(), w.window.Padding[across]*x.Channels, s.zeros.take(x.rowLen())
	l := s.lines.lines((2*tiles + 2) * c)
	for _, line := range l {
		clear(line[:left])
		clear(line[left+x.rowLen():])
	}
	for row := from; row < to; row++ {
		d, tile := w.inputRows(x, row, zeros), (row-from)*tiles
		vector.WinogradInput(l[0][left:], l[1][left:], l[2][left:], l[3][left:], d[0], d[1], d[2], d[3], 1, x.rowLen(), 0, 0)
		for i, line := range l {
			vector.WinogradInput(p.from(side*i, tile), p.from(side*i+1, tile), p.from(side*i+2, tile), p.from(side*i+3, tile),
				line, line[c:], line[2*c:], line[3*c:], tiles, roundUp(c, lanes), p.stride, 2*c)
		}
	}
}

// transformInputGrad relies on the order of the tiles: each adds to the two rows and columns that the one before has set.
func (w *winograd) transformInputGrad(xGrad *Images, p *planes, from, to int, s *Scratch) {
	c, tiles, left := xGrad.Channels, w.tilesAcross(), w.window.Padding[across]*xGrad.Channels
	l, discarded := s.lines.lines((2*tiles+2)*c), s.discarded.cleared(xGrad.rowLen())
	for row := from; row < to; row++ {
		d, tile := w.inputRows(xGrad, row, discarded), (row-from)*tiles
		for i, line := range l {
			clear(line[:2*c])
			vector.WinogradInputGrad(line, line[c:], line[2*c:], line[3*c:],
				p.from(side*i, tile), p.from(side*i+1, tile), p.from(side*i+2, tile), p.from(side*i+3, tile), tiles, c, 2*c, p.stride)
		}
		if row%w.rows == 0 {
			clear(d[0])
			clear(d[1])
		}
		vector.WinogradInputGrad(d[0], d[1], d[2], d[3], l[0][left:], l[1][left:], l[2][left:], l[3][left:], 1, xGrad.rowLen(), 0, 0)
	}
}

func (w *winograd) transformOutput(y *Images, p *planes, from, to int, bias []float32, floor float32, s *Scratch) {
	c, tiles, rowLen := y.Channels, w.tilesAcross(), w.frame.rowLen()
	apart := kernel.OddLines(tiles * p.stride)
	l := s.lines.lines(side * apart)
	for row := from; row < to; row++ {
		tile := (row - from) * tiles
		vector.WinogradOutput(l[0], l[1], p.from(0, tile), p.from(side, tile), p.from(2*side, tile), p.from(3*side, tile), side, tiles*p.stride, apart, p.planeApart)
		for i, line := range l[:2] {
			pixels := y.data[(2*row+i)*rowLen:]
			vector.WinogradFinish(pixels, pixels[c:], line, line[apart:], line[2*apart:], line[3*apart:], bias, floor, tiles, c, 2*c, p.stride)
		}
	}
}

func (w *winograd) transformOutputGrad(p *planes, grad *Images, from, to int, s *Scratch) {
	c, tiles, rowLen := grad.Channels, w.tilesAcross(), w.frame.rowLen()
	l := s.lines.lines(rowLen)
	for row := from; row < to; row++ {
		pixels, tile := grad.data[2*row*rowLen:], (row-from)*tiles
		vector.WinogradOutputGrad(l[0], l[1], l[2], l[3], pixels, pixels[rowLen:], 1, rowLen, 0, 0)
		for i, line := range l {
			vector.WinogradOutputGrad(p.from(side*i, tile), p.from(side*i+1, tile), p.from(side*i+2, tile), p.from(side*i+3, tile),
				line, line[c:], tiles, roundUp(c, lanes), p.stride, 2*c)
		}
	}
}
