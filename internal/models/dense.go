package models

import (
	"math"
	"strconv"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// dense is the end of one of PyTorch's Sequentials: Linear, ReLU, Linear and so on. Dropout takes no number there.
type dense struct {
	layers  []*nn.Linear
	scopes  []string // of each layer's summaries
	dropout float64
}

// newDense takes the first layer's number, and the sizes of the input and of each layer's output.
func newDense(layers *nn.Builder, first int, widths []int, dropout float64) dense {
	d := dense{dropout: dropout}
	for i, out := range widths[1:] {
		name := strconv.Itoa(first + 2*i) // Sequential counts the ReLUs too.
		d.layers, d.scopes = append(d.layers, layers.Linear(name, widths[i], out)), append(d.scopes, "layer"+name)
	}
	return d
}

// forwardDense also records how much of each hidden layer is active.
func (d *dense) forwardDense(pass model.Pass, x nn.Value) nn.Value {
	last := len(d.layers) - 1
	for i, layer := range d.layers[:last] {
		x = layer.ForwardReLU(pass.Tape, x)
		if !pass.Summary.Skip() {
			if units, err := tensor.Data[float32](x.Tensor()); err == nil { // or else the tape has an error to report
				pass.Summary.In(d.scopes[i]).Scalar("active", activeShare(units))
			}
		}
		x = pass.Dropout(x, d.dropout)
	}
	return d.layers[last].Forward(pass.Tape, x)
}

// activeShare counts the units that are not zero, as none is negative.
func activeShare(units []float32) float64 {
	active := 0
	for _, unit := range units {
		active += int(min(math.Float32bits(unit)<<1, 1)) // a branch would be guessed wrong half the time
	}
	return float64(active) / float64(len(units))
}
