package main

import "fmt"

// The chains take up to 8×3 vector registers, from V0. These are the others.
const (
	maxVectors = 3
	firstB     = 24 // three: a row of b, and later the bias
	firstA     = 27 // four: a column of a, and later what is being added
	zero       = 31
)

// R0 holds the tile, and R1 to R8 the rows of a. These are the other general registers.
const (
	row, stride     = "R9", "R10" // of the operand being walked
	aOffset, aDepth = "R11", "R12"
	remaining       = "R13" // of the depth
	rows            = "R14"
	done            = "R15" // tiles
	scratch         = "R16"
)

// A kernel meets the contract in tile.go for exactly cols columns, and up to height rows.
type kernel struct {
	assembler
	height, cols int
}

func (k kernel) vectors() int { return (k.cols + k.lanes() - 1) / k.lanes() }

func (k kernel) chain(i, n int) int { return i*k.vectors() + n }

func (k kernel) eachChain(do func(chain, n int)) {
	for chain := range k.height * k.vectors() {
		do(chain, chain%k.vectors())
	}
}

func (k kernel) write(name string) {
	fmt.Fprintf(k.text, "\n// func %[1]s(t *tile)\nTEXT ·%[1]s(SB), NOSPLIT, $0-8\n", name)
	k.op("MOVD t+0(FP), R0")
	k.op("MOVD tile_rows(R0), %s", rows)
	k.op("MOVD tile_aDepthStride(R0), %s", aDepth)
	k.op("MOVD ZR, %s", done)
	k.clear(zero)
	k.label("next")
	k.multiply()
	k.finish()
	k.op("ADD $1, %s", done)
	k.op("MOVD tile_count(R0), %s", scratch)
	k.op("CMP %s, %s", scratch, done)
	k.op("BLT next")
	k.op("RET")
}

// open points row and stride at this tile's part of an operand. If absent is a label, a nil operand goes there.
func (k kernel) open(operand, absent string) {
	k.op("MOVD (tile_%s+cursor_at)(R0), %s", operand, row)
	if absent != "" {
		k.op("CBZ %s, %s", row, absent)
	}
	k.op("MOVD (tile_%s+cursor_step)(R0), %s", operand, scratch)
	k.op("MADD %s, %s, %s, %[2]s", scratch, row, done)
	k.op("MOVD (tile_%s+cursor_stride)(R0), %s", operand, stride)
}

func (k kernel) multiply() {
	k.eachChain(func(chain, _ int) { k.clear(chain) })
	k.op("MOVD tile_depth(R0), %s", remaining)
	k.op("CBZ %s, finish", remaining)
	k.open("a", "")
	k.op("MOVD %s, R1", row)
	// A whole packed panel has its columns in vectors.
	k.op("CMP $%d, %s", k.size, stride)
	k.op("BNE strided")
	k.op("CMP $%d, %s", k.height, rows)
	k.op("BNE strided")
	k.loop("packedLoop", func() {
		for n := range k.height / k.lanes() {
			k.load(firstA+n, "R1", n, k.height)
		}
		k.op("ADD %s, R1", aDepth)
		for i := range k.height {
			k.fuseRow(i, firstA+i/k.lanes(), i%k.lanes())
		}
	})
	k.op("B finish")

	// Rows that the tile lacks repeat its last, and are not stored.
	k.label("strided")
	for i := 1; i < k.height; i++ {
		k.op("CMP $%d, %s", i, rows)
		k.op("CSEL GT, %s, ZR, %s", stride, scratch)
		k.op("ADD %s, R%d, R%d", scratch, i, i+1)
	}
	k.op("MOVD ZR, %s", aOffset)
	k.loop("stridedLoop", func() {
		for i := range k.height {
			k.op("FMOV%s (R%d)(%s), F%d", k.letter, i+1, aOffset, firstA+i%4)
			k.fuseRow(i, firstA+i%4, 0)
		}
		k.op("ADD %s, %s", aDepth, aOffset)
	})
}

// loop runs body for each row of b.
func (k kernel) loop(name string, body func()) {
	k.open("b", "")
	k.label(name)
	k.loadB()
	k.op("ADD %s, %s", stride, row)
	body()
	k.op("SUB $1, %s", remaining)
	k.op("CBNZ %s, %s", remaining, name)
}

func (k kernel) loadB() {
	for n := range k.vectors() {
		k.load(firstB+n, row, n, k.cols)
	}
}

func (k kernel) fuseRow(i, a, lane int) {
	for n := range k.vectors() {
		k.fmla(k.chain(i, n), firstB+n, a, lane)
	}
}

func (k kernel) finish() {
	k.label("finish")
	k.open("prior", "first")
	k.eachRow("accumulate", k.addFromRow)
	k.op("B accumulate")
	k.label("first")
	k.eachChain(func(chain, _ int) { k.fadd(chain, zero, chain) })

	k.label("accumulate")
	k.skipUnless("accumulate", "bias")
	k.open("out", "")
	k.eachRow("bias", k.addFromRow)

	k.label("bias")
	k.open("bias", "relu")
	k.loadB()
	k.eachChain(func(chain, n int) { k.fadd(chain, chain, firstB+n) })

	k.label("relu")
	k.skipUnless("relu", "store")
	k.eachChain(func(chain, n int) { k.rectify(chain, firstA+n) })

	k.label("store")
	k.open("out", "")
	k.eachRow("stored", func(chain, n int) { k.store(chain, row, n, k.cols) })
	k.label("stored")
}

func (k kernel) skipUnless(flag, to string) {
	k.op("MOVBU tile_%s(R0), %s", flag, scratch)
	k.op("CBZ %s, %s", scratch, to)
}

func (k kernel) addFromRow(chain, n int) {
	k.load(firstA+n, row, n, k.cols)
	k.fadd(chain, firstA+n, chain)
}

// eachRow walks the open operand, and leaves for end if the tile has fewer rows than the kernel.
func (k kernel) eachRow(end string, do func(chain, n int)) {
	for i := range k.height {
		if i > 0 {
			k.op("CMP $%d, %s", i, rows)
			k.op("BEQ %s", end)
			k.op("ADD %s, %s", stride, row)
		}
		for n := range k.vectors() {
			do(k.chain(i, n), n)
		}
	}
}
