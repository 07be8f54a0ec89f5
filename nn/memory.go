package nn

import (
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// An array is a float32 tensor, or a view of one, that knows whose memory it is.
type array struct {
	tensor.Tensor
	buffer int // 0 for memory that is not the tape's to reuse
}

// floats returns the entries of a contiguous array.
func (a array) floats() []float32 { return floats(a.Tensor) }

// height returns the number of rows along the last axis, unless they are empty.
func (a array) height() int { return a.Len() / max(a.Dim(-1), 1) }

// rows returns the entries of the rows from, …, to-1 of a contiguous array.
func (a array) rows(from, to int) []float32 { return a.floats()[from*a.Dim(-1) : to*a.Dim(-1)] }

// memory recycles engine memory within a pass. It counts each buffer's holders: values, gradients, what
// operations save, and the running operation, which holds all that it makes until it ends.
type memory struct {
	buffers []buffer    // from 1
	idle    map[int]int // by size in bytes: the buffer freed last, which is the likeliest to be in the cache
	running []int       // held by the running operation
	// Buffers become idle only during Backward and after ReuseMemory. At other
	// times a caller may reset the engine, and go on without resetting the tape.
	recycles bool
}

type buffer struct {
	data     []byte
	holders  int
	nextIdle int
}

func (m *memory) setRecycling(on bool) {
	if m.recycles = on; !on {
		clear(m.idle)
	} else if m.idle == nil {
		m.idle = map[int]int{}
	}
}

func (m *memory) reset() {
	m.setRecycling(false)
	clear(m.buffers)
	m.buffers, m.running = append(m.buffers[:0], buffer{}), m.running[:0]
}

func (m *memory) release(id int) {
	if b := &m.buffers[id]; id != 0 {
		if b.holders--; b.holders == 0 && m.recycles {
			b.nextIdle, m.idle[len(b.data)] = m.idle[len(b.data)], id
		}
	}
}

func (m *memory) endOperation() {
	for _, id := range m.running {
		m.release(id)
	}
	m.running = m.running[:0]
}

// hold keeps a's memory beyond the running operation, until it is released.
func (t *Tape) hold(a array) array {
	t.memory.buffers[a.buffer].holders++
	return a
}

// save holds what the running operation will need in the backward pass, if it will have one.
func (t *Tape) save(a array) array {
	if slices.ContainsFunc(t.running.inputs, Value.needsGrad) {
		t.hold(a)
	}
	return a
}

// release gives up a hold. The array can still be used until the running operation ends.
func (t *Tape) release(a array) array {
	t.memory.running = append(t.memory.running, a.buffer)
	return a
}

// replace moves a hold to another array.
func (t *Tape) replace(held *array, with array) {
	t.hold(with)
	t.memory.release(held.buffer)
	*held = with
}

// adopt takes charge of new engine memory.
func (t *Tape) adopt(x tensor.Tensor, err error) array {
	if !t.check(err) || x.Len() == 0 {
		return array{Tensor: x}
	}
	t.memory.buffers = append(t.memory.buffers, buffer{data: x.Bytes(), holders: 1})
	return t.release(array{x, len(t.memory.buffers) - 1})
}

// allocate returns memory of any content for the running operation, or the zero array after an error.
func (t *Tape) allocate(d tensor.DType, dims ...int) array {
	size := d.Size()
	for _, dim := range dims {
		size *= dim
	}
	id := t.memory.idle[size]
	if id == 0 {
		return t.adopt(t.engine.Empty(d, dims...))
	}
	b := &t.memory.buffers[id]
	t.memory.idle[size], b.holders = b.nextIdle, 1
	x, err := tensor.FromBytes(d, b.data, dims...)
	t.check(err)
	return t.release(array{x, id})
}

func (t *Tape) empty(dims ...int) array { return t.allocate(tensor.Float32, dims...) }

func (t *Tape) emptyLike(a array) array { return t.empty(a.Dims()...) }

func (t *Tape) zeros(dims ...int) array {
	a := t.empty(dims...)
	clear(a.floats())
	return a
}

func (t *Tape) ones(n int) []float32 { return t.dense(t.broadcast(t.scalar(1), []int{n})).floats() }

func (t *Tape) scalar(c float64) array {
	a := t.empty()
	if t.err == nil {
		a.floats()[0] = float32(c)
	}
	return a
}

// float64s returns scratch memory for the running operation.
func (t *Tape) float64s(n int) []float64 {
	data, _ := tensor.Data[float64](t.allocate(tensor.Float64, n).Tensor)
	return data
}

// int32s copies values into engine memory, so that the caller may reuse them.
func (t *Tape) int32s(values []int32) (tensor.Tensor, []int32) {
	x, err := t.engine.Empty(tensor.Int32, len(values))
	t.check(err)
	data, _ := tensor.Data[int32](x)
	copy(data, values)
	return x, data
}

// isWritable reports whether a is contiguous, and has no holder but the one who asks.
func (t *Tape) isWritable(a array) bool {
	return a.buffer != 0 && t.memory.buffers[a.buffer].holders == 1 && a.IsContiguous()
}

// spare returns memory for a result in a's shape: a's own, if nobody else needs it.
func (t *Tape) spare(a array) array {
	if t.isWritable(a) {
		return a
	}
	return t.emptyLike(a)
}

// writable returns a, or a copy if it must not be changed.
func (t *Tape) writable(a array) array {
	if t.isWritable(a) {
		return a
	}
	return t.clone(a)
}

// dense returns a, or a copy if it is not contiguous.
func (t *Tape) dense(a array) array {
	if a.IsContiguous() {
		return a
	}
	return t.clone(a)
}

func (t *Tape) clone(a array) array { return t.copyInto(t.emptyLike(a), a) }
