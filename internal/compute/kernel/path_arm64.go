package kernel

// Every arm64 CPU that Go runs on has NEON.
func vectorPaths() []*Path { return []*Path{neon} }

// The float tiles, which the complex and 16-bit types share, are NEON's. The rest is portable.
var neon = denseOnly(newPath("neon", kernelSet{
	float32:  neonGemm[float32](tilesFloat32NEON, 128),
	float64:  neonGemm[float64](tilesFloat64NEON, 64),
	int32:    portableGemm(fuseRowInt32),
	float16:  halfKernels{halfFormat: float16Format, pack: float16Format.pack},
	bfloat16: halfKernels{halfFormat: bfloat16Format, pack: bfloat16Format.pack},
	sparse:   sparseLinesPortable,
}))

// denseOnly keeps sparse operands on the tiles, since the portable sparse kernel emulates each FMA.
func denseOnly(p *Path) *Path {
	p.Float32.sparse, p.BFloat16.sparse = nil, nil
	return p
}

// neonTiles holds the kernels for up to four rows and for up to eight, by their number of columns.
type neonTiles [2][]microKernel

func (t neonTiles) kernel(rows, cols int) microKernel { return t[(rows-1)/4][cols-1] }

func neonGemm[T number](tiles neonTiles, blockRows int) *Gemm[T, T] {
	tileCols := len(tiles[0])
	g := realGemm(panelShape{lines: 8, width: 8}, tileCols, blockRows, tiles.kernel, packPortable[T])
	g.blockCols -= g.blockCols % tileCols // A block holds whole panels.
	return g
}
