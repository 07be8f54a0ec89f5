package main

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// A twin is a loop being written in Go.
type twin struct {
	strings.Builder
	names map[*value]string
}

func writeTwin(l *loop) string {
	t := &twin{names: map[*value]string{}}
	t.line("\nfunc %s(%s, %s int) {", twinName(l), parameters(l, "[]"), strings.Join(l.sizes(), ", "))
	if l.hasRows() {
		t.line("for row := range rows {")
	}
	for _, o := range l.operands {
		if l.hasRows() && o.extent == eachEntry {
			t.line("%s := %[1]s[row*%s:][:width]", o.name, cmp.Or(o.stride, "width"))
		}
	}
	for i, r := range l.reductions {
		t.line("var partials%d [%d]float32\nfor i := range partials%[1]d {\npartials%[1]d[i] = %[3]s\n}", i, partials, literal(r.identity))
	}
	t.line("for i := range width {")
	t.steps(l.steps())
	for i, r := range l.reductions {
		t.combine(r, fmt.Sprintf("partials%d[i%%%d]", i, partials), r.term)
	}
	t.line("}")
	for i, r := range l.reductions {
		t.line("for n := %d; n > 0; n /= 2 {\nfor i := range n {", partials/2)
		t.combine(r, fmt.Sprintf("partials%d[i]", i), t.variable(fmt.Sprintf("partials%d[i+n]", i)))
		t.line("}\n}")
		total := finish(t.variable(fmt.Sprintf("partials%d[0]", i)))
		t.steps(inOrder(total))
		t.line("%s[row] = %s", r.into.name, t.names[total])
	}
	if l.hasRows() {
		t.line("}")
	}
	t.line("}")
	return t.String()
}

func (t *twin) line(format string, args ...any) { fmt.Fprintf(&t.Builder, format+"\n", args...) }

func (t *twin) variable(name string) *value {
	v := &value{op: opPartial, precision: single}
	t.names[v] = name
	return v
}

func (t *twin) combine(r reduction, partial string, term *value) {
	combined := r.combine(t.variable(partial), term)
	t.steps(inOrder(combined))
	t.line("%s = %s", partial, t.names[combined])
}

// goFormats have F for the precision's type, and BITS for its size. Products are converted, so that Go fuses none.
var goFormats = map[opcode]string{
	opAdd: "%s + %s", opSub: "%s - %s", opMul: "F(%s * %s)", opDiv: "F(%s / %s)", opSqrt: "F(math.Sqrt(float64(%s)))",
	opFMA: "fmaBITS(%s, %s, %s)", opFMS: "fmaBITS(%s, %s, -%s)", opFNMA: "fmaBITS(-%s, %s, %s)",
	opMin: "choose(%[1]s < %[2]s, %[1]s, %[2]s)", opMax: "choose(%[1]s > %[2]s, %[1]s, %[2]s)",
	opIfLess: "choose(%s < %s, %s, %s)", opIfAtMost: "choose(%s <= %s, %s, %s)", opIfEqual: "choose(%s == %s, %s, %s)",
	opAnd: "fromBITS(bitsBITS(%s) & bitsBITS(%s))", opAndNot: "fromBITS(bitsBITS(%s) &^ bitsBITS(%s))",
	opOr: "fromBITS(bitsBITS(%s) | bitsBITS(%s))", opXor: "fromBITS(bitsBITS(%s) ^ bitsBITS(%s))",
	opShiftLeft: "fromBITS(bitsBITS(%s) << AMOUNT)", opShiftRight: "fromBITS(bitsBITS(%s) >> AMOUNT)",
	opAddBits: "fromBITS(bitsBITS(%s) + bitsBITS(%s))", opWiden: "F(%s)", opNarrow: "F(%s)",
	opExtend: "fromBITS(uint32(%s))", opTruncate: "F(math.Float32bits(%s))",
}

var goIndices = map[extent]string{eachEntry: "[i]", eachColumn: "[i]", eachRow: "[row]"}

func (t *twin) steps(steps []*value) {
	for _, v := range steps {
		var args []any
		for _, arg := range v.args {
			args = append(args, t.names[arg])
		}
		switch name := fmt.Sprint("v", len(t.names)); {
		case t.names[v] != "":
		case v.op == opConstant:
			t.names[v] = literal(v)
		case v.op == opStore:
			t.line("%s[i] = %s", v.operand.name, args[0])
		case v.op == opLoad:
			t.line("%s := %s%s", name, v.operand.name, goIndices[v.operand.extent])
			t.names[v] = name
		default:
			t.line(name+" := "+spell(goFormats[v.op], v), args...)
			t.names[v] = name
		}
	}
}

func spell(format string, v *value) string {
	bits := fmt.Sprint(8 * v.precision)
	return strings.NewReplacer("F(", v.precision.goType()+"(", "AMOUNT", fmt.Sprint(v.amount),
		"fmaBITS", map[precision]string{single: "kernel.FMA32", double: "math.FMA"}[v.precision],
		"fromBITS", "math.Float"+bits+"frombits", "bitsBITS", "math.Float"+bits+"bits").Replace(format)
}

func literal(c *value) string {
	if math.IsInf(c.number, 0) || math.IsNaN(c.number) || c.number == 0 && math.Signbit(c.number) {
		return fmt.Sprintf(spell("fromBITS(%#x)", c), c.bits()>>(64-8*c.precision))
	}
	if c.precision == single {
		return fmt.Sprintf("float32(%v)", float32(c.number))
	}
	return fmt.Sprintf("float64(%v)", c.number)
}
