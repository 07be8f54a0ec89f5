// Command matmul times Lockstep's matrix product, and prints one JSON line a case.
//
//	go run ./bench/matmul THREADS CASES.json
//
// A case is {"name", "dtype", "a": shape, "b": shape, "ta": bool, "tb": bool}.
// The shapes are those of the stored operands, before any transpose.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/lockstep/lockstep/bench/internal/timing"
	"github.com/lockstep/lockstep/tensor"
)

type benchCase struct {
	Name, DType string
	A, B        []int
	TA, TB      bool
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "matmul:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: matmul THREADS CASES.json")
	}
	threads, err := strconv.Atoi(args[0])
	if err != nil {
		return fmt.Errorf("THREADS must be a number, got %q", args[0])
	}
	text, err := os.ReadFile(args[1])
	if err != nil {
		return err
	}
	var cases []benchCase
	if err := json.Unmarshal(text, &cases); err != nil {
		return fmt.Errorf("%s: %w", args[1], err)
	}
	engine, err := tensor.NewEngine(threads)
	if err != nil {
		return err
	}
	defer engine.Close()
	rng := rand.New(rand.NewPCG(0, 0))
	for _, c := range cases {
		gflops, err := c.measure(engine, rng)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		name, err := json.Marshal(c.Name)
		if err != nil {
			return err
		}
		fmt.Printf(`{"name": %s, "peer": "lockstep", "threads": %d, "gflops": %.1f}`+"\n", name, threads, gflops)
	}
	return nil
}

func (c benchCase) measure(engine *tensor.Engine, rng *rand.Rand) (gflops float64, err error) {
	dtype, err := tensor.ParseDType(c.DType)
	if err != nil {
		return 0, err
	}
	engine.Reset()
	a, err := random(engine, rng, dtype, c.A)
	if err != nil {
		return 0, err
	}
	b, err := random(engine, rng, dtype, c.B)
	if err != nil {
		return 0, err
	}
	var opts []tensor.MatMulOption
	k := a.Dim(-1)
	if c.TA {
		opts, k = append(opts, tensor.TransposeA), a.Dim(-2)
	}
	if c.TB {
		opts = append(opts, tensor.TransposeB)
	}
	out, err := engine.MatMul(a, b, opts...)
	if err != nil {
		return 0, err
	}
	flops := 2 * float64(out.Len()) * float64(k)
	if dtype.IsComplex() {
		flops *= 4
	}
	seconds, err := timing.BestSeconds(func() error { return engine.MatMulInto(out, a, b, opts...) })
	return flops / seconds / 1e9, err
}

// random returns engine memory, which like NumPy's has huge pages if it is large.
func random(engine *tensor.Engine, rng *rand.Rand, dtype tensor.DType, dims []int) (values tensor.Tensor, err error) {
	normal := func() float64 { return rng.NormFloat64() * 3 }
	if dtype.IsComplex() {
		values, err = filled(dtype, dims, func() complex128 { return complex(normal(), normal()) })
	} else {
		values, err = filled(dtype, dims, normal)
	}
	if err != nil {
		return values, err
	}
	t, err := engine.Empty(dtype, dims...)
	if err != nil {
		return t, err
	}
	return t, tensor.Copy(t, values)
}

func filled[T tensor.Element](dtype tensor.DType, dims []int, next func() T) (tensor.Tensor, error) {
	t, err := tensor.Zeros(tensor.DTypeOf[T](), dims...)
	if err != nil {
		return t, err
	}
	values, err := tensor.Data[T](t)
	if err != nil {
		return t, err
	}
	for i := range values {
		values[i] = next()
	}
	return tensor.Cast(t, dtype)
}
