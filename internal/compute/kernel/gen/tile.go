package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

const (
	cacheLine      = 64
	rowsPerPointer = 3 // at p, p+stride and p+2*stride
	aheadDepth     = 4 // the kernel's, and how far the loop along k is unrolled
	// A shallower tile is over before a prefetch of its own entries could help.
	minPrefetchDepth = 12
)

// A tileFamily is the micro-kernels of one instruction set and element type.
type tileFamily struct {
	isa           isa
	element       element
	rows, vectors int // of a full tile
}

// generate emits a kernel for each count of rows and vectors, and returns their table as Go.
func (f tileFamily) generate() string {
	table := fmt.Sprintf("\nvar tiles%s%s = tileTable{\n", f.element.name, f.isa.name)
	for rows := 1; rows <= f.rows; rows++ {
		var names []string
		for vectors := 1; vectors <= f.vectors; vectors++ {
			names = append(names, (&tileKernel{family: f, rows: rows, vectors: vectors, masked: true}).generate())
		}
		full := names[f.vectors-1]
		if !f.isa.opmask {
			full = (&tileKernel{family: f, rows: rows, vectors: f.vectors}).generate()
		}
		table += "\t{" + strings.Join(append(names, full), ", ") + "},\n"
	}
	return table + "}\n"
}

// A tileKernel emits one micro-kernel. The contract is with the kernel's type tile.
type tileKernel struct {
	family        tileFamily
	rows, vectors int
	masked        bool // the last vector of a row may be partial
	wide          bool // it has few rows, and more vectors than a full tile
	transposed    bool // b is dense along k, and its stride is from column to column

	tile gotypes.Component
	mask Op
}

// The registers are the sums, a row of b, one spare, AVX2's mask, and an integer product.
func (k *tileKernel) sum(i, v int) reg.Register { return k.family.isa.vector(i*k.vectors + v) }
func (k *tileKernel) b(v int) reg.Register      { return k.sum(k.rows, v%k.held()) }
func (k *tileKernel) spare() reg.Register       { return k.sum(k.rows, k.held()) }
func (k *tileKernel) product() reg.Register     { return k.sum(k.rows, k.held()+2) }

// held returns how many vectors of b are in registers at once.
func (k *tileKernel) held() int { return min(k.vectors, 4) }

// resumes reports whether the kernel heeds the tile's start. Thin products wait on
// memory, so every path uses AVX2's kernels for them.
func (k *tileKernel) resumes() bool { return !k.family.isa.opmask && !k.transposed }

func (k *tileKernel) kind() string {
	switch {
	case k.masked:
		return "Masked"
	case k.wide:
		return "Wide"
	case k.transposed:
		return "Transposed"
	}
	return "Full"
}

func (k *tileKernel) maskOf(v int) Op {
	if v == k.vectors-1 {
		return k.mask
	}
	return nil
}

func (k *tileKernel) field(path ...string) Mem {
	c := k.tile
	for _, name := range path {
		c = c.Field(name)
	}
	return address(c)
}

func (k *tileKernel) read(path ...string) reg.Register {
	r := GP64()
	MOVQ(k.field(path...), r)
	return r
}

func (k *tileKernel) eachSum(do func(sum reg.Register, v int)) {
	for i := range k.rows {
		for v := range k.vectors {
			do(k.sum(i, v), v)
		}
	}
}

// eachRow walks down the rows of an operand.
func (k *tileKernel) eachRow(operand string, do func(i int, row Mem)) {
	at, stride := k.read(operand, "at"), k.read(operand, "stride")
	for i := range k.rows {
		if i > 0 {
			ADDQ(stride, at)
		}
		do(i, Mem{Base: at})
	}
}

func (k *tileKernel) generate() string {
	s, e := k.family.isa, k.family.element
	lanes := s.bytes() / e.size
	name := fmt.Sprintf("tile%s%s%s%dx%d", e.name, s.name, k.kind(), k.rows, k.vectors*lanes)
	function(name, "func(t *tile)")
	k.tile = Dereference(Param("t"))
	if k.masked {
		last := k.read("cols")
		SUBQ(U8((k.vectors-1)*lanes), last)
		k.mask = s.mask(e, last, k.sum(k.rows, k.held()+1))
	}
	Label("tile")
	k.startChains()
	if k.transposed {
		k.transposedChains()
	} else {
		k.chains()
	}
	k.epilogue()
	DECQ(k.field("count"))
	JZ(LabelRef("done"))
	operands := []string{"a", "b", "prior", "out", "bias"}
	if k.resumes() {
		operands = append(operands, "start")
	}
	for _, operand := range operands {
		ADDQ(k.read(operand, "step"), k.field(operand, "at"))
	}
	JMP(LabelRef("tile"))
	Label("done")
	leave()
	return name
}

