package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

// A mover emits the loops that pack squares of one type, a vector wide.
type mover struct {
	name, from, to   string
	fromSize, toSize int
	widen            func(from Op, to reg.Register) // nil, if the types are the same
}

func packers() {
	for _, m := range []mover{
		{"Float32", "float32", "float32", 4, 4, nil},
		{"Int32", "int32", "int32", 4, 4, nil},
		{"Float64", "float64", "float64", 8, 8, nil},
		{"Float16", "uint16", "float32", 2, 4, func(from Op, to reg.Register) { VCVTPH2PS(from, to) }},
		{"BFloat16", "uint16", "float32", 2, 4, func(from Op, to reg.Register) {
			VPMOVZXWD(from, to)
			VPSLLD(U8(16), to, to)
		}},
	} {
		m.squares("copySquares", 1, m.load)
		m.squares("copyPairs", 2, m.load)
		m.squares("transposeSquares", 1, m.loadTransposed)
	}
}

func (m mover) side() int { return avx2.bytes() / m.toSize }

func lowHalf(i int) reg.Register { return reg.Vector.Lookup(reg.Index(i), reg.S128) }

func (m mover) load(src func(int) Mem) {
	for i := range m.side() {
		if m.widen != nil {
			m.widen(src(i), avx2.vector(i))
		} else {
			VMOVUPS(src(i), avx2.vector(i))
		}
	}
}

// loadTransposed loads two half rows side by side, which leaves a transpose within each half of the vectors.
func (m mover) loadTransposed(src func(int) Mem) {
	y, n := avx2.vector, m.side()/2
	for half := range 2 {
		r := func(i int) reg.Register { return y(n*half + i) }
		for i := range n {
			low, high, x := src(i).Offset(n*half*m.fromSize), src(i+n).Offset(n*half*m.fromSize), lowHalf(n*half+i)
			if m.widen != nil {
				VMOVQ(low, x)
				VMOVHPS(high, x, x)
				m.widen(x, r(i))
			} else {
				VMOVUPS(low, x)
				VINSERTF128(U8(1), high, r(i), r(i))
			}
		}
		transposeHalves(n, n*half, 8)
	}
}

// transposeHalves transposes the n×n squares in the halves of n registers from first on, using n from spare on.
func transposeHalves(n, first, spare int) {
	r := func(i int) reg.Register { return avx2.vector(first + i) }
	s := func(i int) reg.Register { return avx2.vector(spare + i) }
	if n == 2 {
		VUNPCKLPD(r(1), r(0), s(0))
		VUNPCKHPD(r(1), r(0), r(1))
		VMOVUPS(s(0), r(0))
		return
	}
	VUNPCKLPS(r(1), r(0), s(0))
	VUNPCKHPS(r(1), r(0), s(1))
	VUNPCKLPS(r(3), r(2), s(2))
	VUNPCKHPS(r(3), r(2), s(3))
	VUNPCKLPD(s(2), s(0), r(0))
	VUNPCKHPD(s(2), s(0), r(1))
	VUNPCKLPD(s(3), s(1), r(2))
	VUNPCKHPD(s(3), s(1), r(3))
}

// squares emits a loop that stores the vectors that load leaves in the first registers, for so many squares side by side.
func (m mover) squares(name string, abreast int, load func(src func(int) Mem)) {
	function(name+m.name, "func(dst *"+m.to+", dstStride, dstStep int, src *"+m.from+", srcStride, srcStep, count int)")
	dst, advanceDst := m.rows("dst", m.toSize)
	src, advanceSrc := m.rows("src", m.fromSize)
	count := argument("count")
	loop("square")
	for square := range abreast {
		load(func(i int) Mem { return src(i).Offset(square * m.side() * m.fromSize) })
		for i := range m.side() {
			VMOVUPS(avx2.vector(i), dst(i).Offset(square*avx2.bytes()))
		}
	}
	advanceDst()
	advanceSrc()
	DECQ(count)
	JNZ(LabelRef("square"))
	leave()
}

// rows addresses the rows of a square, and moves on to the next.
func (m mover) rows(name string, size int) (row func(int) Mem, advance func()) {
	stride, step := argument(name+"Stride"), argument(name+"Step")
	shift := U8(bits.TrailingZeros(uint(size)))
	SHLQ(shift, stride)
	SHLQ(shift, step)
	triple := tripled(stride)
	pointers := []reg.Register{argument(name)} // one for four rows
	if m.side() > 4 {
		pointers = append(pointers, GP64())
		LEAQ(Mem{Base: pointers[0], Index: stride, Scale: 4}, pointers[1])
	}
	row = func(i int) Mem { return fourRows(pointers[i/4], stride, triple, i%4) }
	return row, func() {
		for _, pointer := range pointers {
			ADDQ(step, pointer)
		}
	}
}
