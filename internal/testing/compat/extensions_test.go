package compat_test

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/train"
)

// This file is a user's code. Stored runs were made by it, so what it computes must never change.

type probeKeys struct {
	Notes lockstep.File `toml:"notes"`
	Gain  float64       `toml:"gain"`
	Sizes []int         `toml:"sizes"`
}

// probeProgram writes every kind of summary, and keeps a tensor of every dtype.
var probeProgram = lockstep.NewProgram("probe", probeKeys{Gain: 1}, buildProbe)

var dtypes = []tensor.DType{
	tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64, tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64,
	tensor.Uint8, tensor.Uint16, tensor.Uint32, tensor.Uint64, tensor.Bool, tensor.Complex64, tensor.Complex128,
}

func buildProbe(_ replica.Spec, keys probeKeys) (replica.Program, error) {
	notes, err := io.ReadAll(keys.Notes)
	if err != nil {
		return replica.Program{}, err
	}
	sums := []float64{0, 1, 2, 3, 4, 5}
	state := replica.Tensors{}
	if state["sums"], err = tensor.FromSlice(sums, keys.Sizes...); err != nil {
		return replica.Program{}, err
	}
	for _, dtype := range dtypes {
		if state[dtype.String()], err = tensor.Cast(state["sums"].Clone(), dtype); err != nil {
			return replica.Program{}, err
		}
	}
	compute := func(c *replica.Context) error {
		c.Sum("draw", tensor.Scalar(float64(c.Rand().Uint64()%100)*keys.Gain))
		c.Summary.In("replicas").Scalar("ids", float64(c.ID), summary.Sum())
		return nil
	}
	apply := func(c *replica.Context, total replica.Tensors) error {
		draw, err := tensor.At[float64](total["draw"])
		if err != nil {
			return err
		}
		sums[c.Step%6] += draw
		c.CountSamples(1)
		odd := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), math.SmallestNonzeroFloat64, draw}
		c.Summary.Scalar("odd", odd[c.Step%6])
		mixed, err := tensor.FromSlice(odd)
		rare := summary.Collections("rare", "größe")
		c.Summary.Histogram("spread", mixed, rare)
		c.Summary.Text("notes", fmt.Sprint(c.Step, strings.Repeat(string(notes), 100)), rare) // larger than a page
		for _, dtype := range dtypes {
			c.Summary.In("tensors").Tensor(dtype.String(), state[dtype.String()], rare)
		}
		return err
	}
	return replica.Program{State: state, Weights: []string{"sums", "bfloat16"}, Compute: compute, Apply: apply}, nil
}

type scaledKeys struct {
	Scale float32 `toml:"scale" json:"scale"`
}

// scaledKind is a linear model whose first weights its key decides.
var scaledKind = train.NewKind("scaled", scaledKeys{Scale: 1}, func(b train.Blueprint, keys scaledKeys) (train.Network, error) {
	values, random := make([]float32, b.Features*b.Outputs), rand.NewPCG(b.Seed, 1)
	for i := range values {
		values[i] = float32(random.Uint64()%16) * keys.Scale
	}
	weight, err := tensor.FromSlice(values, b.Features, b.Outputs)
	return scaled{nn.Param{Name: "weight", Tensor: weight}}, err
})

type scaled struct{ weight nn.Param }

func (s scaled) Params() []nn.Param { return []nn.Param{s.weight} }

func (s scaled) Forward(pass train.Pass) nn.Value {
	return pass.Tape.MatMul(pass.Features, pass.Tape.Param(s.weight.Name, s.weight.Tensor))
}

// visitsKind has a task of its own: it predicts several targets from a row's features and its shop.
var visitsKind = model.NewKind("visits", struct{}{}, func(b model.Blueprint, _ struct{}) (model.Network, error) {
	layers := nn.NewBuilder(b.Seed)
	shops, output := layers.Embedding("shops", b.IDCount("shop"), b.Outputs), layers.Linear("output", b.Features, b.Outputs)
	forward := func(p model.Pass) nn.Value {
		return p.Tape.Add(shops.Forward(p.Tape, p.IDs["shop"]), output.Forward(p.Tape, p.Features))
	}
	loss := func(p model.Pass, outputs nn.Value) (nn.Value, float64) {
		return p.Tape.Sum(p.Tape.SquaredErrorEach(outputs, p.Targets)), float64(len(p.Targets))
	}
	absoluteError := func(p model.Pass, outputs nn.Value) model.Tally {
		return model.Tally{Sum: p.Tape.Sum(p.Tape.AbsoluteErrorEach(outputs, p.Targets)).Scalar(), Count: float64(len(p.Targets))}
	}
	task := model.Task{Loss: loss, Metrics: []model.Metric{{Name: "mae", Measure: absoluteError}}, Columns: b.Targets}
	return model.Network{Params: layers.Params(), Forward: forward, Task: task}, layers.Err()
})
