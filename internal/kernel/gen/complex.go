package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
)

// expanders emits the kernel's expanders of complex entries.
func expanders() {
	expander("Complex64", "float32", 0xb1, VPERMILPS)
	expander("Complex128", "float64", 0x05, VPERMILPD)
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
