package tensor

import (
	"fmt"
	"runtime"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/compute/pool"
)

// MaxThreads is the most threads of one engine: above any machine's cores, and
// low enough that a slip of the keyboard cannot exhaust memory.
const MaxThreads = 4096

// An Engine owns threads, memory for results, and the packed forms of frozen
// tensors. Once warm, its calls allocate nothing. No result depends on the
// number of threads. One goroutine uses an Engine at a time.
type Engine struct {
	path   *kernel.Path
	pool   *pool.Pool
	memory arena // results, until Reset
	packs  packCache
	ranges rangeTask

	product product // being computed; here, as the argument of an indirect call would otherwise be allocated

	multipliers [len(dtypes)]productRunner // each made at its first use
}

func init() {
	pool.OfEngine = func(engine any) *pool.Pool { return engine.(*Engine).pool }
	pool.SwapMemory = func(engine, other any) {
		a, b := engine.(*Engine), other.(*Engine)
		a.memory, a.packs, b.memory, b.packs = b.memory, b.packs, a.memory, a.packs
	}
	pool.SwapResults = func(engine, other any) {
		a, b := engine.(*Engine), other.(*Engine)
		a.memory, b.memory = b.memory, a.memory
	}
	pool.ResultBytes = func(engine any) int { return engine.(*Engine).memory.used }
	pool.KeptForm = func(engine, frozen any, variant, length int) ([]float32, bool) {
		form, filled := engine.(*Engine).packs.keptForm(frozen.(*Tensor), packForm{variant: variant}, length*Float32.Size())
		return storage[float32](&Tensor{data: form}), filled
	}
}

// NewEngine starts an engine. It fails if LOCKSTEP_KERNEL names a code path that
// the CPU lacks.
func NewEngine(threads int) (*Engine, error) {
	if threads < 1 || threads > MaxThreads {
		return nil, fmt.Errorf("tensor: NewEngine: threads must be from 1 to %d, got %d", MaxThreads, threads)
	}
	path, err := kernel.Active()
	if err != nil {
		return nil, err
	}
	e := &Engine{path: path, pool: pool.New(threads)}
	if threads > 1 {
		runtime.AddCleanup(e, (*pool.Pool).Close, e.pool) // in case Close is forgotten
	}
	return e, nil
}

// Close ends the engine's threads. Its tensors stay valid.
func (e *Engine) Close() { e.pool.Close() }

// Threads returns the number of threads, the caller's included.
func (e *Engine) Threads() int { return e.pool.Threads() }

// Kernel returns the name of the code path in use, as LOCKSTEP_KERNEL spells it.
func (e *Engine) Kernel() string { return e.path.Name }

// Empty returns a tensor of engine memory, valid until Reset. It holds anything,
// so every element must be written before it is read.
func (e *Engine) Empty(d DType, dims ...int) (Tensor, error) {
	t, err := e.allocate("Empty", d, dims)
	if d == Bool {
		clear(t.data) // other bytes are not bools
	}
	return t, err
}

// Zeros returns a tensor of zeros in engine memory, valid until Reset.
func (e *Engine) Zeros(d DType, dims ...int) (Tensor, error) {
	t, err := e.allocate("Zeros", d, dims)
	clear(t.data)
	return t, err
}

// Reset takes back, for reuse, the memory of every tensor that the engine has returned.
func (e *Engine) Reset() { e.memory.reset() }

func (e *Engine) allocate(op string, d DType, dims []int) (Tensor, error) {
	t, err := rowMajor(op, d, dims)
	if err == nil {
		err = t.checkAllocation(op)
	}
	if err != nil {
		return Tensor{}, err
	}
	t.data = e.memory.take(t.byteLen())
	return t, nil
}

// Parallel calls body on ranges that together cover [0, n) once, on the engine's
// threads, and waits. Each starts at a multiple of grain. The ranges depend on the
// number of threads, so no result may depend on them. body must not use the engine.
// If it panics, so does Parallel.
func (e *Engine) Parallel(n, grain int, body func(from, to int)) {
	if n <= 0 {
		return
	}
	grain = min(max(grain, 1), n)
	size := n
	if e.Threads() > 1 {
		size = ceilDiv(ceilDiv(n, grain), itemsPerThread*e.Threads()) * grain
	}
	e.ranges = rangeTask{n, size, body}
	e.pool.Run(&e.ranges, ceilDiv(n, size))
	e.ranges.body = nil
}

// itemsPerThread is enough pieces for a fast thread to take over from a slow one.
const itemsPerThread = 4

type rangeTask struct {
	n, size int
	body    func(from, to int)
}

func (r *rangeTask) Do(_, item int) {
	from := item * r.size
	r.body(from, from+min(r.size, r.n-from))
}

// ceilDiv divides a positive a, rounding up.
func ceilDiv(a, b int) int { return (a-1)/b + 1 }
