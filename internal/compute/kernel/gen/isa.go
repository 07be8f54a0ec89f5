package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

// An isa is a vector instruction set.
type isa struct {
	name   string
	spec   reg.Spec
	opmask bool // it has mask registers, which cost nothing
}

var (
	avx2   = isa{name: "AVX2", spec: reg.S256}
	avx512 = isa{name: "AVX512", spec: reg.S512, opmask: true}
)

// An element is a type's size and instructions.
type element struct {
	name                      string
	size                      int
	move, broadcast, add, max func(...Op)
	fma                       func(...Op) // or nil, and then
	multiply                  func(...Op) // and add stand in for it
	moveZeroing, moveMasked   func(_, _, _ Op)
}

var single = element{
	name: "Float32", size: 4,
	move: VMOVUPS, broadcast: VBROADCASTSS, fma: VFMADD231PS, add: VADDPS, max: VMAXPS,
	moveZeroing: VMOVUPS_Z, moveMasked: VMASKMOVPS,
}

var double = element{
	name: "Float64", size: 8,
	move: VMOVUPD, broadcast: VBROADCASTSD, fma: VFMADD231PD, add: VADDPD, max: VMAXPD,
	moveZeroing: VMOVUPD_Z, moveMasked: VMASKMOVPD,
}

var integer = element{
	name: "Int32", size: 4,
	move: VMOVUPS, broadcast: VPBROADCASTD, multiply: VPMULLD, add: VPADDD, max: VPMAXSD,
	moveZeroing: VMOVUPS_Z, moveMasked: VMASKMOVPS,
}

// fuse adds a*b to sum. Integers need product as a spare.
func (e element) fuse(a, b, sum, product Op) {
	if e.fma != nil {
		e.fma(a, b, sum)
		return
	}
	e.multiply(a, b, product)
	e.add(product, sum, sum)
}

func (s isa) bytes() int { return int(s.spec.Size()) }

func (s isa) vector(i int) reg.Register { return reg.Vector.Lookup(reg.Index(i), s.spec) }

func (s isa) zero(v Op) {
	if s.opmask {
		VPXORD(v, v, v)
	} else {
		VXORPS(v, v, v)
	}
}

// maskWindow is a vector of ones and then one of zeros: every AVX2 mask is a view of it.
var maskWindow = func() Mem {
	window := GLOBL("maskWindow", RODATA|NOPTR)
	for offset := 0; offset < 2*avx2.bytes(); offset += 8 {
		if offset < avx2.bytes() {
			DATA(offset, ^U64(0))
		} else {
			DATA(offset, U64(0))
		}
	}
	return window
}()

// mask returns a register that selects the first lanes, using spare if it needs a vector.
func (s isa) mask(e element, lanes reg.Register, spare reg.Register) Op {
	scratch := GP64()
	if s.opmask {
		XORQ(scratch, scratch)
		BTSQ(lanes, scratch)
		DECQ(scratch)
		KMOVW(scratch.As32(), reg.K1)
		return reg.K1
	}
	LEAQ(maskWindow, scratch)
	NEGQ(lanes)
	VMOVUPS(Mem{Base: scratch, Index: lanes, Scale: uint8(e.size), Disp: s.bytes()}, spare)
	return spare
}

// load and store touch no memory outside the mask, if there is one.
func (s isa) load(e element, from Mem, mask, to Op) {
	switch {
	case mask == nil:
		e.move(from, to)
	case s.opmask:
		e.moveZeroing(from, mask, to)
	default:
		e.moveMasked(from, mask, to)
	}
}

func (s isa) store(e element, from, mask Op, to Mem) {
	if mask == nil {
		e.move(from, to)
	} else {
		e.move(from, mask, to) // AVX2 stores in pieces instead
	}
}
