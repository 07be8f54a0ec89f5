package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

// These are the kernel's constants of the same names.
const (
	KC             = 256
	wideVectors    = 8
	wideRows       = 2
	transposedRows = 4
	streamedDepth  = 8
)

// generateThin emits the family's thinKernels, and returns them as Go.
func (f tileFamily) generateThin() string {
	var wide, transposed []string
	for rows := 1; rows <= wideRows; rows++ {
		wide = append(wide, (&tileKernel{family: f, rows: rows, vectors: wideVectors / rows, wide: true}).generate())
	}
	for rows := 1; rows <= transposedRows; rows++ {
		var names []string
		for vectors := 1; vectors <= 2; vectors++ {
			names = append(names, (&tileKernel{family: f, rows: rows, vectors: vectors, transposed: true}).generate())
		}
		transposed = append(transposed, "\t\t{"+strings.Join(names, ", ")+"},\n")
	}
	return fmt.Sprintf(`
var thin%[1]s = &thinKernels[%[2]s]{
	lanes:  %[3]d,
	rows:   %[4]d,
	tile:   tiles%[1]sAVX2.selector(%[3]d),
	dots:   %[5]s,
	blocks: %[9]s,
	stream: %[8]s,
	wide:   [wideRows]microKernel{%[6]s},
	transposed: [transposedRows][2]microKernel{
%[7]s	},
}
`, f.element.name, strings.ToLower(f.element.name), avx2.bytes()/f.element.size, f.rows, dots(f.element),
		strings.Join(wide, ", "), strings.Join(transposed, ""), stream(f.element), blocks(f.element))
}

// loadAcross loads half a vector from each of a vector's lines, and leaves one k of all
// the lines in each register from first on. It returns how many those are.
func loadAcross(e element, line func(int) Mem, offset, first, spare int) int {
	n := avx2.bytes() / e.size / 2
	for i := range n {
		loadHalves(line(i).Offset(offset), line(i+n).Offset(offset), first+i)
	}
	transposeHalves(n, first, spare)
	return n
}

func loadHalves(low, high Mem, to int) {
	VMOVUPS(low, lowHalf(to))
	VINSERTF128(U8(1), high, avx2.vector(to), avx2.vector(to))
}

// gatherAcross is loadAcross for one k.
func gatherAcross(e element, line func(int) Mem, to int) {
	n := avx2.bytes() / e.size / 2
	for half := range 2 {
		x := lowHalf(to + half)
		if e.size == double.size {
			VMOVQ(line(n*half), x)
			VMOVHPS(line(n*half+1), x, x)
			continue
		}
		VMOVSS(line(n*half), x)
		for i := 1; i < n; i++ {
			VINSERTPS(U8(i<<4), line(n*half+i), x, x)
		}
	}
	VINSERTF128(U8(1), lowHalf(to+1), avx2.vector(to), avx2.vector(to))
}

// fourRows addresses row i of four that start at p.
func fourRows(p, stride, triple reg.Register, i int) Mem {
	at := Mem{Base: p}
	return []Mem{at, at.Idx(stride, 1), at.Idx(stride, 2), at.Idx(triple, 1)}[i]
}

func tripled(stride reg.Register) reg.Register {
	triple := GP64()
	LEAQ(Mem{Base: stride, Index: stride, Scale: 2}, triple)
	return triple
}

