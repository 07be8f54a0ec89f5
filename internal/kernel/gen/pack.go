package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

// packers emits the movers of 8×8 squares of 32-bit elements.
func packers() {
	y := avx2.vector
	squares("copySquares", func(src func(int) Mem) {
		for i := range 8 {
			VMOVUPS(src(i), y(i))
		}
	})
	squares("transposeSquares", func(src func(int) Mem) {
		// Loading rows i and i+4 side by side leaves a 4×4 transpose within each half.
		for half := range 2 {
			r := func(i int) reg.Register { return y(4*half + i) }
			for i := range 4 {
				VMOVUPS(src(i).Offset(16*half), reg.Vector.Lookup(reg.Index(4*half+i), reg.S128))
				VINSERTF128(U8(1), src(i+4).Offset(16*half), r(i), r(i))
			}
			VUNPCKLPS(r(1), r(0), y(8))
			VUNPCKHPS(r(1), r(0), y(9))
			VUNPCKLPS(r(3), r(2), y(10))
			VUNPCKHPS(r(3), r(2), y(11))
			VUNPCKLPD(y(10), y(8), r(0))
			VUNPCKHPD(y(10), y(8), r(1))
			VUNPCKLPD(y(11), y(9), r(2))
			VUNPCKHPD(y(11), y(9), r(3))
		}
	})
}

// squares emits a loop that stores the eight vectors that load leaves in the first registers.
func squares(name string, load func(src func(int) Mem)) {
	function(name, "func(dst *float32, dstStride, dstStep int, src *float32, srcStride, srcStep, count int)")
	dst, advanceDst := eightRows("dst")
	src, advanceSrc := eightRows("src")
	count := argument("count")
	loop("square")
	load(src)
	for i := range 8 {
		VMOVUPS(avx2.vector(i), dst(i))
	}
	advanceDst()
	advanceSrc()
	DECQ(count)
	JNZ(LabelRef("square"))
	leave()
}

// eightRows addresses the rows of a square, and moves on to the next.
func eightRows(name string) (row func(int) Mem, advance func()) {
	top, stride, step := argument(name), argument(name+"Stride"), argument(name+"Step")
	SHLQ(U8(2), stride)
	SHLQ(U8(2), step)
	bottom, triple := GP64(), GP64()
	LEAQ(Mem{Base: top, Index: stride, Scale: 4}, bottom)
	LEAQ(Mem{Base: stride, Index: stride, Scale: 2}, triple)
	row = func(i int) Mem {
		m := Mem{Base: []reg.Register{top, bottom}[i/4]}
		return []Mem{m, m.Idx(stride, 1), m.Idx(stride, 2), m.Idx(triple, 1)}[i%4]
	}
	return row, func() {
		ADDQ(step, top)
		ADDQ(step, bottom)
	}
}
