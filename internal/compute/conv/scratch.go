package conv

import "github.com/lockstep/lockstep/internal/compute/kernel"

// Scratch is one thread's working memory. The zero value is ready.
type Scratch struct {
	framed          buffer // a group's outputs, or their gradient
	inputs, outputs buffer // of a band, as the products take them
	lines           buffer // between Winograd's two axes
	discarded       buffer
	zeros           buffer // which nothing changes

	places []int32 // of a filter's weights in a window

	product kernel.Product[float32, float32] // here, as it would otherwise be allocated
	gemm    kernel.Scratch[float32]
}

type buffer []float32

// take returns memory of any content.
func (b *buffer) take(n int) []float32 { return kernel.Grow((*[]float32)(b), n) }

func (b *buffer) cleared(n int) []float32 {
	data := b.take(n)
	clear(data)
	return data
}

type matrix = kernel.Matrix[float32]

// An engine has refused a bad choice of path by the time that any image is computed.
var path, _ = kernel.Active()

type product = kernel.Product[float32, float32]

func (s *Scratch) multiply(p product) {
	s.product = p
	path.Float32.MultiplyByTiles(&s.product, &s.gemm)
}

func packedLen(right matrix) int { return path.Float32.PackedLen(kernel.Right, right) }

func pack(dst []float32, right matrix) { path.Float32.Pack(dst, kernel.Right, right, 0, 1) }
