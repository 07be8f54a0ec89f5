package attention

import (
	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/compute/vector"
)

// A Rotary has the angles of rotary positions, for heads of one size. Entries i and i + size/2
// of a head are a point, which position p turns by p·theta^(-2i/size). A nil Rotary turns nothing.
type Rotary struct {
	frequencies []float64
	cos, sin    []float32 // by position, and then by frequency
}

// NewRotary returns a table that has no positions yet. The size is even.
func NewRotary(size int, theta float64) *Rotary {
	r := &Rotary{frequencies: make([]float64, size/2)}
	for i := range r.frequencies {
		r.frequencies[i] = detmath.Pow(theta, -float64(2*i)/float64(size))
	}
	return r
}

// Extend makes the table cover so many positions.
func (r *Rotary) Extend(positions int) {
	for position := len(r.cos) / len(r.frequencies); position < positions; position++ {
		for _, frequency := range r.frequencies {
			angle := float64(float64(position) * frequency)
			r.cos, r.sin = append(r.cos, float32(detmath.Cos(angle))), append(r.sin, float32(detmath.Sin(angle)))
		}
	}
}

// Turn sets the rows of dst to those of src, turned for the positions from first on. They may be one matrix.
func (r *Rotary) Turn(dst, src Matrix, first int) { r.turn(dst, src, first, 0, src.Cols/2) }

// TurnBack undoes [Rotary.Turn], and so is its gradient too. Exchanging a point's coordinates reverses a rotation.
func (r *Rotary) TurnBack(dst, src Matrix, first int) { r.turn(dst, src, first, src.Cols/2, 0) }

// turn takes where in a row the points' two coordinates begin.
func (r *Rotary) turn(dst, src Matrix, first, x, y int) {
	if r == nil {
		copyRows(dst, src)
		return
	}
	half := len(r.frequencies)
	vector.Rotate(dst.Data[x:], dst.Data[y:], src.Data[x:], src.Data[y:], r.cos[first*half:], r.sin[first*half:], src.Rows, half, dst.RowStride, src.RowStride)
}
