package kernel

// A number is a type that micro-kernels compute in.
type number interface{ float32 | float64 | int32 }

// realGemm returns the table for a type that is computed as it is stored.
func realGemm[T number](sizes blockSizes, kernel func(rows, cols int) microKernel, pack packer[T, T]) *Gemm[T, T] {
	return &Gemm[T, T]{
		left:   panelShape{lines: sizes.MR, width: sizes.PackMR},
		right:  panelShape{lines: sizes.NR, width: sizes.NR},
		mc:     sizes.MC,
		nc:     sizes.NC,
		parts:  1,
		kernel: kernel,
		pack:   pack,
		finish: finishReal[T],
	}
}

// finishReal stores finished entries in region r of a result of any strides.
func finishReal[T number](p *Product[T, T], r Region, entries Matrix[T]) {
	c := p.C.part(r)
	plain := c.denseRows() && entries.denseRows() && !p.Accumulate && p.Bias == nil && !p.ReLU
	for i := range r.Rows {
		if plain {
			copy(c.row(i), entries.row(i))
			continue
		}
		for j := range r.Cols {
			x, out := *entries.at(i, j), c.at(i, j)
			if p.Accumulate {
				x = *out + x
			}
			if p.Bias != nil {
				x += p.Bias[r.Col+j]
			}
			if p.ReLU {
				x = rectify(x)
			}
			*out = x
		}
	}
}
