package array

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/pixels"
)

// Image returns the shape of a row as an image.
func (l Layout) Image() (pixels.Shape, error) {
	const mostColours = 4
	switch d := l.Dims; {
	case len(d) == 2:
		return pixels.Shape{Height: d[0], Width: d[1], Channels: 1}, nil
	case len(d) != 3:
		return pixels.Shape{}, fmt.Errorf("has the shape %v: reshape it to [N, height, width] or [N, height, width, channels]", l)
	case d[2] > mostColours && d[0] == 1: // A single channel lies alike first and last.
		return pixels.Shape{Height: d[1], Width: d[2], Channels: 1}, nil
	case d[2] > mostColours && (d[0] <= mostColours || d[0] < d[1] && d[1] == d[2]):
		return pixels.Shape{}, fmt.Errorf("has the shape %v, with its channels first: put them last, as NumPy's transpose(0, 2, 3, 1) does", l)
	default:
		return pixels.Shape{Height: d[0], Width: d[1], Channels: d[2]}, nil
	}
}

// String gives the array's shape.
func (l Layout) String() string {
	return strings.ReplaceAll(fmt.Sprint(slices.Concat([]int{l.Rows}, l.Dims)), " ", ", ")
}
