package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
)

// These mirror the kernel's stripLines and its type term.
const (
	stripBytes           = 64 * 4
	termBytes, termValue = 8, 4
)

// sparseLines emits a sparseKernel.
func sparseLines(s isa) {
	function("sparseLines"+s.name, "func(sums, panel *float32, terms *term, counts *uint16, lines int)")
	sums, panel, terms := argument("sums"), argument("panel"), argument("terms")
	counts, lines := argument("counts"), argument("lines")
	vectors, count, row := stripBytes/s.bytes(), GP64(), GP64()
	value := s.vector(vectors)
	Label("line")
	MOVWQZX(Mem{Base: counts}, count)
	TESTQ(count, count)
	JZ(LabelRef("next"))
	for v := range vectors {
		s.zero(s.vector(v))
	}
	loop("term")
	MOVL(Mem{Base: terms}, row.As32())
	ADDQ(panel, row)
	VBROADCASTSS(Mem{Base: terms, Disp: termValue}, value)
	for v := range vectors {
		VFMADD231PS(Mem{Base: row, Disp: v * s.bytes()}, value, s.vector(v))
	}
	ADDQ(U8(termBytes), terms)
	DECQ(count)
	JNZ(LabelRef("term"))
	for v := range vectors {
		at := Mem{Base: sums, Disp: v * s.bytes()}
		VADDPS(at, s.vector(v), s.vector(v))
		VMOVUPS(s.vector(v), at)
	}
	Label("next")
	ADDQ(U32(stripBytes), sums)
	ADDQ(U8(2), counts)
	DECQ(lines)
	JNZ(LabelRef("line"))
	leave()
}

// nonzeroMasks emits the loop that finds the terms.
func nonzeroMasks() {
	function("nonzeroMasksAVX2", "func(masks *uint8, x *float32, n int)")
	masks, x, n, mask := argument("masks"), argument("x"), argument("n"), GP32()
	zero, unequal := avx2.vector(0), avx2.vector(1)
	avx2.zero(zero)
	loop("vector")
	const notEqual = 4 // which a NaN is too
	VCMPPS(U8(notEqual), Mem{Base: x}, zero, unequal)
	VMOVMSKPS(unequal, mask)
	MOVB(mask.As8(), Mem{Base: masks})
	ADDQ(U8(32), x)
	INCQ(masks)
	SUBQ(U8(8), n)
	JNZ(LabelRef("vector"))
	leave()
}
