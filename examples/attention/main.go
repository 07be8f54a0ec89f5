// Command attention trains a small transformer to predict the next byte of any file:
//
//	attention train --set attention.text=book.txt --set steps=500 --workers 2 --run runs/book
//	attention export runs/book -o book.safetensors
package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// keys are the table [attention] of the job file.
type keys struct {
	Text    lockstep.File `toml:"text"`
	Context int           `toml:"context"` // bytes in a window
	Windows int           `toml:"windows"` // for each replica in a step
	Width   int           `toml:"width"`
	Heads   int           `toml:"heads"`
	Dropout float64       `toml:"dropout"`
	LR      float64       `toml:"lr"`
}

var program = lockstep.NewProgram("attention", keys{Context: 32, Windows: 4, Width: 64, Heads: 4, Dropout: 0.1, LR: 0.003}, build)

func main() { lockstep.Main(program) }

func (k keys) check() error {
	switch {
	case min(k.Context, k.Windows, k.Width, k.Heads) < 1 || max(k.Context, k.Windows, k.Width) > 1024:
		return fmt.Errorf("attention.context, windows, width and heads must be from 1 to 1024, not %d, %d, %d and %d", k.Context, k.Windows, k.Width, k.Heads)
	case k.Width%(2*k.Heads) != 0: // Rotary positions turn a head's entries in pairs.
		return fmt.Errorf("attention.heads must divide the width of %d into heads of an even size, and %d does not", k.Width, k.Heads)
	case !(0 <= k.Dropout && k.Dropout < 1):
		return fmt.Errorf("attention.dropout must be at least 0 and below 1, not %v", k.Dropout)
	case k.Text.Size() <= int64(k.Context):
		return fmt.Errorf("%s has %d bytes, and needs more than the context of %d", k.Text.Name, k.Text.Size(), k.Context)
	}
	return nil
}

type trainer struct {
	*model
	optimizer *nn.Optimizer
}

func build(spec replica.Spec, keys keys) (replica.Program, error) {
	if err := keys.check(); err != nil {
		return replica.Program{}, err
	}
	m, err := newModel(256, keys, spec.Seed)
	if err != nil {
		return replica.Program{}, err
	}
	weights, err := nn.Weights(m.layers)
	if err != nil {
		return replica.Program{}, err
	}
	config := nn.DefaultAdamW()
	config.LR = keys.LR
	optimizer, err := nn.NewAdamW(weights, config)
	if err != nil {
		return replica.Program{}, err
	}
	t := &trainer{model: m, optimizer: optimizer}
	return replica.Program{State: optimizer.State(), Weights: slices.Sorted(maps.Keys(weights)), Compute: t.fork(), Fork: t.fork, Apply: t.apply}, nil
}

// fork returns a Compute with a tape of its own, so that a worker's threads can compute replicas side by side.
func (t *trainer) fork() func(*replica.Context) error {
	tape := new(nn.Tape)
	return func(c *replica.Context) error { return t.compute(c, tape) }
}

// compute returns the loss and the gradients of this replica's random windows.
func (t *trainer) compute(c *replica.Context, tape *nn.Tape) error {
	var tokens, next []int32
	window := make([]byte, t.keys.Context+1)
	for range t.keys.Windows {
		start := c.Rand().IntN(int(t.keys.Text.Size()) - t.keys.Context)
		if n, err := t.keys.Text.ReadAt(window, int64(start)); n < len(window) {
			return err
		}
		for i := range t.keys.Context {
			tokens, next = append(tokens, int32(window[i])), append(next, int32(window[i+1]))
		}
	}
	tape.Reset(c.Engine)
	tape.ReuseMemory()
	loss := t.loss(tape, tokens, next, c.Rand())
	if err := tape.Backward(loss, c); err != nil {
		return err
	}
	c.Sum("loss", tensor.Scalar(loss.Scalar()))
	return nil
}

func (t *trainer) apply(c *replica.Context, total replica.Tensors) error {
	loss, err := tensor.At[float64](total["loss"])
	if err != nil {
		return err
	}
	tokens := c.Replicas * t.keys.Windows * t.keys.Context
	c.Summary.Scalar("loss", loss/float64(tokens))
	c.CountSamples(tokens)
	return t.optimizer.Step(c.Engine, c.Step, total, 1/float64(tokens))
}
