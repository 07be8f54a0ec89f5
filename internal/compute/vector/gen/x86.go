package main

import "fmt"

// x86 is AVX2 with FMA, or AVX-512 with its VL and DQ parts.
type x86 struct{ avx512 bool }

const (
	x86Rows, x86Entries = "R11", "R12"
	x86Slots            = "R13"
	x86Scratch          = "CX"
	x86MinusEntries     = "R10" // in the tail
)

func (t x86) suffix() string {
	if t.avx512 {
		return "AVX512"
	}
	return "AVX2"
}

func (t x86) vectorBytes() int {
	if t.avx512 {
		return 64
	}
	return 32
}

func (t x86) registers() int { return t.vectorBytes() / 2 }

// The wrapper that calls an assembly function restores R14.
func (x86) pointer(i int) string { return []string{"AX", "BX", "DX", "SI", "DI", "R8", "R9", "R14"}[i] }

func (x86) counters() (rows, entries string) { return x86Rows, x86Entries }

var x86Predicates = map[opcode]int{opIfEqual: 0x00, opIfLess: 0x11, opIfAtMost: 0x12}

// AVX2 compares into the result's register.
func (t x86) mayOverwrite(op opcode, _ int) bool {
	_, compares := x86Predicates[op]
	return t.avx512 || !compares
}

func (t x86) enter(f *function) {
	if f.slots > 0 {
		f.op("LEAQ %d(SP), %s", t.vectorBytes()-1, x86Slots)
		f.op("ANDQ $%d, %s", -t.vectorBytes(), x86Slots)
	}
}

func (x86) leave(f *function) {
	f.op("VZEROUPPER")
	f.op("RET")
}

func (x86) readArgument(f *function, argument, register string) {
	f.op("MOVQ %s, %s", argument, register)
}

func (x86) addConstant(f *function, register string, n int) { f.op("ADDQ $%d, %s", n, register) }

func (x86) addArgument(f *function, register, argument string) {
	f.op("ADDQ %s, %s", argument, register)
}

func (x86) skipTail(f *function, pointer string, p precision) {
	f.op("LEAQ (%s)(%s*%d), %[1]s", pointer, x86Entries, p)
}

func (x86) jumpIfAtLeast(f *function, register string, n int, label string) {
	f.op("CMPQ %s, $%d\n\tJGE %s", register, n, label)
}

func (x86) jumpIfBelow(f *function, register string, n int, label string) {
	f.op("CMPQ %s, $%d\n\tJLT %s", register, n, label)
}

func (t x86) beginTail(f *function) {
	if t.avx512 {
		f.op("XORQ %s, %[1]s", x86Scratch)
		f.op("BTSQ %s, %s", x86Entries, x86Scratch)
		f.op("DECQ %s", x86Scratch)
		f.op("KMOVW %s, K1", x86Scratch)
	}
	f.op("LEAQ constants<>+%d(SB), %s", windowEdge, x86Scratch)
	f.op("MOVQ %s, %s", x86Entries, x86MinusEntries)
	f.op("NEGQ %s", x86MinusEntries)
}

func x86Register(number, bytes int) string {
	return fmt.Sprint(map[int]string{16: "X", 32: "Y", 64: "Z"}[bytes], number)
}

// x86Letter ends the names of instructions on numbers of a precision.
var x86Letter = map[precision]string{single: "S", double: "D"}

func (x86) broadcast(f *function, v *value, to int) {
	var from string
	result := x86Register(to, f.bytesOf(v.precision))
	switch {
	case v.op == opInside:
		f.op("VMOVUPS (%s)(%s*%d), %s", x86Scratch, x86MinusEntries, v.precision, result)
		return
	case v.op == opConstant:
		from = fmt.Sprintf("constants<>+%d(SB)", f.table.offset(v))
	case v.operand.extent == justOne:
		from = f.argument(v.operand.name)
	default:
		from = "(" + f.pointerTo(v.operand) + ")"
	}
	f.op("VBROADCASTS%s %s, %s", x86Letter[v.precision], from, result)
}

func (t x86) spill(f *function, from, slot int) {
	f.op("VMOVUPS %s, %d(%s)", x86Register(from, t.vectorBytes()), slot*t.vectorBytes(), x86Slots)
}

func (t x86) reload(f *function, slot, to int) {
	f.op("VMOVUPS %d(%s), %s", slot*t.vectorBytes(), x86Slots, x86Register(to, t.vectorBytes()))
}

var x86Names = map[opcode]string{
	opAdd: "VADD", opSub: "VSUB", opMul: "VMUL", opDiv: "VDIV", opMin: "VMIN", opMax: "VMAX",
	opAnd: "VAND", opOr: "VOR", opXor: "VXOR",
	opFMA: "VFMADD", opFMS: "VFMSUB", opFNMA: "VFNMADD",
	opShiftLeft: "VPSLL", opShiftRight: "VPSRL",
}

