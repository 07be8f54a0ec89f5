package main

import (
	"bytes"
	"fmt"
	"slices"
)

// A target writes the instructions of one instruction set. Vector registers are numbers, and the others are names.
type target interface {
	suffix() string
	vectorBytes() int
	registers() int
	// pointer is the register for the i-th operand.
	pointer(i int) string
	// counters are the registers for the rows, and for the entries of a row, that are left.
	counters() (rows, entries string)
	// mayOverwrite reports whether an instruction's result can take the register of its i-th argument.
	mayOverwrite(op opcode, i int) bool

	enter(f *function)
	leave(f *function)
	readArgument(f *function, argument, register string)
	addConstant(f *function, register string, n int)
	addArgument(f *function, register, argument string)
	// skipTail moves a pointer past the entries that are left.
	skipTail(f *function, pointer string, p precision)
	jumpIfAtLeast(f *function, register string, n int, label string)
	jumpIfBelow(f *function, register string, n int, label string)
	// beginTail prepares for loads and stores of less than a vector.
	beginTail(f *function)

	broadcast(f *function, uniform *value, to int)
	spill(f *function, from, slot int)
	reload(f *function, slot, to int)
	instruction(f *function, v *value, to int, args []int)
}

// A function is one loop being written for one target.
type function struct {
	*loop
	target
	table    *constantTable
	text     bytes.Buffer
	slots    int        // vectors on the stack
	partials [][]*value // by reduction
	inside   map[precision]*value
}

func assemble(l *loop, t target, table *constantTable) string {
	f := &function{loop: l, target: t, table: table, inside: map[precision]*value{}}
	for _, p := range []precision{single, double} {
		f.inside[p] = &value{op: opInside, precision: p}
	}
	for range l.reductions {
		var vectors []*value
		for range partials / f.lanes() {
			vectors = append(vectors, &value{op: opPartial, precision: single})
		}
		f.partials = append(f.partials, vectors)
	}
	hoisted := f.chooseHoisted()
	f.text.Reset()
	f.write(hoisted)
	flags, frame := "NOSPLIT, ", 0
	if f.slots > 0 {
		flags, frame = "", (f.slots+1)*t.vectorBytes() // one more, to align them
	}
	_, size := f.locate("")
	return fmt.Sprintf("\nTEXT ·%s(SB), %s$%d-%d\n%s", assemblyName(l, t), flags, frame, size, &f.text)
}

// chooseHoisted returns as many uniform values as can stay in registers without forcing others to the stack.
func (f *function) chooseHoisted() []*value {
	const widestInstruction = 5 // registers
	hoisted := slices.DeleteFunc(f.steps(), func(v *value) bool { return !v.isUniform() })
	hoisted = hoisted[:min(len(hoisted), f.registers()-len(f.pin(nil))-widestInstruction)]
	for {
		pinned := f.pin(hoisted)
		if f.slots = f.emit(f.body(f.streams, false, pinned), pinned); f.slots == 0 || len(hoisted) == 0 {
			return hoisted
		}
		hoisted = hoisted[:len(hoisted)-1]
	}
}

// pin gives the highest registers to the partials and the hoisted values.
func (f *function) pin(hoisted []*value) map[*value]int {
	pinned := map[*value]int{}
	for i, v := range append(slices.Concat(f.partials...), hoisted...) {
		pinned[v] = f.registers() - 1 - i
	}
	return pinned
}

func (f *function) write(hoisted []*value) {
	rows, entries := f.counters()
	pinned := f.pin(hoisted)
	emit := func(steps []*value) {
		if f.emit(steps, pinned) > f.slots {
			panic(f.name + " needs more stack than its main loop")
		}
	}
	readPointer := func(o *operand) { f.readArgument(f, f.argument(o.name), f.pointerTo(o)) }

	f.enter(f)
	f.forEach(readPointer, eachEntry, eachRow)
	if f.hasRows() {
		f.readArgument(f, f.argument("rows"), rows)
		f.label("row")
	}
	f.forEach(readPointer, eachColumn)
	f.readArgument(f, f.argument("width"), entries)
	for _, v := range hoisted {
		f.broadcast(f, v, pinned[v])
	}
	for i, r := range f.reductions {
		for _, partial := range f.partials[i] {
			f.broadcast(f, r.identity, pinned[partial])
		}
	}
	for _, vectors := range []int{f.streams, 1} {
		n, again, after := vectors*f.lanes(), fmt.Sprint("take", vectors), fmt.Sprint("took", vectors)
		f.jumpIfBelow(f, entries, n, after)
		f.label(again)
		emit(f.body(vectors, false, pinned))
		f.forEach(func(o *operand) { f.addConstant(f, f.pointerTo(o), n*int(o.precision)) }, eachEntry, eachColumn)
		f.addConstant(f, entries, -n)
		f.jumpIfAtLeast(f, entries, n, again)
		f.label(after)
	}
	if f.hasShorts() {
		f.leave(f)
		return
	}
	f.jumpIfBelow(f, entries, 1, "done")
	f.beginTail(f)
	emit(f.body(1, true, pinned))
	if f.hasRows() {
		f.forEach(func(o *operand) { f.skipTail(f, f.pointerTo(o), o.precision) }, eachEntry)
	}
	f.label("done")
	if f.hasRows() {
		emit(f.totals())
		f.forEach(func(o *operand) { f.addConstant(f, f.pointerTo(o), int(o.precision)) }, eachRow)
		for _, o := range f.operands {
			if o.stride != "" {
				f.addArgument(f, f.pointerTo(o), f.argument(o.stride))
			}
		}
		f.addConstant(f, rows, -1)
		f.jumpIfAtLeast(f, rows, 1, "row")
	}
	f.leave(f)
}

