package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

// expanders emits the kernel's expanders of complex entries.
func expanders() {
	expander("Complex64", "float32", 0xb1, VPERMILPS)
	expander("Complex128", "float64", 0x05, VPERMILPD)
	for _, e := range []element{single, double} {
		gatherer("gatherLeft", e, func(entries reg.Register, _ Op, upper, lower Mem) {
			const evensFirst = U8(0xd8)
			if e.size == single.size {
				VPERMILPS(evensFirst, entries, entries)
			}
			VPERMPD(evensFirst, entries, entries)
			VMOVUPS(lowHalf(0), upper)
			VEXTRACTF128(U8(1), entries, lower)
		}, avx2.bytes()/2)
		gatherer("gatherRight", e, func(entries reg.Register, lowerSigns Op, upper, lower Mem) {
			VMOVUPS(entries, upper)
			VPERMILPS(map[int]U8{single.size: 0xb1, double.size: 0x4e}[e.size], entries, entries)
			VXORPS(lowerSigns, entries, entries)
			VMOVUPS(entries, lower)
		}, avx2.bytes())
	}
}

func expander(name, part string, swap U8, permute func(...Op)) {
	function("expand"+name, "func(dst, src *"+part+", upperSigns, lowerSigns *[8]"+part+", rowBytes, srcStride, panelStride, panels, depth int)")
	dst, src := argument("dst"), argument("src")
	rowBytes, srcStride, panelStride := argument("rowBytes"), argument("srcStride"), argument("panelStride")
	panels, depth := argument("panels"), argument("depth")
	entries, upper, lower := avx2.vector(0), avx2.vector(1), avx2.vector(2)
	VMOVUPS(Mem{Base: argument("upperSigns")}, upper)
	VMOVUPS(Mem{Base: argument("lowerSigns")}, lower)
	from, to, left, offset, below := GP64(), GP64(), GP64(), GP64(), GP64()
	Label("k")
	MOVQ(src, from)
	MOVQ(dst, to)
	MOVQ(panels, left)
	Label("panel")
	XORQ(offset, offset)
	LEAQ(Mem{Base: to, Index: rowBytes, Scale: 1}, below)
	Label("vector")
	VXORPS(Mem{Base: from, Index: offset, Scale: 1}, upper, entries)
	VMOVUPS(entries, Mem{Base: to, Index: offset, Scale: 1})
	permute(swap, entries, entries)
	VXORPS(lower, entries, entries)
	VMOVUPS(entries, Mem{Base: below, Index: offset, Scale: 1})
	ADDQ(U8(32), offset)
	CMPQ(offset, rowBytes)
	JB(LabelRef("vector"))
	ADDQ(rowBytes, from)
	ADDQ(panelStride, to)
	DECQ(left)
	JNZ(LabelRef("panel"))
	ADDQ(srcStride, src)
	LEAQ(Mem{Base: dst, Index: rowBytes, Scale: 2}, dst)
	DECQ(depth)
	JNZ(LabelRef("k"))
	leave()
}

// gatherer emits a loop that fills the first register with one k of several lines,
// of which store writes the given bytes to each of two rows.
func gatherer(name string, part element, store func(entries reg.Register, lowerSigns Op, upper, lower Mem), stored int) {
	goType := strings.ToLower(part.name)
	function(fmt.Sprint(name, "Complex", 16*part.size),
		"func(dst, src *"+goType+", upperSigns, lowerSigns *[8]"+goType+", rowBytes, lineStride, depthStride, vectors, depth int)")
	dst, src, rowBytes := argument("dst"), argument("src"), argument("rowBytes")
	lineStride, depthStride, vectors, depth := argument("lineStride"), argument("depthStride"), argument("vectors"), argument("depth")
	entries, upper, lower := avx2.vector(0), avx2.vector(2), avx2.vector(3)
	VMOVUPS(Mem{Base: argument("upperSigns")}, upper)
	VMOVUPS(Mem{Base: argument("lowerSigns")}, lower)
	from, to, left := GP64(), GP64(), GP64()
	Label("k")
	MOVQ(src, from)
	MOVQ(dst, to)
	MOVQ(vectors, left)
	Label("vector")
	for half := range 2 {
		if x := lowHalf(half); part.size == single.size {
			VMOVQ(Mem{Base: from}, x)
			VMOVHPS(Mem{Base: from, Index: lineStride, Scale: 1}, x, x)
			LEAQ(Mem{Base: from, Index: lineStride, Scale: 2}, from)
		} else {
			VMOVUPS(Mem{Base: from}, x)
			ADDQ(lineStride, from)
		}
	}
	VINSERTF128(U8(1), lowHalf(1), entries, entries)
	VXORPS(upper, entries, entries)
	store(entries, lower, Mem{Base: to}, Mem{Base: to, Index: rowBytes, Scale: 1})
	ADDQ(U8(stored), to)
	DECQ(left)
	JNZ(LabelRef("vector"))
	ADDQ(depthStride, src)
	LEAQ(Mem{Base: dst, Index: rowBytes, Scale: 2}, dst)
	DECQ(depth)
	JNZ(LabelRef("k"))
	leave()
}
