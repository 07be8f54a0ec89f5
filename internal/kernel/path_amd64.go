package kernel

import "golang.org/x/sys/cpu"

func vectorPaths() (paths []*Path) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	if cpu.X86.HasAVX512F {
		paths = append(paths, avx512)
	}
	return append(paths, avx2)
}

var avx2 = &Path{
	Name:   "avx2",
	vector: vectorAVX2,
	Float32: &Gemm[float32, float32]{
		left:      panelShape{lines: 6, width: 8},
		right:     panelShape{lines: 16, width: 16},
		blockRows: 132,
		blockCols: 1024,
		native:    true,
		kernel:    tilesFloat32AVX2.selector(8),
		pack:      packSquares,
		finish:    finishFloat32,
	},
}

// Packing and the elementwise loops wait on memory, so this path shares AVX2's.
var avx512 = &Path{
	Name:   "avx512",
	vector: vectorAVX2,
	Float32: &Gemm[float32, float32]{
		left:      panelShape{lines: 12, width: 16},
		right:     panelShape{lines: 32, width: 32},
		blockRows: 264,
		blockCols: 1024,
		native:    true,
		kernel:    tilesFloat32AVX512.selector(16),
		pack:      packSquares,
		finish:    finishFloat32,
	},
}

var vectorAVX2 = vectorOps{
	lanes:       8,
	add:         addAVX2,
	allFinite:   allFiniteAVX2,
	relu:        reluAVX2,
	reluGrad:    reluGradAVX2,
	adamW:       adamWAVX2,
	sgd:         sgdAVX2,
	sgdMomentum: sgdMomentumAVX2,
}

// A tileTable has a line for each number of rows: the kernels for one vector, two
// and so on, the last of them masked, and then the kernel for a full tile's width.
type tileTable [][]microKernel

func (t tileTable) selector(lanes int) func(rows, cols int) microKernel {
	full := len(t[0]) - 1
	return func(rows, cols int) microKernel {
		if cols == full*lanes {
			return t[rows-1][full]
		}
		return t[rows-1][(cols-1)/lanes]
	}
}

// square is the side of what the vector packers move at once. A panel's width is a multiple of it.
const square = 8

// packSquares packs a block with vectors if it is dense in either direction. Where
// a panel is wider than its lines, the next panel's first lines fill it up.
func packSquares(dst []float32, lines Matrix[float32], shape panelShape) {
	if lines.Rows < shape.width || lines.Cols < square || lines.RowStride != 1 && lines.ColStride != 1 {
		packPortable(dst, lines, shape)
		return
	}
	dst = dst[:shape.size(lines.Rows, lines.Cols)]
	whole, panelLen := (lines.Rows-shape.width)/shape.lines+1, shape.width*lines.Cols
	depth := lines.Cols / square * square
	if lines.ColStride == 1 {
		for panel := range whole {
			for i := 0; i < shape.width; i += square {
				transposeSquares(&dst[panel*panelLen+i], shape.width, square*shape.width,
					lines.at(panel*shape.lines+i, 0), lines.RowStride, square, depth/square)
			}
		}
	} else {
		for k := 0; k < depth; k += square {
			for i := 0; i < shape.width; i += square {
				copySquares(&dst[k*shape.width+i], shape.width, panelLen, lines.at(i, k), lines.ColStride, shape.lines, whole)
			}
		}
	}
	packRest(dst, lines.part(Region{Rows: whole * shape.lines, Cols: lines.Cols}), shape, 0, depth)
	packRest(dst, lines, shape, whole*shape.lines, 0)
}
