package kernel

import "golang.org/x/sys/cpu"

func vectorPaths() (paths []*Path) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || !cpu.X86.HasBMI1 || !hasF16C() {
		return nil
	}
	if cpu.X86.HasAVX512F {
		paths = append(paths, avx512)
	}
	return append(paths, avx2)
}

var sizesAVX2 = sizeTable{
	float32: blockSizes{MR: 6, NR: 16, MC: 132, NC: 1024, PackMR: 8},
	float64: blockSizes{MR: 6, NR: 8, MC: 72, NC: 1024, PackMR: 8},
	int32:   blockSizes{MR: 4, NR: 16, MC: 96, NC: 1024, PackMR: 8},
}

var sizesAVX512 = sizeTable{
	float32: blockSizes{MR: 12, NR: 32, MC: 264, NC: 1024, PackMR: 16},
	float64: blockSizes{MR: 12, NR: 16, MC: 168, NC: 1024, PackMR: 12},
	int32:   blockSizes{MR: 8, NR: 32, MC: 264, NC: 1024, PackMR: 8},
}

var avx2 = newPath("avx2", kernelSet{
	float32:    x86Gemm(sizesAVX2.float32, tilesFloat32AVX2, moverFloat32.pack, thinFloat32),
	float64:    x86Gemm(sizesAVX2.float64, tilesFloat64AVX2, moverFloat64.pack, thinFloat64),
	float16:    float16AVX2,
	bfloat16:   bfloat16AVX2,
	complex64:  expandComplex64,
	complex128: expandComplex128,
	gather64:   gatherers[float32]{gatherLeftComplex64, gatherRightComplex64},
	gather128:  gatherers[float64]{gatherLeftComplex128, gatherRightComplex128},
	sparse:     sparseKernels{tile: sparseTileAVX2, stripLines: 64, maxDensity: 0.8},
	vector:     vectorAVX2,
})

// Packing, thin products and the elementwise loops wait on memory, so this path shares AVX2's.
var avx512 = newPath("avx512", kernelSet{
	float32:    x86Gemm(sizesAVX512.float32, tilesFloat32AVX512, moverFloat32.pack, thinFloat32),
	float64:    x86Gemm(sizesAVX512.float64, tilesFloat64AVX512, moverFloat64.pack, thinFloat64),
	float16:    float16AVX2,
	bfloat16:   bfloat16AVX2,
	complex64:  expandComplex64,
	complex128: expandComplex128,
	gather64:   gatherers[float32]{gatherLeftComplex64, gatherRightComplex64},
	gather128:  gatherers[float64]{gatherLeftComplex128, gatherRightComplex128},
	sparse:     sparseKernels{tile: sparseTileAVX512, stripLines: 128, maxDensity: 0.65},
	vector:     vectorAVX2,
})

func vectorInt32(p *Path) *Gemm[int32, int32] {
	switch p {
	case avx2:
		return x86Gemm(sizesAVX2.int32, tilesInt32AVX2, moverInt32.pack, thinInt32)
	case avx512:
		return x86Gemm(sizesAVX512.int32, tilesInt32AVX512, moverInt32.pack, thinInt32)
	}
	return nil
}

// x86Gemm returns the Gemm for a type that has its own tiles and thin kernels.
func x86Gemm[T number](sizes blockSizes, tiles tileTable, pack packer[T, T], thin *thinKernels[T]) *Gemm[T, T] {
	lanes := sizes.NR / 2 // A full tile is two vectors wide.
	return withThin(realGemm(sizes, tiles.selector(lanes), pack), thin)
}

var (
	float16AVX2  = halfKernels{float16Format, moverFloat16.pack, narrowFloat16}
	bfloat16AVX2 = halfKernels{bfloat16Format, moverBFloat16.pack, narrowBFloat16}
)

var vectorAVX2 = vectorOps{
	lanes:        8,
	allFinite:    allFiniteAVX2,
	nonzeroMasks: nonzeroMasksAVX2,
	scaleBytes:   scaleBytesAVX2,
	transpose:    transposeSquaresFloat32,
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
