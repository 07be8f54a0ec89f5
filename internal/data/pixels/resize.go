package pixels

import (
	"fmt"
	"image"
	"image/draw"
)

// Limits on a picture before it is resized. The largest cameras give 200 million pixels.
const (
	maxSourcePixels = 1 << 28
	maxSourceSide   = 1 << 16
)

// CheckSize refuses a picture that is empty, or past the limits.
func CheckSize(height, width int) error {
	switch {
	case min(height, width) < 1:
		return fmt.Errorf("is %d pixels high and %d wide, and so is empty", height, width)
	case max(height, width) > maxSourceSide || height*width > maxSourcePixels:
		return fmt.Errorf("is %d pixels high and %d wide, and the limit is %d on a side and %d in all", height, width, maxSourceSide, maxSourcePixels)
	}
	return nil
}

// fraction is the precision that a value keeps between the two directions.
const fraction = 1 << 8

// Resize stretches a picture that passes [CheckSize] over white, and returns it in colour.
// The filter is a triangle that widens as the picture shrinks: bilinear, with antialiasing.
func Resize(picture image.Image, height, width int) []byte {
	bounds := picture.Bounds()
	across, down := newFilters(bounds.Dx(), width), newFilters(bounds.Dy(), height)
	row := image.NewRGBA(image.Rect(0, 0, bounds.Dx(), 1))
	narrowed, resized := make([]int64, width*Colour), make([]byte, 0, height*width*Colour)
	var open [][]int64 // the sums for the rows of the result that have begun, and that filters in down still stand for
	for y := range bounds.Dy() {
		draw.Draw(row, row.Rect, image.White, image.Point{}, draw.Src)
		draw.Draw(row, row.Rect, picture, bounds.Min.Add(image.Pt(0, y)), draw.Over)
		for x, f := range across {
			f.apply(narrowed[x*Colour:], row.Pix)
		}
		for len(open) < len(down) && down[len(open)].first == y {
			open = append(open, make([]int64, len(narrowed)))
		}
		for i, sums := range open {
			weight := down[i].weights[y-down[i].first]
			for j, value := range narrowed {
				sums[j] += weight * value
			}
		}
		for ; len(open) > 0 && down[0].first+len(down[0].weights) == y+1; open, down = open[1:], down[1:] {
			for _, sum := range open[0] {
				resized = append(resized, byte(rounded(sum, down[0].total*fraction)))
			}
		}
	}
	return resized
}

// A filter gives one place of the result, from a run of the source's places.
type filter struct {
	first   int
	weights []int64
	total   int64
}

// newFilters measures in units of which a source pixel has 2·to, so that every centre is a whole number.
func newFilters(from, to int) []filter {
	filters, reach := make([]filter, to), 2*max(from, to)
	weights := make([]int64, 0, reach+to)
	for i := range filters {
		f, centre, start := &filters[i], (2*i+1)*from, len(weights)
		f.first = max(centre-reach+to, 0) / (2 * to)
		for j := f.first; j < from && (2*j+1)*to < centre+reach; j++ {
			distance := (2*j+1)*to - centre
			weight := int64(reach - max(distance, -distance))
			weights, f.total = append(weights, weight), f.total+weight
		}
		f.weights = weights[start:]
	}
	return filters
}

// apply sets one pixel from a row with four bytes to a pixel.
func (f *filter) apply(into []int64, rgba []byte) {
	var r, g, b int64
	rgba = rgba[4*f.first:]
	for i, weight := range f.weights {
		pixel := rgba[4*i:][:Colour]
		r, g, b = r+weight*int64(pixel[0]), g+weight*int64(pixel[1]), b+weight*int64(pixel[2])
	}
	into[0], into[1], into[2] = rounded(r*fraction, f.total), rounded(g*fraction, f.total), rounded(b*fraction, f.total)
}

func rounded(sum, total int64) int64 { return (sum + total/2) / total }