func (t x86) instruction(f *function, v *value, to int, registers []int) {
	result, packed := x86Register(to, f.bytesOf(v.precision)), "P"+x86Letter[v.precision]
	var args []string
	for i, register := range registers {
		args = append(args, x86Register(register, f.bytesOf(v.args[i].precision)))
	}
	switch name := x86Names[v.op]; v.op {
	case opLoad, opStore:
		t.move(f, v, result, registers, args)
	case opCopy:
		f.op("VMOVAPS %s, %s", args[0], result)
	case opSqrt:
		f.op("VSQRT%s %s, %s", packed, args[0], result)
	case opAndNot:
		f.op("VANDN%s %s, %s, %s", packed, args[0], args[1], result)
	case opShiftLeft, opShiftRight:
		f.op("%s%s $%d, %s, %s", name, map[precision]string{single: "D", double: "Q"}[v.precision], v.amount, args[0], result)
	case opWiden:
		f.op("VCVTPS2PD %s, %s", args[0], result)
	case opNarrow:
		f.op("%s %s, %s", map[bool]string{false: "VCVTPD2PSY", true: "VCVTPD2PS"}[t.avx512], args[0], result)
	case opAddBits:
		f.op("VPADDD %s, %s, %s", args[1], args[0], result)
	case opExtend:
		f.op("VPMOVZXWD %s, %s", args[0], result)
	case opTruncate:
		if whole := x86Register(to, t.vectorBytes()); t.avx512 {
			f.op("VPMOVDW %s, %s", args[0], result)
		} else { // AVX2 packs each half of a vector by itself
			f.op("VPACKUSDW %s, %[1]s, %s", args[0], whole)
			f.op("VPERMQ $0x08, %s, %[1]s", whole)
		}
	case opFMA, opFMS, opFNMA:
		t.fuse(f, name+"%d"+packed+" %s, %s, %s", result, args)
	case opIfLess, opIfAtMost, opIfEqual:
		if t.avx512 {
			f.op("VCMP%s $%#x, %s, %s, K2", packed, x86Predicates[v.op], args[1], args[0])
			f.op("VBLENDM%s %s, %s, K2, %s", packed, args[2], args[3], result)
		} else {
			f.op("VCMP%s $%#x, %s, %s, %s", packed, x86Predicates[v.op], args[1], args[0], result)
			f.op("VBLENDV%s %s, %s, %s, %[2]s", packed, result, args[2], args[3])
		}
	case opUpper:
		if bytes := v.amount * int(single); bytes < 16 {
			f.op("VPERMILPS $%#x, %s, %s", map[int]int{1: 0x01, 2: 0x0e}[v.amount], args[0], result)
		} else if t.avx512 {
			f.op("VEXTRACTF32X%d $1, %s, %s", v.amount, args[0], x86Register(to, bytes))
		} else {
			f.op("VEXTRACTF128 $1, %s, %s", args[0], x86Register(to, bytes))
		}
	default:
		f.op("%s%s %s, %s, %s", name, packed, args[1], args[0], result)
	}
}

// fuse picks the form of a fused multiply-add that overwrites the right argument.
func (x86) fuse(f *function, format, result string, args []string) {
	switch a, b, c := args[0], args[1], args[2]; result {
	case c:
		f.op(format, 231, b, a, result)
	case b:
		f.op(format, 213, c, a, result)
	default:
		if result != a {
			f.op("VMOVAPS %s, %s", a, result)
		}
		f.op(format, 213, c, b, result)
	}
}

// move loads or stores. In the tail it touches no memory beyond the row.
func (t x86) move(f *function, v *value, result string, registers []int, args []string) {
	at := fmt.Sprintf("%d(%s)", v.amount*f.bytesOf(v.precision), f.pointerTo(v.operand))
	from, to := at, result
	if v.op == opStore {
		from, to = args[0], at
	}
	switch masked := len(args) > 0 && v.args[len(args)-1].op == opInside; {
	case v.operand.extent == eachRow:
		f.op("VMOVSS %s, %s", x86Register(registers[0], 16), at)
	case !masked:
		f.op("VMOVUPS %s, %s", from, to)
	case !t.avx512:
		f.op("VMASKMOVPS %s, %s, %s", from, args[len(args)-1], to)
	case v.op == opStore:
		f.op("VMOVUP%s %s, K1, %s", x86Letter[v.precision], from, to)
	default:
		f.op("VMOVUP%s.Z %s, K1, %s", x86Letter[v.precision], from, to)
	}
}
