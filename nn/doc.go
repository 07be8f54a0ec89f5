// Package nn computes gradients of neural networks and updates their weights,
// with the same bits on every CPU and on any number of threads.
//
// A [Tape] records operations on float32 tensors as they run, and
// [Tape.Backward] then sends each parameter's gradient to a [Sink]: a replica's
// Context in a cluster, or a [Gradients] map without one. Losses are sums over
// rows, not means, so that replicas can add them up. [Optimizer.Step] divides.
//
//	// Compute
//	tape.Reset(c.Engine)
//	h := hidden.ForwardReLU(&tape, tape.Input(rows))
//	loss := tape.SoftmaxCrossEntropy(output.Forward(&tape, h), labels)
//	return tape.Backward(loss, c)
//
//	// Apply
//	return optimizer.Step(c.Engine, c.Step, total, 1/float64(batch))
//
// Operations return no error. The tape keeps the first one, later operations
// do nothing, and Backward or [Tape.Err] reports it.
//
// Layouts, initial distributions and the optimisers' formulas are PyTorch's.
package nn
