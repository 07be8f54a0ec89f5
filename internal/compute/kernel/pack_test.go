package kernel

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPackingPutsEveryLineInItsPlaceAndStaysInItsBlock(t *testing.T) {
	eachPath(t, func(t *testing.T, path *Path) {
		g, rng := path.Float32, rand.New(rand.NewPCG(8, 8))
		for _, shape := range []panelShape{g.left, g.right} {
			for rows := 1; rows < 2*shape.width+10; rows++ {
				for layout := range 2 {
					depth := 8 + rng.IntN(2)*rng.IntN(12)
					lines, _ := randomMatrix(rng, rows, depth, layout, false)
					size := shape.size(rows, depth)
					buffer := make([]float32, size+2*guard)
					g.pack(buffer[guard:], lines, shape)
					var want, got []float32
					for i := range rows * depth {
						line, k := i/depth, i%depth
						want = append(want, *lines.at(line, k))
						got = append(got, buffer[guard+(line/shape.lines*depth+k)*shape.width+line%shape.lines])
					}
					require.Equal(t, want, got, "%d lines of %d in layout %d", rows, depth, layout)
					require.Equal(t, make([]float32, 2*guard), append(buffer[:guard:guard], buffer[guard+size:]...))
				}
			}
		}
	})
}
