package kernel

import "unsafe"

const (
	// panelElements of a strip are used at a time. Every multiply-add loads one, so they must stay in L1.
	panelElements = 4096
	// sparseAheadBytes are prefetched for each line.
	sparseAheadBytes = 4 * cacheLine
	// maxStripLines is the widest strip of any path.
	maxStripLines = 128
)

// sparseKernels are one path's part in a sparse product.
type sparseKernels struct {
	tile       func(*sparseTile)
	stripLines int     // eight vectors, which hide the latency of a multiply-add
	maxDensity float64 // the share of entries that are not zero at which the dense tiles are as quick
}

// A sparseTile takes lines of the sparse operand through one panel of a strip, which is a run of
// panelElements/stripLines along k. For each line i, of which there is at least one, and each j of the strip:
//
//	x = start[i, j]                      or +0, if start is nil
//	x = fma(values[i, k], panel[k, j], x)    for each k whose bit is set in masks[i]
//
// If prior is nil, x is stored in out[i, j] as it is. Otherwise the chain ends, as that of a [tile] does.
// Only the cursors' at and step are used, and start or prior may be out.
//
// The generator reads the layout from this file.
type sparseTile struct {
	values, panel, bias *float32
	masks               *uint8
	start, prior, out   cursor
	lines               int
	accumulate, relu    bool

	// A kernel may prefetch from ahead, moving it on by aheadStride for each line.
	ahead       uintptr
	aheadStride int
}

const portableStripLines = 64

// Each term that is skipped saves the emulation of a whole row of multiply-adds.
var sparsePortable = sparseKernels{tile: sparseTilePortable, stripLines: portableStripLines, maxDensity: 1}

// sparseTilePortable is the Go twin of every sparse kernel.
func sparseTilePortable(t *sparseTile) {
	const width, run = portableStripLines, panelElements / portableStripLines
	values, masks, panel := unsafe.Slice(t.values, t.lines*run), unsafe.Slice(t.masks, t.lines*run/8), unsafe.Pointer(t.panel)
	for i := range t.lines {
		row := func(c cursor) *[width]float32 { return (*[width]float32)(unsafe.Add(c.at, i*c.step)) }
		var chains [width]float32
		if t.start.at != nil {
			chains = *row(t.start)
		}
		for k := range run {
			if at := i*run + k; masks[at/8]>>(at%8)&1 != 0 {
				fuseRow(chains[:], values[at], (*[width]float32)(unsafe.Add(panel, k*width*sizeOf[float32]()))[:])
			}
		}
		for j := 0; j < width && t.prior.at != nil; j++ {
			if chains[j] = row(t.prior)[j] + chains[j]; t.accumulate {
				chains[j] = row(t.out)[j] + chains[j]
			}
			if t.bias != nil {
				chains[j] += unsafe.Slice(t.bias, width)[j]
			}
			if t.relu {
				chains[j] = rectify(chains[j])
			}
		}
		*row(t.out) = chains
	}
}
