package transformer

import (
	"fmt"

	"github.com/lockstep/lockstep/tensor"
)

// The weights have the names that the library transformers gives them. Projections that read
// one input are packed into one matrix, whose rows are those of Llama's separate ones.
const (
	embeddingName, normName, outputName = "model.embed_tokens", "model.norm", "lm_head"

	attentionNormName, qkvName, mixName = "input_layernorm", "self_attn.qkv_proj", "self_attn.o_proj"
	mlpNormName, gateUpName, downName   = "post_attention_layernorm", "mlp.gate_up_proj", "mlp.down_proj"

	weightSuffix = ".weight"
)

func blockPrefix(layer int) string { return fmt.Sprintf("model.layers.%d.", layer) }

// A llamaWeight is some rows of one of our weights. The names have no suffix.
type llamaWeight struct {
	name, within string
	firstRow     int
	dims         []int
}

func (c Config) llamaLayout() (layout []llamaWeight) {
	add := func(name, within string, firstRow int, dims ...int) {
		layout = append(layout, llamaWeight{name, within, firstRow, dims})
	}
	whole := func(name string, dims ...int) { add(name, name, 0, dims...) }
	whole(embeddingName, c.Vocabulary, c.Width)
	whole(normName, c.Width)
	if c.Untied {
		whole(outputName, c.Vocabulary, c.Width)
	}
	queries, keys := c.Heads*c.HeadSize, c.KVHeads*c.HeadSize
	for layer := range c.Layers {
		block := blockPrefix(layer)
		whole(block+attentionNormName, c.Width)
		add(block+"self_attn.q_proj", block+qkvName, 0, queries, c.Width)
		add(block+"self_attn.k_proj", block+qkvName, queries, keys, c.Width)
		add(block+"self_attn.v_proj", block+qkvName, queries+keys, keys, c.Width)
		whole(block+mixName, c.Width, queries)
		whole(block+mlpNormName, c.Width)
		add(block+"mlp.gate_proj", block+gateUpName, 0, c.Inner, c.Width)
		add(block+"mlp.up_proj", block+gateUpName, c.Inner, c.Inner, c.Width)
		whole(block+downName, c.Width, c.Inner)
	}
	return layout
}

// LlamaShapes returns the shapes of [Model.LlamaWeights], for a Config that has passed its Check.
func (c Config) LlamaShapes() map[string][]int {
	shapes := map[string][]int{}
	for _, w := range c.llamaLayout() {
		shapes[w.name+weightSuffix] = w.dims
	}
	return shapes
}

// LlamaWeights returns contiguous views of the weights, named and cut as in a Llama checkpoint. It leaves out the adapters.
func (m *Model) LlamaWeights() map[string]tensor.Tensor {
	ours, views := map[string]tensor.Tensor{}, map[string]tensor.Tensor{}
	for _, p := range m.Params() {
		ours[p.Name] = p.Tensor
	}
	for _, w := range m.config.llamaLayout() {
		views[w.name+weightSuffix], _ = ours[w.within+weightSuffix].Slice(0, w.firstRow, w.firstRow+w.dims[0]) // The rows exist.
	}
	return views
}
