package kernel

import "golang.org/x/sys/cpu"

func vectorPaths() (paths []*Path) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || !hasF16C() {
		return nil
	}
	if cpu.X86.HasAVX512F {
		paths = append(paths, avx512)
	}
	return append(paths, avx2)
}

var avx2 = newPath("avx2", kernelSet{
	float32:    withThin(realGemm(panelShape{lines: 6, width: 8}, 16, 132, tilesFloat32AVX2.selector(8), moverFloat32.pack), thinFloat32),
	float64:    withThin(realGemm(panelShape{lines: 6, width: 8}, 8, 72, tilesFloat64AVX2.selector(4), moverFloat64.pack), thinFloat64),
	int32:      withThin(realGemm(panelShape{lines: 4, width: 8}, 16, 96, tilesInt32AVX2.selector(8), moverInt32.pack), thinInt32),
	float16:    float16AVX2,
	bfloat16:   bfloat16AVX2,
	complex64:  expandComplex64,
	complex128: expandComplex128,
	gather64:   gatherers[float32]{gatherLeftComplex64, gatherRightComplex64},
	gather128:  gatherers[float64]{gatherLeftComplex128, gatherRightComplex128},
	sparse:     sparseLinesAVX2,
	vector:     vectorAVX2,
})

// Packing, thin products and the elementwise loops wait on memory, so this path shares AVX2's.
var avx512 = newPath("avx512", kernelSet{
	float32:    withThin(realGemm(panelShape{lines: 12, width: 16}, 32, 264, tilesFloat32AVX512.selector(16), moverFloat32.pack), thinFloat32),
	float64:    withThin(realGemm(panelShape{lines: 12, width: 12}, 16, 168, tilesFloat64AVX512.selector(8), moverFloat64.pack), thinFloat64),
	int32:      withThin(realGemm(panelShape{lines: 8, width: 8}, 32, 264, tilesInt32AVX512.selector(16), moverInt32.pack), thinInt32),
	float16:    float16AVX2,
	bfloat16:   bfloat16AVX2,
	complex64:  expandComplex64,
	complex128: expandComplex128,
	gather64:   gatherers[float32]{gatherLeftComplex64, gatherRightComplex64},
	gather128:  gatherers[float64]{gatherLeftComplex128, gatherRightComplex128},
	sparse:     sparseLinesAVX512,
	vector:     vectorAVX2,
})

var (
	float16AVX2  = halfKernels{float16Format, moverFloat16.pack, narrowFloat16}
	bfloat16AVX2 = halfKernels{bfloat16Format, moverBFloat16.pack, narrowBFloat16}
)

var vectorAVX2 = vectorOps{
	lanes:        8,
	add:          addAVX2,
	allFinite:    allFiniteAVX2,
	nonzeroMasks: nonzeroMasksAVX2,
	relu:         reluAVX2,
	reluGrad:     reluGradAVX2,
	scaleBytes:   scaleBytesAVX2,
	adamW:        adamWAVX2,
	sgd:          sgdAVX2,
	sgdMomentum:  sgdMomentumAVX2,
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
