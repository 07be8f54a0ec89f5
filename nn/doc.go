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
// # Operations
//
//   - Products: [Tape.Linear], [Tape.LinearAdd], [Tape.MatMul].
//   - Arithmetic: [Tape.Add], [Tape.Subtract], [Tape.Multiply], [Tape.Divide],
//     [Tape.Scale], [Tape.Exp], [Tape.Log], [Tape.Sqrt], [Tape.Sum], [Tape.Mean].
//   - Activations: [Tape.ReLU], [Tape.SiLU], [Tape.GELUTanh], [Tape.Softplus],
//     [Tape.LogSigmoid], [Tape.GELU], [Tape.Tanh], [Tape.Sigmoid], [Tape.Dropout].
//   - Along rows: [Tape.Softmax], [Tape.MaskedSoftmax], [Tape.LogSoftmax],
//     [Tape.LayerNorm], [Tape.RMSNorm].
//   - Shapes: [Tape.Reshape], [Tape.Transpose], [Tape.Slice], [Tape.Concat].
//   - Lookups, whose gradients can be sparse: [Tape.Embedding], [Tape.EmbeddingBag].
//   - Losses: [Tape.SoftmaxCrossEntropy], [Tape.WeightedSoftmaxCrossEntropy],
//     [Tape.SigmoidCrossEntropy], [Tape.SquaredError], [Tape.AbsoluteError].
//   - Losses for each row or entry, of which some can be ignored: [Tape.SoftmaxCrossEntropyEach],
//     [Tape.SigmoidCrossEntropyEach], [Tape.SquaredErrorEach], [Tape.AbsoluteErrorEach].
//   - Transformers: [Tape.CausalAttention], [Tape.Rotary], [Tape.SwiGLU], [Tape.LinearCrossEntropy],
//     and for generation [Tape.CachedAttention].
//   - Images, as [rows, height, width, channels]: [Tape.Conv2D], [Tape.MaxPool2D], [Tape.AvgPool2D], [Tape.GlobalAvgPool2D],
//     and the layer [BatchNorm].
//   - Your own: [Tape.Apply], tested with [CheckGradients].
//
// GELU, Tanh, Sigmoid, Softmax, LayerNorm and the summed losses compute in float64 and round once.
// The other activations, LogSoftmax, RMSNorm, the parts for transformers and images, and the losses that end in Each compute in float32, and are several times as fast.
//
// # Models
//
// A [Builder] makes layers, lists their weights and keeps the first error. An [Optimizer] takes
// a [Schedule], and a [ParamGroup] for weights with their own settings. A model that reads nothing but its loss after
// Backward should call [Tape.ReuseMemory] first.
//
// Layouts, initial distributions and the optimisers' formulas are PyTorch's,
// except for the initial values of [NewEmbedding].
package nn
