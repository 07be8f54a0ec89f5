package main

import (
	"bytes"
	"fmt"
)

const vectorBytes = 16

// An element is a floating-point type.
type element struct {
	name   string
	size   int    // in bytes
	letter string // in instructions
}

func (e element) lanes() int { return vectorBytes / e.size }

// An assembler writes instructions on vectors of one element. It encodes those that Go's lacks.
type assembler struct {
	text *bytes.Buffer
	element
}

func (a assembler) op(format string, args ...any) {
	fmt.Fprintf(a.text, "\t"+format+"\n", args...)
}

func (a assembler) label(name string) { fmt.Fprintf(a.text, "\n%s:\n", name) }

// precision is the sz bit of an encoding.
func (a assembler) precision() int { return a.size / 8 << 22 }

// fmla adds x times one lane of y to sum, rounding once.
func (a assembler) fmla(sum, x, y, lane int) {
	word := lane * a.size / 4 // The H and L bits count 32-bit words.
	a.op("WORD $0x%08x // FMLA V%d += V%d * V%d[%d]",
		0x4f801000|a.precision()|word>>1<<11|word&1<<21|y<<16|x<<5|sum, sum, x, y, lane)
}

func (a assembler) fadd(sum, x, y int) {
	a.op("WORD $0x%08x // FADD V%d = V%d + V%d", 0x4e20d400|a.precision()|y<<16|x<<5|sum, sum, x, y)
}

// rectify clears the negative lanes of x. Unlike FMAX, it keeps -0.
func (a assembler) rectify(x, mask int) {
	a.op("WORD $0x%08x // FCMLT V%d = V%d < 0", 0x4ea0e800|a.precision()|x<<5|mask, mask, x)
	a.op("WORD $0x%08x // BIC V%d &^= V%d", 0x4e601c00|mask<<16|x<<5|x, x, mask)
}

func (a assembler) clear(v int) { a.op("VEOR V%[1]d.B16, V%[1]d.B16, V%[1]d.B16", v) }

// moves holds the instruction that moves a vector's first bytes. Twelve take a second one.
var moves = map[int]string{4: "FMOVS", 8: "FMOVD", 12: "FMOVD", 16: "FMOVQ"}

// load reads the nth vector of a row of count elements, and nothing beyond the row.
func (a assembler) load(v int, row string, n, count int) {
	offset := n * vectorBytes
	size := min(vectorBytes, count*a.size-offset)
	a.op("%s %d(%s), F%d", moves[size], offset, row, v)
	if size == 12 {
		a.op("MOVWU %d(%s), %s", offset+8, row, scratch)
		a.op("VMOV %s, V%d.S[2]", scratch, v)
	}
}

// store is the reverse of load.
func (a assembler) store(v int, row string, n, count int) {
	offset := n * vectorBytes
	size := min(vectorBytes, count*a.size-offset)
	a.op("%s F%d, %d(%s)", moves[size], v, offset, row)
	if size == 12 {
		a.op("VMOV V%d.S[2], %s", v, scratch)
		a.op("MOVW %s, %d(%s)", scratch, offset+8, row)
	}
}
