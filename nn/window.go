package nn

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/conv"
)

// A Window says how a convolution or a pool moves over an image. Each pair is for the height, and then the width.
// Padding is added on both sides.
type Window struct{ Size, Stride, Padding [2]int }

// Square returns the window that is alike along both axes.
func Square(size, stride, padding int) Window {
	return Window{[2]int{size, size}, [2]int{stride, stride}, [2]int{padding, padding}}
}

// Output returns the size of the result for an image. It is 0 by 0 if the window does not fit, or is not valid.
func (w Window) Output(height, width int) (outHeight, outWidth int) {
	if w.check() != nil || min(height, width) < 1 {
		return 0, 0
	}
	if out := conv.Window(w).Over(conv.Shape{Height: height, Width: width}); out.Height > 0 && out.Width > 0 {
		return out.Height, out.Width
	}
	return 0, 0
}

// maxWindow keeps the places in a window countable in float32.
const maxWindow = 1 << 12

func (w Window) check() error {
	for axis := range w.Size {
		if min(w.Size[axis], w.Stride[axis], w.Padding[axis]+1) < 1 || max(w.Size[axis], w.Stride[axis], w.Padding[axis]) > maxWindow {
			return fmt.Errorf("the window is %+v, want sizes and strides from 1, and paddings from 0, up to %d", w, maxWindow)
		}
	}
	return nil
}

// imageShape checks that x is some images, or none.
func (t *Tape) imageShape(x array) conv.Shape {
	if x.Rank() != 4 || min(x.Dim(1), x.Dim(2), x.Dim(3)) < 1 {
		t.fail(fmt.Errorf("input %s is not [rows, height, width, channels], with at least one pixel and one channel", x))
		return conv.Shape{}
	}
	return conv.Shape{Height: x.Dim(1), Width: x.Dim(2), Channels: x.Dim(3)}
}

// over returns the shape that a window makes of an image.
func (t *Tape) over(image conv.Shape, w Window) conv.Shape {
	out := image
	if out.Height, out.Width = w.Output(image.Height, image.Width); t.check(w.check()) && out.Height == 0 {
		t.fail(fmt.Errorf("the window %+v does not fit an image of %d by %d pixels", w, image.Height, image.Width))
	}
	return out
}

// poolOver is over for a pool, each of whose windows needs a pixel.
func (t *Tape) poolOver(image conv.Shape, w Window) conv.Shape {
	out := t.over(image, w)
	if t.err == nil && (w.Padding[0] >= w.Size[0] || w.Padding[1] >= w.Size[1]) {
		t.fail(fmt.Errorf("the window is %+v, but a pool's padding must be less than its size", w))
	}
	return out
}

func (t *Tape) emptyImages(rows int, s conv.Shape) array {
	return t.empty(rows, s.Height, s.Width, s.Channels)
}

// images returns the entries of the images from, …, to-1 of a contiguous array, or nil of none.
func (a array) images(from, to int) []float32 {
	if !a.Valid() {
		return nil
	}
	size := a.Len() / a.Dim(0)
	return a.floats()[from*size : to*size]
}