func (k *tileKernel) startChains() {
	s, e := k.family.isa, k.family.element
	if k.resumes() {
		CMPQ(k.field("start", "at"), U8(0))
		JE(LabelRef("fresh"))
		k.eachRow("start", func(i int, row Mem) {
			for v := range k.vectors {
				s.load(e, row.Offset(v*s.bytes()), k.maskOf(v), k.sum(i, v))
			}
		})
		JMP(LabelRef("started"))
		Label("fresh")
	}
	k.eachSum(func(sum reg.Register, _ int) { s.zero(sum) })
	if !k.wide && !k.transposed {
		CMPQ(k.field("depth"), U8(minPrefetchDepth))
		JL(LabelRef("started"))
		k.eachRow("out", func(_ int, row Mem) {
			for offset := 0; offset < k.vectors*s.bytes(); offset += cacheLine {
				PREFETCHT0(row.Offset(offset))
			}
			PREFETCHT0(row.Offset(k.vectors*s.bytes() - 1))
		})
	}
	if k.resumes() || !k.transposed {
		Label("started")
	}
}

// usualStrides are those of a along k, in place and packed, that get a loop of their own for a packed b.
// It has a sixth fewer instructions, which is what counts on a core that another thread shares.
func (k *tileKernel) usualStrides() []int {
	f := k.family
	if k.wide || k.vectors < f.vectors || k.rows < f.rows-2 || k.masked && !f.isa.opmask {
		return nil
	}
	square := avx2.bytes()
	return []int{f.element.size, (f.rows*f.element.size + square - 1) / square * square}
}

func (k *tileKernel) chains() {
	s, e := k.family.isa, k.family.element
	aStride, aDepthStride := k.read("a", "stride"), k.read("aDepthStride")
	a := []reg.Register{k.read("a", "at")}
	for len(a)*rowsPerPointer < k.rows {
		next := GP64()
		LEAQ(Mem{Base: a[len(a)-1], Index: aStride, Scale: 2}, next)
		ADDQ(aStride, next)
		a = append(a, next)
	}
	b, bStride, depth := k.read("b", "at"), k.read("b", "stride"), k.read("depth")
	ahead, aheadStride := k.read("ahead"), k.read("aheadStride")
	fuse := func(aOffset, bOffset int) {
		for first := 0; first < k.vectors; first += k.held() {
			for v := first; v < first+k.held(); v++ {
				s.load(e, Mem{Base: b, Disp: bOffset + v*s.bytes()}, k.maskOf(v), k.b(v))
			}
			for i := range k.rows {
				from := Mem{Base: a[i/rowsPerPointer], Disp: aOffset}
				if i%rowsPerPointer > 0 {
					from = from.Idx(aStride, uint8(i%rowsPerPointer))
				}
				if first == 0 || k.rows > 1 {
					e.broadcast(from, k.spare())
				}
				for v := first; v < first+k.held(); v++ {
					e.fuse(k.b(v), k.spare(), k.sum(i, v), k.product())
				}
			}
		}
	}
	move := func(aBy, bBy Op) {
		ADDQ(bBy, b)
		for _, pointer := range a {
			ADDQ(aBy, pointer)
		}
	}
	step := func() {
		fuse(0, 0)
		// Wide tiles stream along the rows of b, which the CPU prefetches better by itself.
		for offset := 0; offset < k.vectors*s.bytes() && !k.wide; offset += cacheLine {
			PREFETCHT0(Mem{Base: b, Index: bStride, Scale: 8, Disp: offset})
		}
		move(aDepthStride, bStride)
	}
	for _, aBytes := range k.usualStrides() {
		bBytes, again, other := k.vectors*s.bytes(), fmt.Sprint("stride", aBytes), fmt.Sprint("notStride", aBytes)
		CMPQ(aDepthStride, U32(aBytes))
		JNE(LabelRef(other))
		CMPQ(bStride, U32(bBytes))
		JNE(LabelRef(other))
		CMPQ(depth, U8(2*aheadDepth))
		JL(LabelRef(other))
		Label(again)
		for i := range 2 * aheadDepth {
			fuse(i*aBytes, i*bBytes)
		}
		move(U32(2*aheadDepth*aBytes), U32(2*aheadDepth*bBytes))
		PREFETCHT1(Mem{Base: ahead})
		PREFETCHT1(Mem{Base: ahead, Index: aheadStride, Scale: 1})
		LEAQ(Mem{Base: ahead, Index: aheadStride, Scale: 2}, ahead)
		SUBQ(U8(2*aheadDepth), depth)
		CMPQ(depth, U8(2*aheadDepth))
		JGE(LabelRef(again))
		MOVQ(ahead, k.field("ahead"))
		Label(other)
	}
	const unroll = U8(aheadDepth)
	SUBQ(unroll, depth)
	JL(LabelRef("rest"))
	Label("unrolled")
	for range unroll {
		step()
	}
	PREFETCHT1(Mem{Base: ahead})
	ADDQ(aheadStride, ahead)
	SUBQ(unroll, depth)
	JGE(LabelRef("unrolled"))
	MOVQ(ahead, k.field("ahead"))
	Label("rest")
	ADDQ(unroll, depth)
	JZ(LabelRef("chained"))
	Label("single")
	step()
	DECQ(depth)
	JNZ(LabelRef("single"))
	Label("chained")
}

