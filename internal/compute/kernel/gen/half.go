package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

// halves emits the loops that round float32 to 16 bits, and the test for F16C.
func halves() {
	y, x := avx2.vector, lowHalf
	narrow("narrowFloat16", func() { VCVTPS2PH(U8(0), y(0), x(0)) })
	narrow("narrowBFloat16", func() {
		VPSLLD(U8(15), y(0), y(1))
		VPSRLD(U8(31), y(1), y(1)) // the last bit that stays, which breaks a tie
		VPADDD(y(1), y(0), y(0))
		VPADDD(y(underHalf), y(0), y(0))
		VPSRLD(U8(16), y(0), y(0))
		VEXTRACTI128(U8(1), y(0), x(1))
		VPACKUSDW(x(1), x(0), x(0))
	})

	function("hasF16C", "func() bool")
	MOVL(U32(1), reg.EAX)
	XORL(reg.ECX, reg.ECX)
	CPUID()
	SHRL(U8(29), reg.ECX)
	ANDL(U8(1), reg.ECX)
	Store(reg.CL, ReturnIndex(0))
	RET()
}

// The registers of narrow's constants.
const quietNaN, underHalf = 2, 3

// narrow emits a loop around round, which halves the first register.
func narrow(name string, round func()) {
	y := avx2.vector
	function(name, "func(dst *uint16, src *float32, n int)")
	dst, src, n := argument("dst"), argument("src"), argument("n")
	constant := func(register int, value U32) {
		scalar := GP32()
		MOVL(value, scalar)
		VMOVD(scalar, lowHalf(register))
		VPBROADCASTD(lowHalf(register), y(register))
	}
	constant(quietNaN, 0x7fc00000)
	constant(underHalf, 0x7fff)
	loop("vector")
	VMOVUPS(Mem{Base: src}, y(0))
	const unordered = 3
	VCMPPS(U8(unordered), y(0), y(0), y(1))
	VBLENDVPS(y(1), y(quietNaN), y(0), y(0))
	round()
	VMOVUPS(lowHalf(0), Mem{Base: dst})
	ADDQ(U8(32), src)
	ADDQ(U8(16), dst)
	SUBQ(U8(8), n)
	JNZ(LabelRef("vector"))
	leave()
}
