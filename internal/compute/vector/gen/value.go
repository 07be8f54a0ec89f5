package main

import "math"

// A precision is the size of a number in bytes.
type precision int

const (
	untyped precision = 0 // a constant, until it meets a typed value
	short   precision = 2 // bits that are only loaded and stored, such as a bfloat16's
	single  precision = 4
	double  precision = 8
)

func (p precision) goType() string {
	return map[precision]string{short: "uint16", single: "float32", double: "float64"}[p]
}

type opcode string

const (
	opConstant opcode = "constant"
	opLoad     opcode = "load"
	opStore    opcode = "store"

	opAdd  opcode = "add"
	opSub  opcode = "sub"
	opMul  opcode = "mul"
	opDiv  opcode = "div"
	opSqrt opcode = "sqrt"
	opFMA  opcode = "fma"
	opFMS  opcode = "fms"
	opFNMA opcode = "fnma"
	opMin  opcode = "min"
	opMax  opcode = "max"

	opIfLess   opcode = "ifLess"
	opIfAtMost opcode = "ifAtMost"
	opIfEqual  opcode = "ifEqual"

	opAnd        opcode = "and"
	opAndNot     opcode = "andNot"
	opOr         opcode = "or"
	opXor        opcode = "xor"
	opShiftLeft  opcode = "shiftLeft"
	opShiftRight opcode = "shiftRight"
	opAddBits    opcode = "addBits"

	opWiden  opcode = "widen"
	opNarrow opcode = "narrow"

	opExtend   opcode = "extend"
	opTruncate opcode = "truncate"

	// These have no place in a formula.
	opPartial opcode = "partial" // a vector of a reduction's partial results
	opInside  opcode = "inside"  // negative in the lanes that lie within the row, and 0 in the others
	opUpper   opcode = "upper"   // the lanes from amount on, moved down to lane 0
	opCopy    opcode = "copy"
)

// A value is a step in the formula for one entry. Every operation rounds once, as IEEE 754 says.
type value struct {
	op        opcode
	precision precision
	args      []*value
	number    float64  // of a constant
	operand   *operand // of a load or a store
	amount    int      // bits of a shift, lanes of opUpper, or which vector a load or store moves
}

// isUniform reports whether v stays the same along a row, and can be read again from memory.
func (v *value) isUniform() bool {
	return v.op == opConstant || v.op == opInside || v.op == opLoad && !v.operand.runsAlongRow()
}

// bits returns a constant's bits. Those of a single are repeated.
func (v *value) bits() uint64 {
	if v.precision == double {
		return math.Float64bits(v.number)
	}
	return uint64(math.Float32bits(float32(v.number))) * (1<<32 + 1)
}

type constantKey struct {
	precision precision
	bits      uint64
}

// constants makes equal constants one value, which then needs one register.
var constants = map[constantKey]*value{}

func constant(p precision, number float64) *value {
	key := constantKey{p, math.Float64bits(number)}
	if constants[key] == nil {
		constants[key] = &value{op: opConstant, precision: p, number: number}
	}
	return constants[key]
}

func num(number float64) *value { return constant(untyped, number) }

// pattern is the single with these bits.
func pattern(bits uint32) *value { return constant(single, float64(math.Float32frombits(bits))) }

var (
	zero, one, half = num(0), num(1), num(0.5)
	signBit         = num(math.Copysign(0, -1))
	infinity        = num(math.Inf(1))
	minusInfinity   = num(math.Inf(-1))
)

func apply(op opcode, args ...*value) *value {
	v := &value{op: op}
	for _, arg := range args {
		v.precision = max(v.precision, arg.precision)
	}
	for _, arg := range args {
		if arg.precision == untyped {
			arg = constant(v.precision, arg.number)
		}
		if arg.precision != v.precision || v.precision == untyped {
			panic("the arguments of " + op + " have no common precision")
		}
		v.args = append(v.args, arg)
	}
	return v
}

func add(a, b *value) *value { return apply(opAdd, a, b) }
func sub(a, b *value) *value { return apply(opSub, a, b) }
func mul(a, b *value) *value { return apply(opMul, a, b) }
func div(a, b *value) *value { return apply(opDiv, a, b) }
func sqrt(a *value) *value   { return apply(opSqrt, a) }

// fma is a·b + c, fms is a·b - c, and fnma is c - a·b.
func fma(a, b, c *value) *value  { return apply(opFMA, a, b, c) }
func fms(a, b, c *value) *value  { return apply(opFMS, a, b, c) }
func fnma(a, b, c *value) *value { return apply(opFNMA, a, b, c) }

// minimum and maximum give b if the two are equal or either is NaN, as x86 does.
func minimum(a, b *value) *value { return apply(opMin, a, b) }
func maximum(a, b *value) *value { return apply(opMax, a, b) }

// Every comparison with NaN is false.
func ifLess(a, b, yes, no *value) *value   { return apply(opIfLess, a, b, yes, no) }
func ifAtMost(a, b, yes, no *value) *value { return apply(opIfAtMost, a, b, yes, no) }
func ifEqual(a, b, yes, no *value) *value  { return apply(opIfEqual, a, b, yes, no) }

// These work on the bits. andNot is a &^ b.
func and(a, b *value) *value    { return apply(opAnd, a, b) }
func andNot(a, b *value) *value { return apply(opAndNot, a, b) }
func or(a, b *value) *value     { return apply(opOr, a, b) }

// addBits adds the bits of two singles as integers.
func addBits(a, b *value) *value { return apply(opAddBits, a, b) }

func shiftLeft(a *value, bits int) *value  { return withAmount(opShiftLeft, a, bits) }
func shiftRight(a *value, bits int) *value { return withAmount(opShiftRight, a, bits) }

func withAmount(op opcode, a *value, amount int) *value {
	v := apply(op, a)
	v.amount = amount
	return v
}

func widen(a *value) *value  { return &value{op: opWiden, precision: double, args: []*value{a}} }
func narrow(a *value) *value { return &value{op: opNarrow, precision: single, args: []*value{a}} }

// extend makes a short the lower bits of a single. truncate undoes that, and needs the upper bits to be 0.
func extend(a *value) *value   { return &value{op: opExtend, precision: single, args: []*value{a}} }
func truncate(a *value) *value { return &value{op: opTruncate, precision: short, args: []*value{a}} }

func neg(a *value) *value      { return apply(opXor, a, signBit) }
func abs(a *value) *value      { return andNot(a, signBit) }
func minusAbs(a *value) *value { return or(a, signBit) }

// withSignOf gives a number that is not negative the sign of another.
func withSignOf(size, sign *value) *value { return or(size, and(sign, signBit)) }

// polynomial returns c[0] + c[1]·x + c[2]·x² + …, by Horner's rule.
func polynomial(x *value, c ...float64) *value {
	sum := num(c[len(c)-1])
	for i := len(c) - 2; i >= 0; i-- {
		sum = fma(sum, x, num(c[i]))
	}
	return sum
}

// inOrder lists all that the roots depend on, each value after its arguments.
func inOrder(roots ...*value) (order []*value) {
	listed := map[*value]bool{}
	var visit func(v *value)
	visit = func(v *value) {
		if !listed[v] {
			listed[v] = true
			for _, arg := range v.args {
				visit(arg)
			}
			order = append(order, v)
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}
