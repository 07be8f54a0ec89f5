package main

import "fmt"

// neon is arm64. Go's assembler lacks most of its floating-point instructions, so they are encoded here.
type neon struct{}

const (
	neonRows, neonEntries = "R8", "R9"
	neonConstants         = "R10"
	neonScratch           = "R11"
)

// neonLaneOffsets hold, in the tail, where lanes 1 and 2 lie. A lane beyond the row repeats the last entry.
var neonLaneOffsets = []string{"R12", "R13"}

func (neon) suffix() string                   { return "NEON" }
func (neon) vectorBytes() int                 { return 16 }
func (neon) registers() int                   { return 32 }
func (neon) pointer(i int) string             { return fmt.Sprint("R", i) }
func (neon) counters() (rows, entries string) { return neonRows, neonEntries }

func (neon) mayOverwrite(op opcode, i int) bool {
	switch op {
	case opFMA, opFNMA:
		return i == 2
	case opFMS, opMin, opMax, opIfLess, opIfAtMost, opIfEqual:
		return false // two instructions, of which the first writes the result's register
	}
	return true
}

func (neon) enter(f *function) { f.op("MOVD $constants<>(SB), %s", neonConstants) }
func (neon) leave(f *function) { f.op("RET") }

func (neon) readArgument(f *function, argument, register string) {
	f.op("MOVD %s, %s", argument, register)
}

func (neon) addConstant(f *function, register string, n int) {
	if n < 0 {
		f.op("SUB $%d, %s", -n, register)
	} else {
		f.op("ADD $%d, %s", n, register)
	}
}

func (neon) addArgument(f *function, register, argument string) {
	f.op("MOVD %s, %s\n\tADD %[2]s, %s", argument, neonScratch, register)
}

var neonShift = map[precision]int{single: 2, double: 3}

func (neon) skipTail(f *function, pointer string, p precision) {
	f.op("ADD %s<<%d, %s", neonEntries, neonShift[p], pointer)
}

func (neon) jumpIfAtLeast(f *function, register string, n int, label string) {
	f.op("CMP $%d, %s\n\tBGE %s", n, register, label)
}

func (neon) jumpIfBelow(f *function, register string, n int, label string) {
	f.op("CMP $%d, %s\n\tBLT %s", n, register, label)
}

func (neon) beginTail(f *function) {
	if f.precision() == single {
		f.op("LSR $1, %s, %s", neonEntries, neonLaneOffsets[0])
		f.op("SUB $1, %s, %s", neonEntries, neonLaneOffsets[1])
	}
}

var (
	neonLetter      = map[precision]string{single: "S", double: "D"}
	neonArrangement = map[precision]string{single: "S4", double: "D2"}
	neonMoves       = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"} // by bytes
)

func (neon) broadcast(f *function, v *value, to int) {
	switch {
	case v.op == opInside:
		f.op("SUB %s<<%d, %s, %s", neonEntries, neonShift[v.precision], neonConstants, neonScratch)
		f.op("FMOVQ %d(%s), F%d", windowEdge, neonScratch, to)
	case v.op == opConstant:
		f.op("FMOVQ %d(%s), F%d", f.table.offset(v), neonConstants, to)
	case v.operand.extent == justOne:
		f.op("%s %s, F%d", neonMoves[int(v.precision)], f.argument(v.operand.name), to)
		f.op("VDUP V%d.%s[0], V%[1]d.%[3]s", to, neonLetter[v.precision], neonArrangement[v.precision])
	default:
		f.op("VLD1R (%s), [V%d.%s]", f.pointerTo(v.operand), to, neonArrangement[v.precision])
	}
}

// The frame's first word is the return address.
func (neon) spill(f *function, from, slot int) { f.op("FMOVQ F%d, %d(RSP)", from, 16*(slot+1)) }
func (neon) reload(f *function, slot, to int)  { f.op("FMOVQ %d(RSP), F%d", 16*(slot+1), to) }

// A neonEncoding is an instruction with all its registers 0.
type neonEncoding struct {
	name  string
	word  int
	sized bool // bit 22 chooses doubles
}