// transposedChains runs the chains over a b that is dense along k. It prefetches as many bytes as it reads.
func (k *tileKernel) transposedChains() {
	const loaded, factors, spare = 8, 4, 12 // the sums are below; up to four of them leave room for factors
	e, y := k.family.element, avx2.vector
	lanes := avx2.bytes() / e.size
	aStride, aDepthStride, bStride := k.read("a", "stride"), k.read("aDepthStride"), k.read("b", "stride")
	aTriple, bTriple, depth := tripled(aStride), tripled(bStride), k.read("depth")
	a, ahead, aheadStride := k.read("a", "at"), k.read("ahead"), k.read("aheadStride")
	b := []reg.Register{k.read("b", "at")}
	for 4*len(b) < k.vectors*lanes {
		b = append(b, GP64())
		LEAQ(Mem{Base: b[len(b)-2], Index: bStride, Scale: 4}, b[len(b)-1])
	}
	columnsOf := func(v int) func(int) Mem {
		return func(i int) Mem { return fourRows(b[(v*lanes+i)/4], bStride, bTriple, i%4) }
	}
	// fuse takes n of k from the loaded registers. The vectors share the factors of a single row.
	fuse := func(v, n int) {
		at := GP64()
		if k.rows > 1 || v == 0 {
			MOVQ(a, at)
		}
		for step := range n {
			for i := range k.rows {
				factor := y(spare)
				if k.rows == 1 {
					factor = y(factors + step)
				}
				if k.rows > 1 || v == 0 {
					e.broadcast(fourRows(at, aStride, aTriple, i), factor)
				}
				e.fuse(y(loaded+step), factor, k.sum(i, v), y(spare))
			}
			if (k.rows > 1 || v == 0) && step < n-1 {
				ADDQ(aDepthStride, at)
			}
		}
	}
	repeat := func(bytes int) {
		again, over := fmt.Sprint("take", bytes), fmt.Sprint("took", bytes)
		n := min(bytes, avx2.bytes()/2) / e.size
		Label(again) // not aligned: Go's assembler hangs on PCALIGN here
		CMPQ(depth, U8(bytes/e.size))
		JL(LabelRef(over))
		for offset := 0; offset < bytes; offset += n * e.size {
			for v := range k.vectors {
				if n == 1 {
					gatherAcross(e, columnsOf(v), loaded)
				} else {
					loadAcross(e, columnsOf(v), offset, loaded, spare)
				}
				fuse(v, n)
				for range n * avx2.bytes() / cacheLine {
					PREFETCHT1(Mem{Base: ahead})
					ADDQ(aheadStride, ahead)
				}
			}
			LEAQ(Mem{Base: a, Index: aDepthStride, Scale: uint8(n)}, a)
		}
		for _, pointer := range b {
			ADDQ(U8(bytes), pointer)
		}
		SUBQ(U8(bytes/e.size), depth)
		JMP(LabelRef(again))
		Label(over)
	}
	repeat(cacheLine)
	repeat(avx2.bytes() / 2)
	repeat(e.size)
	MOVQ(ahead, k.field("ahead"))
}

// stream emits the loop that takes a row's chains through streamedDepth rows of b.
func stream(e element) string {
	const sums, product = streamedDepth, streamedDepth + 2
	name, y := "stream"+e.name, avx2.vector
	function(name, "func(chains, a, b *"+strings.ToLower(e.name)+", aStride, bStride, lines int)")
	chains, a, b := argument("chains"), argument("a"), []reg.Register{argument("b"), GP64()}
	aStride, bStride, lines := argument("aStride"), argument("bStride"), argument("lines")
	for k := range streamedDepth {
		e.broadcast(Mem{Base: a}, y(k))
		ADDQ(aStride, a)
	}
	triple := tripled(bStride)
	LEAQ(Mem{Base: b[0], Index: bStride, Scale: 4}, b[1])
	Label("line")
	for v := range cacheLine / avx2.bytes() {
		at := Mem{Base: chains, Disp: v * avx2.bytes()}
		e.move(at, y(sums+v))
		for k := range streamedDepth {
			e.fuse(fourRows(b[k/4], bStride, triple, k%4).Offset(v*avx2.bytes()), y(k), y(sums+v), y(product))
		}
		e.move(y(sums+v), at)
	}
	for _, pointer := range append(b, chains) {
		ADDQ(U8(cacheLine), pointer)
	}
	DECQ(lines)
	JNZ(LabelRef("line"))
	leave()
	return name
}

// dots emits the loop whose lanes are successive chains of one entry.
func dots(e element) string {
	const fromA, fromB, spare = 4, 8, 12
	name, y, lanes := "dots"+e.name, avx2.vector, avx2.bytes()/e.size
	function(name, "func(chains, a, b *"+strings.ToLower(e.name)+", second int)")
	a, b, second, left := argument("a"), argument("b"), argument("second"), GP64()
	IMUL3Q(U32(KC*e.size), second, second)
	chainsOf := func(p reg.Register, v int) func(int) Mem {
		return func(i int) Mem {
			at := Mem{Base: p, Disp: i * KC * e.size}
			if v > 0 {
				at = at.Idx(second, 1)
			}
			return at
		}
	}
	avx2.zero(y(0))
	avx2.zero(y(1))
	MOVQ(U32(KC*e.size/cacheLine), left)
	loop("line")
	for v := range 2 {
		for offset := 0; offset < cacheLine; offset += avx2.bytes() / 2 {
			loadAcross(e, chainsOf(a, v), offset, fromA, spare)
			for i := range loadAcross(e, chainsOf(b, v), offset, fromB, spare) {
				e.fuse(y(fromA+i), y(fromB+i), y(v), y(spare))
			}
		}
		for i := range lanes {
			PREFETCHT1(chainsOf(a, v)(i + 2*lanes))
			PREFETCHT1(chainsOf(b, v)(i + 2*lanes))
		}
	}
	ADDQ(U8(cacheLine), a)
	ADDQ(U8(cacheLine), b)
	DECQ(left)
	JNZ(LabelRef("line"))
	chains := argument("chains")
	VMOVUPS(y(0), Mem{Base: chains})
	VMOVUPS(y(1), Mem{Base: chains, Index: argument("second"), Scale: uint8(e.size)})
	leave()
	return name
}
