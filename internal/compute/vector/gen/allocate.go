package main

import (
	"math"
	"slices"
)

// An allocator gives registers to the steps of straight-line code, and has the target emit them. When
// registers run out it frees the one that is needed latest, which is the best choice for such code.
type allocator struct {
	*function
	pinned  map[*value]int
	holders []*value       // by register, of those that are not pinned
	slots   map[*value]int // on the stack
	later   []*value       // the steps after the one being emitted
}

// emit writes steps, and returns how many vectors they keep on the stack.
func (f *function) emit(steps []*value, pinned map[*value]int) (slots int) {
	a := allocator{function: f, pinned: pinned, holders: make([]*value, f.registers()-len(pinned)), slots: map[*value]int{}}
	for i, v := range steps {
		if v.isUniform() || v.op == opPartial {
			continue // fetched when they are needed
		}
		a.later = steps[i+1:]
		a.step(v)
	}
	return len(a.slots)
}

func (a *allocator) step(v *value) {
	var args []int
	for _, arg := range v.args {
		args = append(args, a.fetch(arg, v.args))
	}
	if v.op == opStore || v.op == opCopy {
		a.instruction(a.function, v, v.amount, args)
		return
	}
	to := -1
	for i, arg := range v.args {
		if args[i] < len(a.holders) && a.nextUse(arg) == never && a.mayOverwrite(v.op, i) {
			to = args[i]
		}
	}
	if to < 0 {
		to = a.vacate(v.args)
	}
	a.holders[to] = v
	a.instruction(a.function, v, to, args)
}

// fetch returns a register that holds v, and leaves alone those of the values to keep.
func (a *allocator) fetch(v *value, keep []*value) int {
	if register, ok := a.pinned[v]; ok {
		return register
	}
	if register := slices.Index(a.holders, v); register >= 0 {
		return register
	}
	register := a.vacate(keep)
	if a.holders[register] = v; v.isUniform() {
		a.broadcast(a.function, v, register)
	} else {
		a.reload(a.function, a.slots[v], register)
	}
	return register
}

func (a *allocator) vacate(keep []*value) int {
	chosen, latest := 0, -1
	for register, holder := range a.holders {
		if use := a.nextUse(holder); use > latest && !slices.Contains(keep, holder) {
			chosen, latest = register, use
		}
	}
	holder := a.holders[chosen]
	if _, saved := a.slots[holder]; latest != never && !holder.isUniform() && !saved {
		a.slots[holder] = len(a.slots)
		a.spill(a.function, chosen, a.slots[holder])
	}
	return chosen
}

const never = math.MaxInt

func (a *allocator) nextUse(v *value) int {
	if i := slices.IndexFunc(a.later, func(step *value) bool { return slices.Contains(step.args, v) }); i >= 0 {
		return i
	}
	return never
}
