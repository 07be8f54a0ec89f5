package conv

import (
	"iter"
	"math"

	"github.com/lockstep/lockstep/internal/compute/vector"
)

// halving is the usual max pool, which has loops of its own.
var halving = Window{Size: [2]int{2, 2}, Stride: [2]int{2, 2}}

// A tap is one place of a window, for those pixels of a row of the output that find it inside the image.
type tap struct {
	place    int // in the window, row after row
	y        int // of the image
	from, to int // the first entries, in the row of the image and in that of the output
	pixels   int
}

// taps yields those of one row of the output, from the last place to the first.
func (w *Window) taps(image, out Shape, row int) iter.Seq[tap] {
	return func(yield func(tap) bool) {
		top, stride := row*w.Stride[down]-w.Padding[down], w.Stride[across]
		for y := min(top+w.Size[down], image.Height) - 1; y >= max(top, 0); y-- {
			for column := w.Size[across] - 1; column >= 0; column-- {
				shift := column - w.Padding[across]
				first, end := ceilDiv(max(-shift, 0), stride), min(ceilDiv(image.Width-shift, stride), out.Width)
				if first < end && !yield(tap{(y-top)*w.Size[across] + column, y, (first*stride + shift) * image.Channels, first * image.Channels, end - first}) {
					return
				}
			}
		}
	}
}

// MaxPool sets out to the largest entry of each window, and choices to its place there. Of equal entries the first counts.
func (w *Window) MaxPool(out, choices []float32, x Images) {
	pooled, c := w.Over(x.Shape), x.Channels
	for i := range x.count * pooled.Height {
		image, row := i/pooled.Height, i%pooled.Height
		largest, chosen := out[i*pooled.rowLen():][:pooled.rowLen()], choices[i*pooled.rowLen():]
		if *w == halving {
			upper, lower := x.row(image, 2*row), x.row(image, 2*row+1)
			vector.PoolMaxOfFour(largest, chosen, upper, upper[c:], lower, lower[c:], pooled.Width, c, 2*c)
			continue
		}
		fill(largest, float32(math.Inf(-1)))
		for t := range w.taps(x.Shape, pooled, row) {
			vector.PoolMax(largest[t.to:], chosen[t.to:], x.row(image, t.y)[t.from:], float32(t.place), t.pixels, c, w.Stride[across]*c)
		}
	}
}

// MaxPoolGrad sets xGrad from grad, the gradient by the output of [Window.MaxPool].
func (w *Window) MaxPoolGrad(xGrad Images, grad, choices []float32) {
	pooled, c, covered := w.Over(xGrad.Shape), xGrad.Channels, xGrad
	if covered.Height, covered.Width = 0, 0; *w == halving {
		covered.Height, covered.Width = 2*pooled.Height, 2*pooled.Width
	}
	covered.clearMargins()
	for i := range xGrad.count * pooled.Height {
		image, row := i/pooled.Height, i%pooled.Height
		terms, chosen := grad[i*pooled.rowLen():], choices[i*pooled.rowLen():]
		if *w == halving {
			upper, lower := xGrad.row(image, 2*row), xGrad.row(image, 2*row+1)
			vector.PoolMaxOfFourGrad(upper, upper[c:], lower, lower[c:], terms, chosen, pooled.Width, c, 2*c)
			continue
		}
		for t := range w.taps(xGrad.Shape, pooled, row) {
			vector.PoolMaxGrad(xGrad.row(image, t.y)[t.from:], terms[t.to:], chosen[t.to:], float32(t.place), t.pixels, c, w.Stride[across]*c)
		}
	}
}

// AvgPool sets out to the mean of each window, whose padding counts as zeros.
func (w *Window) AvgPool(out []float32, x Images) {
	pooled, c := w.Over(x.Shape), x.Channels
	for i := range x.count * pooled.Height {
		sums := out[i*pooled.rowLen():][:pooled.rowLen()]
		clear(sums)
		for t := range w.taps(x.Shape, pooled, i%pooled.Height) {
			vector.AddRows(sums[t.to:], x.row(i/pooled.Height, t.y)[t.from:], t.pixels, c, c, w.Stride[across]*c)
		}
		vector.Scale(sums, sums, 1/float32(w.area()))
	}
}

// AvgPoolGrad sets xGrad from grad, the gradient by the output of [Window.AvgPool], which it overwrites.
func (w *Window) AvgPoolGrad(xGrad Images, grad []float32) {
	pooled, c := w.Over(xGrad.Shape), xGrad.Channels
	for image := range xGrad.count {
		clear(xGrad.data[image*xGrad.frame.Len():][:xGrad.frame.Len()])
		for row := range pooled.Height {
			terms := grad[(image*pooled.Height+row)*pooled.rowLen():][:pooled.rowLen()]
			vector.Scale(terms, terms, 1/float32(w.area()))
			for t := range w.taps(xGrad.Shape, pooled, row) {
				vector.AddRows(xGrad.row(image, t.y)[t.from:], terms[t.to:], t.pixels, c, w.Stride[across]*c, c)
			}
		}
	}
}

func fill(x []float32, value float32) {
	x[0] = value
	for done := 1; done < len(x); done *= 2 {
		copy(x[done:], x[:done])
	}
}
