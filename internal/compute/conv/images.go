// Package conv convolves and pools images whose channels come last.
//
// A [Plan] takes a few images at a time through a convolution, on one thread. The order of every sum
// follows from the layer's shape alone, so the constants here are part of the bits, and must not change.
package conv

// A Shape is that of one image.
type Shape struct{ Height, Width, Channels int }

// Len returns the number of entries.
func (s Shape) Len() int { return s.Height * s.rowLen() }

func (s Shape) rowLen() int { return s.Width * s.Channels }

// A Window moves over an image. Each pair is for the height, and then the width.
type Window struct{ Size, Stride, Padding [2]int }

// The axes of a Window's pairs.
const down, across = 0, 1

// Over returns the places that the window takes on an image. They are 0 along an axis where it does not fit.
func (w Window) Over(image Shape) Shape {
	places := func(axis, length int) int {
		return max(length+2*w.Padding[axis]-w.Size[axis]+w.Stride[axis], 0) / w.Stride[axis]
	}
	return Shape{places(down, image.Height), places(across, image.Width), image.Channels}
}

func (w Window) area() int { return w.Size[down] * w.Size[across] }

// Images lie end to end, each at the top left of a frame that may be larger.
type Images struct {
	Shape
	frame Shape
	count int
	data  []float32
}

// Of returns the images that fill data.
func (s Shape) Of(data []float32) Images { return Images{s, s, len(data) / s.Len(), data} }

func (m *Images) row(image, y int) []float32 {
	return m.data[(image*m.frame.Height+y)*m.frame.rowLen():][:m.rowLen()]
}

// rowOr returns outside for a row of padding.
func (m *Images) rowOr(outside []float32, image, y int) []float32 {
	if y < 0 || y >= m.Height {
		return outside
	}
	return m.row(image, y)
}

// clearMargins sets the frames to zero, around their images.
func (m *Images) clearMargins() {
	for y := range m.count * m.frame.Height {
		row := m.data[y*m.frame.rowLen():][:m.frame.rowLen()]
		if y%m.frame.Height < m.Height {
			row = row[m.rowLen():]
		}
		clear(row)
	}
}

func (m *Images) copyFrom(src Images) {
	for image := range m.count {
		for y := range m.Height {
			copy(m.row(image, y), src.row(image, y))
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