// body returns the steps for so many vectors, interleaved. In the tail, loads and stores get opInside as their last argument.
func (f *function) body(vectors int, tail bool, pinned map[*value]int) []*value {
	var steps []*value
	copies := map[*value][]*value{}
	for _, v := range f.steps() {
		for i := range vectors {
			c := v
			if !v.isUniform() {
				c = new(*v)
				c.args = nil
				for _, arg := range v.args {
					c.args = append(c.args, copies[arg][i])
				}
			}
			if c != v && v.operand != nil {
				if c.amount = i; tail {
					c.args = append(c.args, f.inside[v.precision])
				}
			}
			steps, copies[v] = append(steps, c), append(copies[v], c)
		}
	}
	// The partials take turns. They rotate, so that the next vector always goes to the first.
	for i, r := range f.reductions {
		queue := f.partials[i]
		for _, term := range copies[r.term] {
			if tail {
				term = ifEqual(f.inside[single], zero, r.identity, term)
			}
			queue = append(slices.Clone(queue[1:]), r.combine(queue[0], term))
		}
		steps = inOrder(append(steps, queue...)...)
		for j, v := range queue {
			steps = append(steps, &value{op: opCopy, precision: single, args: []*value{v}, amount: pinned[f.partials[i][j]]})
		}
	}
	return steps
}

// totals returns the steps that fold each reduction's partials in half until one is left. No rotation changes that.
func (f *function) totals() []*value {
	var stores []*value
	for i, r := range f.reductions {
		vectors := slices.Clone(f.partials[i])
		for n := len(vectors) / 2; n > 0; n /= 2 {
			for j := range n {
				vectors[j] = r.combine(vectors[j], vectors[j+n])
			}
		}
		total := vectors[0]
		for n := f.lanes() / 2; n > 0; n /= 2 {
			total = r.combine(total, withAmount(opUpper, total, n))
		}
		stores = append(stores, &value{op: opStore, precision: single, operand: r.into, args: []*value{finish(total)}})
	}
	return inOrder(stores...)
}

func (f *function) lanes() int { return f.vectorBytes() / int(f.precision()) }

// bytesOf returns how much of a register a value fills. Singles among doubles fill half.
func (f *function) bytesOf(p precision) int { return f.lanes() * int(p) }

func (f *function) forEach(do func(*operand), extents ...extent) {
	for _, o := range f.operands {
		if slices.Contains(extents, o.extent) {
			do(o)
		}
	}
}

func (f *function) pointerTo(o *operand) string { return f.pointer(slices.Index(f.operands, o)) }

func (f *function) argument(name string) string {
	offset, _ := f.locate(name)
	return fmt.Sprintf("%s+%d(FP)", name, offset)
}

// locate returns where an argument lies in the frame, and where the last one ends.
func (f *function) locate(name string) (offset, end int) {
	place := func(argument string, size int) {
		end = (end + size - 1) / size * size
		if argument == name {
			offset = end
		}
		end += size
	}
	const word = 8
	for _, o := range f.operands {
		if o.extent == justOne {
			place(o.name, int(o.precision))
		} else {
			place(o.name, word)
		}
	}
	for _, size := range f.sizes() {
		place(size, word)
	}
	return offset, end
}

func (f *function) op(format string, args ...any) { fmt.Fprintf(&f.text, "\t"+format+"\n", args...) }

func (f *function) label(name string) { fmt.Fprintf(&f.text, "\n%s:\n", name) }
