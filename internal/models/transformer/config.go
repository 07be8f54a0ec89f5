// Package transformer is Llama's architecture, written on package nn: its weights, its forward pass, and generation.
package transformer

import (
	"cmp"
	"math"

	"github.com/lockstep/lockstep/internal/jobkey"
)

// Limits on a shape. Each is far above what a CPU can train.
const (
	maxLayers     = 1024
	maxWidth      = 1 << 16
	maxInner      = 1 << 18
	maxVocabulary = 1 << 22
	maxPositions  = 1 << 24
	maxParameters = 1 << 33
)

// Config is the shape of a model. Its JSON is stored with the weights.
type Config struct {
	Vocabulary int `json:"vocabulary"`
	Layers     int `json:"layers"`
	Width      int `json:"width"`
	Heads      int `json:"heads"`
	KVHeads    int `json:"kv_heads"`
	HeadSize   int `json:"head_size"`
	// Inner is the width inside a block's feed-forward part.
	Inner int `json:"inner"`
	// Positions is the longest text, in tokens, that the model was made for.
	Positions int     `json:"positions"`
	RopeTheta float64 `json:"rope_theta"`
	NormEps   float64 `json:"norm_eps"`
	// Untied gives the output layer its own weight, in place of the embedding's.
	Untied bool `json:"untied,omitempty"`
	// LoRA is the rank of the adapters, or 0 for none.
	LoRA int `json:"lora,omitempty"`
}

// Check returns the first fault, and blames a key of [model].
func (c Config) Check() error {
	if err := cmp.Or(
		jobkey.Within("model.vocabulary", c.Vocabulary, 1, maxVocabulary),
		jobkey.Within("model.layers", c.Layers, 1, maxLayers),
		jobkey.Within("model.width", c.Width, 1, maxWidth),
		jobkey.Within("model.heads", c.Heads, 1, maxWidth),
		jobkey.Within("model.kv_heads", c.KVHeads, 1, c.Heads),
		jobkey.Within("model.head_size", c.HeadSize, 2, maxWidth),
		jobkey.Within("model.inner", c.Inner, 1, maxInner),
		jobkey.Within("model.context", c.Positions, 1, maxPositions),
		jobkey.Within("model.lora", c.LoRA, 0, c.Width),
	); err != nil {
		return err
	}
	switch {
	case c.Heads%c.KVHeads != 0:
		return jobkey.Bad("model.kv_heads", "must divide the %d heads, and %d does not", c.Heads, c.KVHeads)
	case c.HeadSize%2 != 0:
		return jobkey.Bad("model.head_size", "is %d, but rotary positions need an even number", c.HeadSize)
	case !(c.RopeTheta >= 1 && c.RopeTheta <= math.MaxFloat32):
		return jobkey.Bad("model.rope_theta", "must be at least 1 and finite as a float32, not %v", c.RopeTheta)
	case !(float32(c.NormEps) > 0 && c.NormEps <= 1):
		return jobkey.Bad("model.norm_eps", "must be above 0 as a float32 and at most 1, not %v", c.NormEps)
	case int64(c.Heads)*int64(c.HeadSize) > maxInner:
		return jobkey.Bad("model.heads", "of %d entries each are more than the limit of %d entries", c.HeadSize, maxInner)
	case c.Parameters() > maxParameters:
		return jobkey.Bad("model.width", "and the other sizes give %d weights, and the limit is %d", c.Parameters(), int64(maxParameters))
	}
	return nil
}

// Parameters counts the numbers in the weights, without the adapters.
func (c Config) Parameters() int64 {
	rows := int64(c.Layers)*(2*int64(c.Heads+c.KVHeads)*int64(c.HeadSize)+3*int64(c.Inner)+2) + 1 + int64(c.Vocabulary)
	if c.Untied {
		rows += int64(c.Vocabulary)
	}
	return rows * int64(c.Width)
}
