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
)

// A tileFamily is the micro-kernels of one instruction set and element type.
type tileFamily struct {
	isa           isa
	element       element
	rows, vectors int // of a full tile
	unroll        int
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

	tile gotypes.Component
	mask Op
}

// The registers are the sums, a row of b, one spare, AVX2's mask, and an integer product.
func (k *tileKernel) sum(i, v int) reg.Register { return k.family.isa.vector(i*k.vectors + v) }
func (k *tileKernel) b(v int) reg.Register      { return k.sum(k.rows, v) }
func (k *tileKernel) spare() reg.Register       { return k.b(k.vectors) }

func (k *tileKernel) product() reg.Register { return k.b(k.vectors + 2) }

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
	name := fmt.Sprintf("tile%s%s%s%dx%d", e.name, s.name, map[bool]string{true: "Masked", false: "Full"}[k.masked], k.rows, k.vectors*lanes)
	function(name, "func(t *tile)")
	k.tile = Dereference(Param("t"))
	if k.masked {
		last := k.read("cols")
		SUBQ(U8((k.vectors-1)*lanes), last)
		k.mask = s.mask(e, last, k.b(k.vectors+1))
	}
	Label("tile")
	k.eachRow("out", func(_ int, row Mem) {
		for offset := 0; offset < k.vectors*s.bytes(); offset += cacheLine {
			PREFETCHT0(row.Offset(offset))
		}
		PREFETCHT0(row.Offset(k.vectors*s.bytes() - 1))
	})
	k.chains()
	k.epilogue()
	DECQ(k.field("count"))
	JZ(LabelRef("done"))
	for _, operand := range []string{"a", "b", "prior", "out", "bias"} {
		ADDQ(k.read(operand, "step"), k.field(operand, "at"))
	}
	JMP(LabelRef("tile"))
	Label("done")
	leave()
	return name
}

func (k *tileKernel) chains() {
	s, e := k.family.isa, k.family.element
	k.eachSum(func(sum reg.Register, _ int) { s.zero(sum) })
	aStride, aDepthStride := k.read("a", "stride"), k.read("aDepthStride")
	a := []reg.Register{k.read("a", "at")}
	for len(a)*rowsPerPointer < k.rows {
		next := GP64()
		LEAQ(Mem{Base: a[len(a)-1], Index: aStride, Scale: 2}, next)
		ADDQ(aStride, next)
		a = append(a, next)
	}
	b, bStride, depth := k.read("b", "at"), k.read("b", "stride"), k.read("depth")
	step := func() {
		for v := range k.vectors {
			s.load(e, Mem{Base: b, Disp: v * s.bytes()}, k.maskOf(v), k.b(v))
		}
		for offset := 0; offset < k.vectors*s.bytes(); offset += cacheLine {
			PREFETCHT0(Mem{Base: b, Index: bStride, Scale: 8, Disp: offset})
		}
		for i := range k.rows {
			from := Mem{Base: a[i/rowsPerPointer]}
			if i%rowsPerPointer > 0 {
				from = from.Idx(aStride, uint8(i%rowsPerPointer))
			}
			e.broadcast(from, k.spare())
			for v := range k.vectors {
				if e.fma != nil {
					e.fma(k.b(v), k.spare(), k.sum(i, v))
				} else {
					e.multiply(k.b(v), k.spare(), k.product())
					e.add(k.product(), k.sum(i, v), k.sum(i, v))
				}
			}
		}
		ADDQ(bStride, b)
		for _, pointer := range a {
			ADDQ(aDepthStride, pointer)
		}
	}
	unroll := U8(k.family.unroll)
	SUBQ(unroll, depth)
	JL(LabelRef("rest"))
	loop("unrolled")
	for range k.family.unroll {
		step()
	}
	SUBQ(unroll, depth)
	JGE(LabelRef("unrolled"))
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
		s.load(e, Mem{Base: bias, Disp: v * s.bytes()}, k.maskOf(v), k.b(v))
	}
	k.eachSum(func(sum reg.Register, v int) { e.add(k.b(v), sum, sum) })

	Label("relu")
	CMPB(k.field("relu"), U8(0))
	JE(LabelRef("store"))
	withZero(e.max)

	Label("store")
	k.eachRow("out", func(i int, row Mem) {
		for v := range k.vectors {
			s.store(e, k.sum(i, v), k.maskOf(v), row.Offset(v*s.bytes()))
		}
	})
}
