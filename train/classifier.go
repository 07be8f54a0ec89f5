package train

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobfile"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

const (
	// maxParameters is 1 GiB of weights, of which a worker holds several copies: gradients, moments and packed forms.
	maxParameters = 1 << 28
	// maxActivations is 4 GiB for one replica's forward pass.
	maxActivations = 1 << 30
)

// widths returns the sizes of the input and of each layer's output, if the model is within the limits.
func (s settings) widths(dataset *data.Dataset, replicas int) ([]int, error) {
	widths := slices.Concat([]int{dataset.Encoder.Width()}, s.Model.Hidden, []int{len(dataset.Encoder.Classes())})
	parameters := 0
	for i, out := range widths[1:] {
		parameters += (widths[i] + 1) * out
	}
	if parameters > maxParameters {
		return nil, jobfile.BadKey("model.hidden", "gives %d parameters on this data, and the limit is %d", parameters, maxParameters)
	}
	_, rows := data.Share(min(s.Batch, dataset.Train.Len()), 0, replicas)
	if rows > maxActivations/sum(widths) {
		return nil, jobfile.BadKey("batch", "gives a replica %d rows, and the limit for this model is %d", rows, maxActivations/sum(widths))
	}
	return widths, nil
}

func sum(values []int) (total int) {
	for _, value := range values {
		total += value
	}
	return total
}

// A classifier is PyTorch's Sequential(Linear, ReLU, Linear, …).
type classifier struct {
	layers  []*nn.Linear
	scopes  []string // of each layer's summaries
	weights map[string]tensor.Tensor
}

// layerName counts the ReLUs too, as Sequential does.
func layerName(layer int) string { return strconv.Itoa(2 * layer) }

func newClassifier(widths []int, seed uint64) (*classifier, error) {
	m := &classifier{weights: map[string]tensor.Tensor{}}
	for i, out := range widths[1:] {
		layer, err := nn.NewLinear(layerName(i), widths[i], out, seed)
		if err != nil {
			return nil, err
		}
		m.layers, m.scopes = append(m.layers, layer), append(m.scopes, "layer"+layerName(i))
		for _, param := range layer.Params() {
			m.weights[param.Name] = param.Tensor
		}
	}
	return m, nil
}

// forward returns the logits of rows, and records in scope how much of each hidden layer is active.
func (m *classifier) forward(tape *nn.Tape, rows tensor.Tensor, scope summary.Scope) nn.Value {
	x, last := tape.Input(rows), len(m.layers)-1
	for i, layer := range m.layers[:last] {
		x = layer.ForwardReLU(tape, x)
		if scope.Skip() {
			continue
		}
		if units, err := tensor.Data[float32](x.Tensor()); err == nil { // or else the tape has an error to report
			scope.In(m.scopes[i]).Scalar("active", activeShare(units))
		}
	}
	return m.layers[last].Forward(tape, x)
}

func activeShare(units []float32) float64 {
	active := 0
	for _, unit := range units {
		if unit > 0 {
			active++
		}
	}
	return float64(active) / float64(len(units))
}

// start replaces the random weights by those of a safetensors file.
func (m *classifier) start(init replica.Input, widths []int) error {
	weights, err := readWeights(init, widths)
	if err != nil {
		return err
	}
	for name, weight := range weights {
		if err := tensor.Copy(m.weights[name], weight); err != nil {
			return err
		}
	}
	return nil
}

// readWeights reads a file that must hold exactly the weights of a classifier of these widths.
func readWeights(init replica.Input, widths []int) (map[string]tensor.Tensor, error) {
	file, err := tensorio.ReadSafetensors(init, init.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", init.Name, err)
	}
	shapes := map[string][]int{}
	for i, out := range widths[1:] {
		shapes[layerName(i)+".weight"], shapes[layerName(i)+".bias"] = []int{out, widths[i]}, []int{out}
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		if file.Tensors[name], err = asWeight(file.Tensors[name], shapes[name]); err != nil {
			return nil, fmt.Errorf("%s: tensor %q %w", init.Name, name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(file.Tensors)) {
		if shapes[name] == nil {
			return nil, fmt.Errorf("%s: tensor %q is no weight of this model; check model.hidden", init.Name, name)
		}
	}
	return file.Tensors, nil
}

var floatTypes = []tensor.DType{tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64}

func asWeight(t tensor.Tensor, shape []int) (tensor.Tensor, error) {
	switch {
	case !t.Valid():
		return t, fmt.Errorf("is missing, and the model needs one of shape %v", shape)
	case !slices.Equal(t.Dims(), shape):
		return t, fmt.Errorf("has shape %v, but the model needs %v", t.Dims(), shape)
	case !slices.Contains(floatTypes, t.DType()):
		return t, fmt.Errorf("is %v, but weights are floats", t.DType())
	}
	weight, err := tensor.Cast(t, tensor.Float32)
	if err == nil && !tensor.AllFinite(weight) {
		err = errors.New("holds a value that is not a finite float32")
	}
	return weight, err
}
