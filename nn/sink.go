package nn

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// A Sink receives gradients. *replica.Context and [Gradients] are Sinks.
//
// A dense gradient is a sum under its weight's name. A sparse one is two
// concatenations: name+"/ids", the int32 numbers of the rows that a pass read,
// each once, and name+"/rows", their gradients.
//
// If a Sink has the method MarkFinal(name string), a tape calls that as soon as it has finished a name.
// A replica's context can then send one layer's gradient while the tape works on the next.
// This does not apply to a struct that embeds such a sink, since it may use the accumulators later.
type Sink interface {
	// Accumulator lends the tensor that collects the sum called name. The
	// caller adds its finished value to acc if add is true, and otherwise
	// overwrites acc with it.
	Accumulator(name string, dtype tensor.DType, dims ...int) (acc tensor.Tensor, add bool, err error)

	// Concat appends a copy of t, along the first axis, to the tensor called name.
	Concat(name string, t tensor.Tensor)
}

// finalMarker is the optional part of a Sink.
type finalMarker interface{ MarkFinal(name string) }

// markerOf returns nil unless the sink has a MarkFinal that it did not get by embedding.
func markerOf(sink Sink) finalMarker {
	marker, _ := sink.(finalMarker)
	if value := reflect.Indirect(reflect.ValueOf(sink)); value.Kind() == reflect.Struct {
		for i := range value.NumField() {
			if value.Type().Field(i).Anonymous {
				return nil
			}
		}
	}
	return marker
}

// Gradients is a [Sink] for use without a cluster. It adds up the gradients of
// successive passes by name; clear it to start again.
type Gradients map[string]tensor.Tensor

var errNilGradients = errors.New("the Gradients map is nil")

// Accumulator implements [Sink].
func (g Gradients) Accumulator(name string, dtype tensor.DType, dims ...int) (acc tensor.Tensor, add bool, err error) {
	if g == nil {
		return tensor.Tensor{}, false, errNilGradients
	}
	if acc, ok := g[name]; ok {
		if acc.DType() != dtype || !slices.Equal(acc.Dims(), dims) {
			return tensor.Tensor{}, false, fmt.Errorf("gradient %q is %s, not %v%v", name, acc, dtype, dims)
		}
		return acc, true, nil
	}
	if acc, err = tensor.Zeros(dtype, dims...); err == nil {
		g[name] = acc
	}
	return acc, false, err
}

// Concat implements [Sink]. Tensors that do not fit together leave the zero
// Tensor, which an [Optimizer] refuses.
func (g Gradients) Concat(name string, t tensor.Tensor) {
	if earlier, ok := g[name]; ok {
		g[name], _ = tensor.Concat(0, earlier, t)
	} else if g != nil {
		g[name] = t.Clone()
	}
}
