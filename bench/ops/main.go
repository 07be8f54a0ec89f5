// Command ops times the operations of package nn, and whole steps of small models, as bench/peers/ops.py
// does PyTorch's. It prints one JSON line a case.
//
//	go run ./bench/ops THREADS CASE...
//
// A case is a model's name, or OPERATION/ROWSxWIDTH/forward, or the same with "both" for forward and backward.
// An operation on images has ROWSxHEIGHTxWIDTHxCHANNELS.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/lockstep/lockstep/bench/internal/timing"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: ops THREADS CASE...")
	}
	engine := must(tensor.NewEngine(must(strconv.Atoi(os.Args[1]))))
	for _, name := range os.Args[2:] {
		prepare := prepareOperation
		if models[name] != nil {
			prepare = prepareStep
		}
		call, tape := prepare(engine, name), new(nn.Tape)
		fmt.Printf(`{"name": %q, "seconds": %g}`+"\n", name, must(timing.BestSeconds(func() error {
			engine.Reset()
			tape.Reset(engine)
			tape.ReuseMemory()
			return call(tape)
		})))
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal("ops: ", err)
	}
	return v
}

var rng = rand.New(rand.NewPCG(0, 0))

func draw[T tensor.Element](n int, next func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = next()
	}
	return values
}

func indices(n, below int) []int32 { return draw(n, func() int32 { return rng.Int32N(int32(below)) }) }

// A freshSink keeps its memory, and has it overwritten in each pass, as a worker's is.
type freshSink struct{ gradients nn.Gradients }

func (s freshSink) Accumulator(name string, dtype tensor.DType, dims ...int) (tensor.Tensor, bool, error) {
	acc, _, err := s.gradients.Accumulator(name, dtype, dims...)
	return acc, false, err
}

func (s freshSink) Concat(name string, t tensor.Tensor) { s.gradients[name] = t }
