//go:build slow && linux

package manual

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/ragged"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/train"
)

func (f capped) runProgram(config cluster.Config, state []string, compute func(c *replica.Context)) error {
	_, err := cluster.Run(f.T.Context(), config, func(replica.Spec) (replica.Program, error) {
		p := replica.Program{State: replica.Tensors{}, Compute: func(c *replica.Context) error { compute(c); return nil }}
		for _, name := range state {
			p.State[name] = tensor.Scalar(float32(0))
		}
		return p, nil
	})
	return err
}

func computing(compute func(c *replica.Context, n int)) trial {
	return func(f capped, n int) error {
		return f.runProgram(cluster.Config{Workers: 2}, nil, func(c *replica.Context) { compute(c, n) })
	}
}

func sumOne(c *replica.Context) { c.Sum("one", tensor.Scalar(float32(1))) }

func names(n int) (list []string) {
	for i := range n {
		list = append(list, "n"+strconv.Itoa(i))
	}
	return list
}

var libraryLimits = map[string]limit{
	"Bytes in a tag": {refusal: "the limit of {}", try: computing(func(c *replica.Context, n int) {
		c.Summary.Scalar(strings.Repeat("t", n), 1)
	})},
	"A text summary": {refusal: "the limit of {}", try: computing(func(c *replica.Context, n int) {
		c.Summary.Text("text", strings.Repeat("t", n))
	})},
	"Elements of a tensor summary": {refusal: "the limit of {}", try: func(f capped, n int) error {
		t, err := tensor.Zeros(tensor.Complex128, n)
		if err != nil {
			return err
		}
		return f.runProgram(cluster.Config{}, nil, func(c *replica.Context) { c.Summary.Tensor("tensor", t, summary.Sum()) })
	}},
	"Collections of a summary": {refusal: "the limit of {}", try: computing(func(c *replica.Context, n int) {
		c.Summary.Scalar("scalar", 1, summary.Collections(names(n)...))
	})},
	"Tensors in a program's state": {refusal: "may have {}", try: func(f capped, n int) error {
		return f.runProgram(cluster.Config{Workers: 2}, names(n), sumOne)
	}},
	"Tensors that a round returns": {refusal: "{} tensors at most", try: computing(func(c *replica.Context, n int) {
		for _, name := range names(n) {
			c.Sum(name, tensor.Scalar(float32(1)))
		}
	})},
	"Bytes in a tensor's name": {refusal: "1 to {} bytes", try: computing(func(c *replica.Context, n int) {
		c.Sum(strings.Repeat("t", n), tensor.Scalar(float32(1)))
	})},
	"Replicas of a job that is made in Go": {refusal: "replicas must be from 1 to {},", try: func(f capped, n int) error {
		return f.runProgram(cluster.Config{Workers: 2, Replicas: n}, nil, sumOne)
	}},
	"Workers of `cluster.Run`": {refusal: "1 to {} workers", try: func(f capped, n int) error {
		return f.runProgram(cluster.Config{Workers: n}, nil, sumOne)
	}},
	"Metrics of a task": {refusal: "the limit is {}", try: func(f capped, n int) error {
		kind := train.KindOf(model.NewKind("measured", struct{}{}, func(b model.Blueprint, _ struct{}) (model.Network, error) {
			layers := nn.NewBuilder(b.Seed)
			line := layers.Linear("line", b.Features, b.Outputs)
			network := model.Network{Params: layers.Params(), Forward: func(p model.Pass) nn.Value { return line.Forward(p.Tape, p.Features) }}
			for _, name := range names(n) {
				network.Task.Metrics = append(network.Task.Metrics, model.Metric{Name: name, Measure: func(model.Pass, nn.Value) model.Tally {
					return model.Tally{Count: 1, Sums: []float64{1}, Values: []float32{1}}
				}})
			}
			return network, layers.Err()
		}))
		job, _, err := train.ReadJob("", []string{"model.kind=measured", "steps=1"}, kind)
		if err == nil {
			_, err = cluster.Run(f.T.Context(), cluster.Config{Job: job, Workers: 2}, train.Factory(kind))
		}
		return err
	}},
	"Axes of a tensor": {refusal: "the limit of {}", try: func(_ capped, n int) error {
		_, err := tensor.Zeros(tensor.Float32, slices.Repeat([]int{2}, n)...)
		return err
	}},
	"New memory for one tensor": {tooCostly: true, refusal: "the limit is", try: func(_ capped, n int) error {
		_, err := tensor.Zeros(tensor.Uint8, n)
		return err
	}},
	"Segments of a ragged tensor": {tooCostly: true, refusal: "from 0 to {}", try: func(_ capped, n int) error {
		ids, err := tensor.Zeros(tensor.Int64, 1)
		if err == nil {
			_, err = ragged.SegmentIDsToRowSplits(ids, ragged.NumSegments(n))
		}
		return err
	}},
}
