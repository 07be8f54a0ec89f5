package kernel

// Rows that are a multiple of half a way of L1 long share its sets, so [thinProduct.alongColumns] can
// hold only one vector of them, whose chain waits for each multiply-add. If such rows lie end to end, they
// are one run of blocks of KC. Successive blocks are independent chains, and spread over the sets.

// minUsesOfFactors repay laying the vector out for the blocks.
const minUsesOfFactors = 32

// periodOf returns after how many vectors of blocks the first lane starts a row again.
func (h *thinKernels[T]) periodOf(depth int) int {
	period := 1
	for period*h.lanes%(depth/KC) != 0 {
		period++
	}
	return period
}

// suitsBlocks reports whether the strip is of a matrix times one vector, and has such rows.
func (q *thinProduct[T]) suitsBlocks() bool {
	depth := q.left.Cols
	return q.blocks != nil && q.strip.Rows == 1 && q.right.ColStride == depth && depth*sizeOf[T]()%(l1Way/2) == 0 &&
		q.strip.Cols*depth >= minUsesOfFactors*q.periodOf(depth)*q.lanes*KC
}

// alongBlocks computes the strip into the sums. Its two halves, which may overlap, run side by side and share their factors.
func (q *thinProduct[T]) alongBlocks() {
	r, depth, group := q.strip, q.left.Cols, q.lanes*KC
	factors := Grow(&q.a, q.periodOf(depth)*group)
	for block := range len(factors) / KC {
		lane, vector := factors[block/q.lanes*group+block%q.lanes:], q.left.part(Region{r.Row, block * KC % depth, 1, KC}).Data
		for k, lanes, stride := 0, q.lanes, q.left.ColStride; k < KC; k++ {
			lane[k*lanes] = vector[k*stride]
		}
	}

	entries := q.right.Data[r.Col*depth:][:r.Cols*depth]
	chains := Grow(&q.b, len(entries)/KC)
	period := len(factors) / KC // in blocks, and a whole number of rows
	half := ceilDiv(len(chains), 2*period) * period
	for first, second, phase := 0, len(chains)-half, 0; second < len(chains); first, second = first+q.lanes, second+q.lanes {
		q.blocks(&chains[first], &chains[second], &entries[first*KC], &entries[second*KC], &factors[phase])
		if phase += group; phase == len(factors) {
			phase = 0
		}
	}
	sums := Grow(&q.sums, r.Cols)
	for row := range sums {
		var sum T
		for _, chain := range chains[row*depth/KC:][:depth/KC] {
			sum += chain
		}
		sums[row] = sum
	}
}
