package nn_test

import (
	"fmt"
	"log"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// An operation of your own, first with a wrong slope and then with the right one.
func ExampleOp() {
	sine := func(slope func(tensor.Tensor) (tensor.Tensor, error)) nn.Op {
		return nn.Op{
			Name: "Sine",
			Forward: func(_ *tensor.Engine, inputs []tensor.Tensor) (tensor.Tensor, error) {
				return tensor.Sin(inputs[0])
			},
			Backward: func(_ *tensor.Engine, inputs []tensor.Tensor, _, grad tensor.Tensor) ([]tensor.Tensor, error) {
				slopes, err := slope(inputs[0])
				if err != nil {
					return nil, err
				}
				return []tensor.Tensor{slopes}, tensor.MultiplyInto(slopes, slopes, grad)
			},
		}
	}
	x, err := tensor.FromSlice([]float32{0, 1, 2})
	if err != nil {
		log.Fatal(err)
	}
	for _, op := range []nn.Op{sine(tensor.Sin), sine(tensor.Cos)} {
		err := nn.CheckGradients(func(t *nn.Tape) nn.Value {
			return t.Mean(t.Apply(op, t.Param("x", x)))
		})
		fmt.Println(err)
	}
	// Output:
	// nn: element 0 of "x" has gradient 0, but finite differences give 0.33331
	// <nil>
}
