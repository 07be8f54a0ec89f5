package main

import (
	"strings"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

// blocks emits the loop whose lanes are successive chains of a matrix, for a vector that is laid out to match.
// Its two runs take turns: one is loaded and transposed while the other's multiply-adds wait for each other.
func blocks(e element) string {
	const lanes, half, product, spare = 8, 4, 2, 12
	if lanes*e.size != avx2.bytes() {
		return "nil"
	}
	name, y, turn := "blocks"+e.name, avx2.vector, half*e.size
	function(name, "func(firstChains, secondChains, first, second, factors *"+strings.ToLower(e.name)+")")
	runs, factors, left := []reg.Register{argument("first"), argument("second")}, argument("factors"), GP64()
	loaded := func(v int) int { return half * (v + 1) }
	load := func(v, offset, i int) {
		block := func(lane int) Mem { return Mem{Base: runs[v], Disp: lane*KC*e.size + offset} }
		loadHalves(block(i), block(i+half), loaded(v)+i)
	}
	// No CPU foresees the lanes' order, so the next blocks are fetched in memory order.
	aheads := []reg.Register{GP64(), GP64()}
	line := func(isLast bool) {
		for offset := 0; offset < cacheLine; offset += turn {
			for v := range runs {
				next, nextOffset := 1-v, offset+v*turn
				goesOn := !isLast || nextOffset < cacheLine
				for i := range half {
					e.fuse(Mem{Base: factors, Disp: offset*lanes + i*avx2.bytes()}, y(loaded(v)+i), y(v), y(product))
					if goesOn && i < 2 {
						load(next, nextOffset, 2*i)
						load(next, nextOffset, 2*i+1)
					}
					if goesOn && i == 1 {
						transposeHalves(half, loaded(next), spare)
					}
				}
				for fetched := 0; fetched < turn*lanes; fetched += cacheLine {
					PREFETCHT1(Mem{Base: aheads[v], Disp: offset*lanes + fetched})
				}
			}
		}
	}

	for v, run := range runs {
		LEAQ(Mem{Base: run, Disp: lanes * KC * e.size}, aheads[v])
		avx2.zero(y(v))
	}
	for i := range half {
		load(0, 0, i)
	}
	transposeHalves(half, loaded(0), spare)
	MOVQ(U32(KC*e.size/cacheLine-1), left)
	loop("line")
	line(false)
	for v, run := range runs {
		ADDQ(U8(cacheLine), run)
		ADDQ(U32(cacheLine*lanes), aheads[v])
	}
	ADDQ(U32(cacheLine*lanes), factors)
	DECQ(left)
	JNZ(LabelRef("line"))
	line(true)
	VMOVUPS(y(0), Mem{Base: argument("firstChains")})
	VMOVUPS(y(1), Mem{Base: argument("secondChains")})
	leave()
	return name
}