var (
	neonEncodings = map[opcode]neonEncoding{
		opAdd: {"FADD", 0x4e20d400, true}, opSub: {"FSUB", 0x4ea0d400, true},
		opMul: {"FMUL", 0x6e20dc00, true}, opDiv: {"FDIV", 0x6e20fc00, true}, opSqrt: {"FSQRT", 0x6ea1f800, true},
		opFMA: {"FMLA", 0x4e20cc00, true}, opFNMA: {"FMLS", 0x4ea0cc00, true},
		opIfLess: {"FCMGT", 0x6ea0e400, true}, opIfAtMost: {"FCMGE", 0x6e20e400, true}, opIfEqual: {"FCMEQ", 0x4e20e400, true},
		opAnd: {"AND", 0x4e201c00, false}, opAndNot: {"BIC", 0x4e601c00, false},
		opOr: {"ORR", 0x4ea01c00, false}, opXor: {"EOR", 0x6e201c00, false},
		opWiden: {"FCVTL", 0x0e617800, false}, opNarrow: {"FCVTN", 0x0e616800, false},
		opExtend: {"UXTL", 0x2f10a400, false}, opTruncate: {"XTN", 0x0e612800, false},
		opAddBits: {"ADD", 0x4ea08400, false},
	}
	neonNegate = neonEncoding{"FNEG", 0x6ea0f800, true}
	neonSelect = neonEncoding{"BSL", 0x6e601c00, false}
)

func (t neon) instruction(f *function, v *value, to int, args []int) {
	encode := func(e neonEncoding, sources ...int) {
		word, comment := e.word|to, fmt.Sprintf("%s V%d", e.name, to)
		for i, source := range sources {
			word, comment = word|source<<[]int{5, 16}[i], fmt.Sprintf("%s, V%d", comment, source)
		}
		if e.sized && v.precision == double {
			word |= 1 << 22
		}
		f.op("WORD $0x%08x // %s", word, comment)
	}
	choose := func(comparison opcode, a, b, yes, no int) {
		encode(neonEncodings[comparison], b, a)
		encode(neonSelect, yes, no)
	}
	copyFrom := func(register int) {
		if register != to {
			f.op("VMOV V%d.B16, V%d.B16", register, to)
		}
	}
	switch v.op {
	case opLoad:
		t.load(f, v, to, len(args) > 0)
	case opStore:
		t.store(f, v, args[0], len(args) > 1)
	case opCopy:
		copyFrom(args[0])
	case opFMA, opFNMA:
		copyFrom(args[2])
		encode(neonEncodings[v.op], args[:2]...)
	case opFMS:
		encode(neonNegate, args[2])
		encode(neonEncodings[opFMA], args[:2]...)
	case opMin: // FMIN and FMAX treat NaN and -0 differently
		choose(opIfLess, args[0], args[1], args[0], args[1])
	case opMax:
		choose(opIfLess, args[1], args[0], args[0], args[1])
	case opIfLess, opIfAtMost, opIfEqual:
		choose(v.op, args[0], args[1], args[2], args[3])
	case opShiftLeft, opShiftRight:
		name := map[opcode]string{opShiftLeft: "VSHL", opShiftRight: "VUSHR"}[v.op]
		f.op("%s $%d, V%d.%s, V%d.%[4]s", name, v.amount, args[0], neonArrangement[v.precision], to)
	case opUpper:
		f.op("VEXT $%d, V%d.B16, V%[2]d.B16, V%d.B16", v.amount*int(single), args[0], to)
	default:
		encode(neonEncodings[v.op], args...)
	}
}

func (neon) load(f *function, v *value, to int, tail bool) {
	pointer, bytes := f.pointerTo(v.operand), f.bytesOf(v.precision)
	if !tail {
		f.op("%s %d(%s), F%d", neonMoves[bytes], v.amount*bytes, pointer, to)
		return
	}
	f.op("%s (%s), F%d", neonMoves[int(v.precision)], pointer, to)
	for i, offset := range neonLaneOffsets[:f.lanes()-2] {
		f.op("MOVWU (%s)(%s<<2), %s", pointer, offset, neonScratch)
		f.op("VMOV %s, V%d.S[%d]", neonScratch, to, i+1)
	}
}

func (neon) store(f *function, v *value, from int, tail bool) {
	pointer, bytes := f.pointerTo(v.operand), f.bytesOf(v.precision)
	if !tail && v.operand.runsAlongRow() {
		f.op("%s F%d, %d(%s)", neonMoves[bytes], from, v.amount*bytes, pointer)
		return
	}
	f.op("%s F%d, (%s)", neonMoves[int(v.precision)], from, pointer)
	for i := 0; tail && i < f.lanes()-2; i++ {
		f.op("VMOV V%d.S[%d], %s", from, i+1, neonScratch)
		f.op("MOVW %s, (%s)(%s<<2)", neonScratch, pointer, neonLaneOffsets[i])
	}
}
