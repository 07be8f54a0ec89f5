package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
)

// allFinite emits a search for the highest exponent.
func allFinite() {
	function("allFiniteAVX2", "func(x *float32, n int) bool")
	x, n, bits, exponent, highest, next := argument("x"), argument("n"), GP32(), YMM(), YMM(), YMM()
	MOVL(U32(0x7f800000), bits)
	VMOVD(bits, exponent.AsX())
	VPBROADCASTD(exponent.AsX(), exponent)
	avx2.zero(highest)
	loop("vector")
	VANDPS(Mem{Base: x}, exponent, next)
	VPMAXSD(next, highest, highest)
	ADDQ(U8(avx2.bytes()), x)
	SUBQ(U8(avx2.bytes()/single.size), n)
	JG(LabelRef("vector"))
	VPCMPEQD(exponent, highest, highest)
	VPTEST(highest, highest)
	SETEQ(address(ReturnIndex(0)))
	leave()
}

func scaleBytes() {
	function("scaleBytesAVX2", "func(dst *float32, src *byte, n int, divisor float32)")
	dst, src, n, divisor, x := argument("dst"), argument("src"), argument("n"), YMM(), YMM()
	VBROADCASTSS(address(Param("divisor")), divisor)
	Label("vector")
	VPMOVZXBD(Mem{Base: src}, x)
	VCVTDQ2PS(x, x)
	VDIVPS(divisor, x, x)
	VMOVUPS(x, Mem{Base: dst})
	ADDQ(U8(8), src)
	ADDQ(U8(avx2.bytes()), dst)
	SUBQ(U8(8), n)
	JG(LabelRef("vector"))
	leave()
}
