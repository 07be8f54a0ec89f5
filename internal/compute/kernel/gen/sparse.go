package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

// These are the kernel's constants of the same names.
const (
	panelElements    = 4096
	sparseAheadBytes = 4 * cacheLine
)

// stripVectors is the number of vectors across a strip.
const stripVectors = 8

// sparseTile emits the micro-kernel of a sparse product. A line is over in some 150 cycles, so the cursors stay in registers.
func sparseTile(s isa) {
	function("sparseTile"+s.name, "func(t *sparseTile)")
	k := &tileKernel{tile: Dereference(Param("t"))}
	rowBytes, spare := stripVectors*s.bytes(), s.vector(stripVectors)
	run := panelElements * single.size / rowBytes
	a, b, masks, count, ahead := k.read("values"), k.read("panel"), k.read("masks"), k.read("lines"), k.read("ahead")
	start, prior, out, bias := k.read("start", "at"), k.read("prior", "at"), k.read("out", "at"), k.read("bias")
	each := func(row reg.Register, do func(at Mem, sum reg.Register)) {
		for v := range stripVectors {
			do(Mem{Base: row, Disp: v * s.bytes()}, s.vector(v))
		}
	}
	add := func(at Mem, sum reg.Register) { VADDPS(at, sum, sum) }
	skipIfNil := func(row reg.Register, label string) {
		TESTQ(row, row)
		JZ(LabelRef(label))
	}

	Label("line")
	each(start, func(_ Mem, sum reg.Register) { s.zero(sum) })
	skipIfNil(start, "started")
	each(start, func(at Mem, sum reg.Register) { VMOVUPS(at, sum) })
	ADDQ(k.field("start", "step"), start)
	Label("started")
	nextOut := k.read("out", "step")
	for offset := 0; offset < rowBytes; offset += cacheLine {
		PREFETCHT0(Mem{Base: out, Index: nextOut, Scale: 1, Disp: offset})
	}
	for offset := 0; offset < sparseAheadBytes; offset += cacheLine {
		PREFETCHT1(Mem{Base: ahead, Disp: offset})
	}

	left, row := GP64(), GP64()
	if run == 64 {
		MOVQ(Mem{Base: masks}, left)
	} else {
		MOVL(Mem{Base: masks}, left.As32())
	}
	skipIfNil(left, "chained")
	Label("term")
	TZCNTQ(left, row)
	VBROADCASTSS(Mem{Base: a, Index: row, Scale: uint8(single.size)}, spare)
	SHLQ(U8(bits.TrailingZeros(uint(rowBytes))), row)
	ADDQ(b, row)
	each(row, func(at Mem, sum reg.Register) { VFMADD231PS(at, spare, sum) })
	BLSRQ(left, left)
	JNZ(LabelRef("term"))

	Label("chained")
	skipIfNil(prior, "store")
	each(prior, add)
	ADDQ(k.field("prior", "step"), prior)
	CMPB(k.field("accumulate"), U8(0))
	JE(LabelRef("bias"))
	each(out, add)
	Label("bias")
	skipIfNil(bias, "relu")
	each(bias, func(at Mem, sum reg.Register) {
		VMOVUPS(at, spare)
		VADDPS(spare, sum, sum)
	})
	Label("relu")
	CMPB(k.field("relu"), U8(0))
	JE(LabelRef("store"))
	s.zero(spare)
	each(out, func(_ Mem, sum reg.Register) { VMAXPS(sum, spare, sum) })
	Label("store")
	each(out, func(at Mem, sum reg.Register) { VMOVUPS(sum, at) })
	ADDQ(nextOut, out)
	ADDQ(U32(run*single.size), a)
	ADDQ(U8(run/8), masks)
	ADDQ(k.field("aheadStride"), ahead)
	DECQ(count)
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
