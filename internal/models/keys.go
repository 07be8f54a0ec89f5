package models

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/model"
)

// The built-in kinds.
const (
	MLP    = "mlp"
	Linear = "linear"
	Text   = "text"
	// These came after the first release, so a user's kind may hide them.
	Transformer = "transformer"
	CNN         = "cnn"
	ResNet      = "resnet"
)

const (
	maxHiddenLayers = 1024
	maxHiddenUnits  = 1 << 20
)

// Keys are the table [model] of a job. Their JSON is stored with the weights.
type Keys struct {
	// Kind is a built-in kind or the name of a user's. In a job file it may be empty, which leaves the choice to the data.
	Kind string `toml:"kind,omitempty" json:"kind"`
	// Init is a safetensors file of weights to start from, or the folder of a Hugging Face checkpoint.
	Init string `toml:"init,omitempty" json:"-"`
	// Own points to the keys of a user's kind, which may reuse the names below.
	Own any `toml:"-" json:"keys,omitempty"`
	// Hidden holds the widths of the hidden layers. Nil leaves them to the default, and an empty list means none.
	Hidden []int `toml:"hidden,omitnil" json:"hidden,omitempty"`
	// Dropout is the share of each hidden layer, and of the embedding, that training sets to zero.
	Dropout float64 `toml:"dropout,omitempty" json:"dropout,omitempty"`
	// Embedding is the width of the vectors of words, and of those of each column of IDs.
	Embedding int `toml:"embedding,omitempty" json:"embedding,omitempty"`
	// Freeze has patterns for the names of the weights that training leaves as they are.
	Freeze []string `toml:"freeze,omitempty" json:"freeze,omitempty"`
	// Context is the number of tokens in a window of text, for any kind under a language task.
	Context int `toml:"context,omitempty" json:"context,omitempty"`
	TransformerKeys
	ImageKeys
}

// TransformerKeys are the keys of the built-in transformer. Zero leaves one to its default.
type TransformerKeys struct {
	Layers        int     `toml:"layers,omitempty" json:"layers,omitempty"`
	Width         int     `toml:"width,omitempty" json:"width,omitempty"`
	Heads         int     `toml:"heads,omitempty" json:"heads,omitempty"`
	KVHeads       int     `toml:"kv_heads,omitempty" json:"kv_heads,omitempty"`
	HeadSize      int     `toml:"head_size,omitempty" json:"head_size,omitempty"`
	Inner         int     `toml:"inner,omitempty" json:"inner,omitempty"`
	RopeTheta     float64 `toml:"rope_theta,omitempty" json:"rope_theta,omitempty"`
	NormEps       float64 `toml:"norm_eps,omitempty" json:"norm_eps,omitempty"`
	TieEmbeddings *bool   `toml:"tie_embeddings,omitempty" json:"tie_embeddings,omitempty"`
	// LoRA is the rank of the adapters that are trained in place of the weights.
	LoRA int `toml:"lora,omitempty" json:"lora,omitempty"`
	// No job file gives these two. They follow from the tokeniser and the context, or come with a checkpoint.
	Vocabulary int `toml:"-" json:"vocabulary,omitempty"`
	Positions  int `toml:"-" json:"positions,omitempty"`
}

// IsTransformer reports whether the keys are those of the built-in transformer, and not of a user's kind of that name.
func (k Keys) IsTransformer() bool { return k.Kind == Transformer && k.Own == nil }

// UnmarshalJSON keeps a user's keys as JSON, for their kind to read.
func (k *Keys) UnmarshalJSON(text []byte) error {
	type plain Keys
	var own json.RawMessage
	*k = Keys{Own: &own}
	err := jobkey.DecodeStored(text, (*plain)(k))
	if own == nil {
		k.Own = nil
	}
	return err
}

// Check returns the first fault that shows without the data.
func (k Keys) Check() error {
	transformer := []string{Transformer}
	for _, key := range []struct {
		name  string
		set   bool
		kinds []string
	}{
		{"model.hidden", len(k.Hidden) > 0, []string{MLP, Text, CNN}},
		{"model.dropout", k.Dropout != 0, []string{MLP, Text, CNN}},
		{"model.embedding", k.Embedding != 0, []string{Text, MLP, Linear}},
		{"model.layers", k.Layers != 0, transformer},
		{"model.width", k.Width != 0, transformer},
		{"model.heads", k.Heads != 0, transformer},
		{"model.kv_heads", k.KVHeads != 0, transformer},
		{"model.head_size", k.HeadSize != 0, transformer},
		{"model.inner", k.Inner != 0, transformer},
		{"model.rope_theta", k.RopeTheta != 0, transformer},
		{"model.norm_eps", k.NormEps != 0, transformer},
		{"model.tie_embeddings", k.TieEmbeddings != nil, transformer},
		{"model.lora", k.LoRA != 0, transformer},
		{"model.channels", len(k.Channels) > 0, []string{CNN, ResNet}},
		{"model.blocks", len(k.Blocks) > 0, []string{ResNet}},
		{"model.stem", k.Stem != "", []string{ResNet}},
	} {
		switch {
		case !key.set || k.Kind == "":
		case !slices.Contains(key.kinds, k.Kind):
			return jobkey.Bad(key.name, `is for model.kind = "%s", not %q`, strings.Join(key.kinds, `" or "`), k.Kind)
		case k.Own != nil:
			return jobkey.Bad(key.name, "is for the built-in kind %q, which this program's own hides", k.Kind)
		}
	}
	if len(k.Hidden) > maxHiddenLayers {
		return jobkey.Bad("model.hidden", "must list from 1 to %d layers, not %d", maxHiddenLayers, len(k.Hidden))
	}
	for _, units := range k.Hidden {
		if err := jobkey.Within("model.hidden", units, 1, maxHiddenUnits); err != nil {
			return err
		}
	}
	return cmp.Or(jobkey.Fraction("model.dropout", k.Dropout), jobkey.Within("model.embedding", k.Embedding, 0, maxHiddenUnits), k.checkImageKeys())
}

// Activations returns how many numbers one row leaves on the tape. The count decides the
// order in which validation adds up its loss, so it must stay as it is for a released kind.
func (k Keys) Activations(b model.Blueprint) (count int) {
	if k.IsConvolutional() {
		return k.imageCost(b).activations
	}
	for _, width := range k.widths(b) {
		count += width
	}
	return count
}

// widths returns the sizes of the input and of each layer's output. Of a user's kind only the first and the last are known.
func (k Keys) widths(b model.Blueprint) []int {
	vectors := len(b.IDs) + min(b.Vocabulary, 1)
	return slices.Concat([]int{vectors*k.Embedding + b.Features}, k.Hidden, []int{b.Outputs})
}
