package nn_test

import (
	"fmt"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// Learn exclusive or, without a cluster.
func Example() {
	const seed = 1
	x, _ := tensor.FromSlice([]float32{0, 0, 0, 1, 1, 0, 1, 1}, 4, 2)
	labels := []int32{0, 1, 1, 0}
	hidden, _ := nn.NewLinear("hidden", 2, 16, seed)
	output, _ := nn.NewLinear("output", 16, 2, seed)
	weights, _ := nn.Weights(hidden, output)
	optimizer, _ := nn.NewSGD(weights, nn.SGDConfig{LR: 0.2, Momentum: 0.9})
	engine, _ := tensor.NewEngine(1)
	defer engine.Close()

	var tape nn.Tape
	var loss nn.Value
	for step := int64(1); step <= 200; step++ {
		engine.Reset()
		tape.Reset(engine)
		logits := output.Forward(&tape, hidden.ForwardReLU(&tape, tape.Input(x)))
		loss = tape.SoftmaxCrossEntropy(logits, labels)
		grads := nn.Gradients{}
		if err := tape.Backward(loss, grads); err != nil {
			panic(err)
		}
		if err := optimizer.Step(engine, step, grads, 1/float64(len(labels))); err != nil {
			panic(err)
		}
	}
	fmt.Printf("loss %.1f\n", loss.Scalar())
	// Output: loss 0.0
}
