package nn_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// BenchmarkConvolution times a layer and its gradients for one replica on one thread. It counts the products of the definition.
func BenchmarkConvolution(b *testing.B) {
	const rows, replicasOfLane = 16, 4
	same, halving := nn.Square(3, 1, 1), nn.Square(3, 2, 1)
	for _, s := range []scene{
		{rows, 28, 28, 1, 32, same}, {rows, 14, 14, 32, 64, same}, {rows, 7, 7, 128, 256, same}, {rows, 4, 4, 256, 256, same},
		{rows, 64, 64, 3, 8, same}, {rows, 32, 32, 8, 16, same}, {rows, 32, 32, 16, 16, same}, {rows, 37, 37, 13, 27, same}, {rows, 32, 32, 64, 64, same},
		{rows, 28, 28, 32, 64, halving}, {rows, 8, 8, 128, 256, halving}, {rows, 28, 28, 32, 64, nn.Square(1, 2, 0)},
		{rows, 16, 16, 32, 32, nn.Square(5, 1, 2)}, {rows, 28, 28, 16, 32, nn.Square(7, 1, 3)}, {rows, 28, 28, 64, 128, halving}, {rows, 128, 128, 3, 32, nn.Square(7, 2, 3)},
	} {
		b.Run(fmt.Sprintf("%dpx-%dto%d-size%d-stride%d", s.height, s.in, s.out, s.window.Size[0], s.window.Stride[0]), func(b *testing.B) {
			engine, tape, sink := must(tensor.NewEngine(1)), new(nn.Tape), &partial{Gradients: nn.Gradients{}}
			x, layer, products, replica := s.x(), s.layer(), 3, 0
			if s.in <= 3 { // A first layer has no gradient by its input.
				products = 2
			}
			for b.Loop() {
				if replica++; replica%replicasOfLane == 1 { // The engine keeps the packed filters for a step.
					engine.Thaw()
					engine.Freeze(layer.Weight.Tensor)
				}
				engine.Reset()
				tape.Reset(engine)
				if tape.ReuseMemory(); products == 2 {
					tape.Freeze("x")
				}
				y := layer.ForwardReLUMaxPool(tape, tape.Param("x", x), nn.Square(2, 2, 0))
				require.NoError(b, tape.Backward(tape.Sum(tape.GlobalAvgPool2D(y)), sink))
			}
			height, width := s.window.Output(s.height, s.width)
			b.ReportMetric(float64(2*products*rows*height*width*layer.Weight.Tensor.Len()*b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
		})
	}
}