func (k *tileKernel) epilogue() {
	s, e := k.family.isa, k.family.element
	addFrom := func(operand string) {
		k.eachRow(operand, func(i int, row Mem) {
			for v := range k.vectors {
				var addend Op = row.Offset(v * s.bytes())
				if k.maskOf(v) != nil {
					s.load(e, row.Offset(v*s.bytes()), k.mask, k.spare())
					addend = k.spare()
				}
				e.add(addend, k.sum(i, v), k.sum(i, v))
			}
		})
	}
	withZero := func(op func(...Op)) {
		s.zero(k.spare())
		// In this order, max keeps a NaN and a -0.
		k.eachSum(func(sum reg.Register, _ int) { op(sum, k.spare(), sum) })
	}

	CMPQ(k.field("prior", "at"), U8(0))
	JE(LabelRef("first"))
	addFrom("prior")
	JMP(LabelRef("accumulate"))
	Label("first")
	withZero(e.add)

	Label("accumulate")
	CMPB(k.field("accumulate"), U8(0))
	JE(LabelRef("bias"))
	addFrom("out")

	Label("bias")
	bias := k.read("bias", "at")
	TESTQ(bias, bias)
	JZ(LabelRef("relu"))
	for v := range k.vectors {
		s.load(e, Mem{Base: bias, Disp: v * s.bytes()}, k.maskOf(v), k.spare())
		for i := range k.rows {
			e.add(k.spare(), k.sum(i, v), k.sum(i, v))
		}
	}

	Label("relu")
	CMPB(k.field("relu"), U8(0))
	JE(LabelRef("store"))
	withZero(e.max)

	Label("store")
	if k.masked && !s.opmask {
		k.storeInPieces()
		return
	}
	k.eachRow("out", func(i int, row Mem) {
		for v := range k.vectors {
			s.store(e, k.sum(i, v), k.maskOf(v), row.Offset(v*s.bytes()))
		}
	})
}

// storeInPieces stores the last vector of each row in halves, quarters and eighths,
// as one masked store takes AMD's CPUs longer than all of those.
func (k *tileKernel) storeInPieces() {
	s, e, last := k.family.isa, k.family.element, k.vectors-1
	if last > 0 {
		k.eachRow("out", func(i int, row Mem) {
			for v := range last {
				e.move(k.sum(i, v), row.Offset(v*s.bytes()))
			}
		})
	}
	at, stride, lanes := k.read("out", "at"), k.read("out", "stride"), k.read("cols")
	if last > 0 {
		ADDQ(U8(last*s.bytes()), at)
		SUBQ(U8(last*s.bytes()/e.size), lanes)
	}
	for bytes := s.bytes(); bytes >= e.size; bytes /= 2 {
		skip, row := fmt.Sprint("stored", bytes), GP64()
		TESTB(U8(bytes/e.size), lanes.(reg.GPVirtual).As8())
		JZ(LabelRef(skip))
		MOVQ(at, row)
		for i := range k.rows {
			if i > 0 {
				ADDQ(stride, row)
			}
			switch whole, low := k.sum(i, last), lowHalf(i*k.vectors+last); bytes {
			case 32:
				VMOVUPS(whole, Mem{Base: row})
			case 16:
				VMOVUPS(low, Mem{Base: row})
				VEXTRACTF128(U8(1), whole, low)
			case 8:
				VMOVLPS(low, Mem{Base: row})
				VUNPCKHPD(low, low, low)
			default:
				VMOVSS(low, Mem{Base: row})
			}
		}
		ADDQ(U8(bytes), at)
		Label(skip)
	}
}
