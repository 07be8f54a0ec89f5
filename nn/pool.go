package nn

import (
	"github.com/lockstep/lockstep/internal/compute/conv"
	"github.com/lockstep/lockstep/internal/compute/vector"
)

// MaxPool2D returns the largest entry of each window on x [rows, height, width, channels], for each channel.
// As in PyTorch, the padding is never chosen, a NaN always is, and of equal entries the first gets the gradient.
func (t *Tape) MaxPool2D(x Value, window Window) Value { return t.pool("MaxPool2D", x, window, true) }

// AvgPool2D returns the mean of each window on x [rows, height, width, channels]. As in PyTorch, the padding counts as zeros.
func (t *Tape) AvgPool2D(x Value, window Window) Value { return t.pool("AvgPool2D", x, window, false) }

func (t *Tape) pool(name string, x Value, window Window, largest bool) Value {
	if !t.begin(name, x) {
		return Value{}
	}
	p := pooling{window: conv.Window(window), in: t.imageShape(x.view())}
	out := t.poolOver(p.in, window)
	if t.err != nil {
		return Value{}
	}
	if p.x, p.y = x.dense(), t.emptyImages(x.view().Dim(0), out); largest {
		p.choices = t.save(t.emptyLike(p.y))
	}
	return t.record(p.y, inParallel(t, p.x.Dim(0), rowGrain(p.in.Len()), p, func(p *pooling, from, to int) {
		if x := p.in.Of(p.x.images(from, to)); p.choices.Valid() {
			p.window.MaxPool(p.y.images(from, to), p.choices.images(from, to), x)
		} else {
			p.window.AvgPool(p.y.images(from, to), x)
		}
	}))
}

type pooling struct {
	window  conv.Window
	in      conv.Shape
	x, y    array // or in the backward pass their gradients
	choices array // none for a mean
}

func (op *pooling) backward(t *Tape, n *node, grad array) {
	p := pooling{op.window, op.in, t.emptyLike(op.x), t.dense(grad), t.release(op.choices)}
	if !p.choices.Valid() {
		p.y = t.writable(p.y)
	}
	inParallel(t, grad.Dim(0), rowGrain(p.in.Len()), p, func(p *pooling, from, to int) {
		if xGrad := p.in.Of(p.x.images(from, to)); p.choices.Valid() {
			p.window.MaxPoolGrad(xGrad, p.y.images(from, to), p.choices.images(from, to))
		} else {
			p.window.AvgPoolGrad(xGrad, p.y.images(from, to))
		}
	})
	t.addGrad(n.inputs[0], p.x)
}

// GlobalAvgPool2D returns the mean of each image of x [rows, height, width, channels], as [rows, channels].
// For the largest entry instead, give [Tape.MaxPool2D] a window of the image's size.
func (t *Tape) GlobalAvgPool2D(x Value) Value {
	if !t.begin("GlobalAvgPool2D", x) {
		return Value{}
	}
	in := t.imageShape(x.view())
	if t.err != nil {
		return Value{}
	}
	type args struct{ x, columns, y array }
	rows, share := x.view().Dim(0), 1/float32(in.Height*in.Width)
	s := args{x.dense(), t.zeros(rows, in.Width*in.Channels), t.zeros(rows, in.Channels)}
	inParallel(t, rows, rowGrain(in.Len()), s, func(s *args, from, to int) {
		for row := from; row < to; row++ { // down and then across, which keeps the chains short
			columns := s.columns.rows(row, row+1)
			vector.ColumnSums(columns, s.x.images(row, row+1), len(columns))
			vector.ColumnSums(s.y.rows(row, row+1), columns, s.y.Dim(1))
		}
	})
	return t.record(t.scale(s.y, s.y, share), keep(t, imageMean{share}))
}

type imageMean struct{ share float32 }

func (op *imageMean) backward(t *Tape, n *node, grad array) {
	type args struct{ xGrad, terms array }
	x := n.inputs[0].view()
	grad = t.dense(grad)
	s := args{t.emptyLike(x), t.scale(t.spare(grad), grad, op.share)}
	inParallel(t, x.Dim(0), rowGrain(x.Len()/max(x.Dim(0), 1)), s, func(s *args, from, to int) {
		for row, channels := from, s.terms.Dim(1); row < to; row++ {
			pixels := s.xGrad.images(row, row+1)
			vector.CopyRows(pixels, s.terms.rows(row, row+1), len(pixels)/channels, channels, channels, 0)
		}
	})
	t.addGrad(n.inputs[0], s.xGrad)
}
