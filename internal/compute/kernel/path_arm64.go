package kernel

// Every arm64 CPU that Go runs on has NEON.
func vectorPaths() []*Path { return []*Path{neon} }

// int32 has no NEON tiles.
func vectorInt32(*Path) *Gemm[int32, int32] { return nil }

var sizesNEON = sizeTable{
	float32: blockSizes{MR: 8, NR: 12, MC: 128, NC: 1020, PackMR: 8},
	float64: blockSizes{MR: 8, NR: 6, MC: 64, NC: 1020, PackMR: 8},
}

// The float tiles, which the complex and 16-bit types share, are NEON's. The rest is portable.
var neon = denseOnly(newPath("neon", kernelSet{
	float32:  realGemm(sizesNEON.float32, tilesFloat32NEON.kernel, packPortable[float32]),
	float64:  realGemm(sizesNEON.float64, tilesFloat64NEON.kernel, packPortable[float64]),
	float16:  halfKernels{halfFormat: float16Format, pack: float16Format.pack},
	bfloat16: halfKernels{halfFormat: bfloat16Format, pack: bfloat16Format.pack},
	sparse:   sparsePortable,
}))

// denseOnly keeps sparse operands on the tiles, since the portable sparse kernel emulates each FMA.
func denseOnly(p *Path) *Path {
	p.Float32.sparse, p.BFloat16.sparse = nil, nil
	return p
}

// neonTiles holds the kernels for up to four rows and for up to eight, by their number of columns.
type neonTiles [2][]microKernel

func (t neonTiles) kernel(rows, cols int) microKernel { return t[(rows-1)/4][cols-1] }
