package languagemodel

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/models/transformer"
)

// The default shape learns to spell within minutes on two cores.
const (
	defaultLayers    = 4
	defaultWidth     = 128
	defaultRopeTheta = 10_000
	defaultNormEps   = 1e-5
	defaultContext   = 128
	// checkpointContext is the default under a checkpoint, whose own limit may be more than a CPU can afford.
	checkpointContext = 256
)

// Limits on a job, within those of the model.
const (
	maxContext = 1 << 20
	// maxLayers keeps the weights, the optimiser's moments and the best weights within the tensors that a state may have.
	maxLayers = 250
	// maxNewParameters is 4 GiB of weights, and stops a slip of the keyboard before they are drawn. A checkpoint may have more.
	maxNewParameters = 1 << 30
)

// ConfigOf returns the shape that a transformer's keys describe, once [Origin.Complete] has filled them in.
func ConfigOf(k models.TransformerKeys) transformer.Config {
	return transformer.Config{
		Vocabulary: k.Vocabulary, Layers: k.Layers, Width: k.Width, Heads: k.Heads, KVHeads: k.KVHeads, HeadSize: k.HeadSize, Inner: k.Inner,
		Positions: k.Positions, RopeTheta: k.RopeTheta, NormEps: k.NormEps, Untied: k.TieEmbeddings != nil && !*k.TieEmbeddings, LoRA: k.LoRA,
	}
}

func keysOf(c transformer.Config) models.TransformerKeys {
	return models.TransformerKeys{
		Vocabulary: c.Vocabulary, Layers: c.Layers, Width: c.Width, Heads: c.Heads, KVHeads: c.KVHeads, HeadSize: c.HeadSize, Inner: c.Inner,
		Positions: c.Positions, RopeTheta: c.RopeTheta, NormEps: c.NormEps, TieEmbeddings: new(!c.Untied), LoRA: c.LoRA,
	}
}

// Complete fills in the keys that a job leaves out, from the checkpoint or else with defaults.
// The text allows a context of longest tokens.
func (o *Origin) Complete(k *models.Keys, longest int64) error {
	context := defaultContext
	if o.Keys.IsTransformer() {
		context = min(o.Keys.Positions, checkpointContext)
	}
	k.Context = cmp.Or(k.Context, int(min(int64(context), longest)))
	switch err := jobkey.Within("model.context", k.Context, 1, maxContext); {
	case err != nil:
		return err
	case !k.IsTransformer():
		return nil
	case o.Keys.IsTransformer():
		return o.lendShape(k)
	}
	k.Vocabulary, k.Positions = o.Tokenizer.Size(), k.Context
	return chooseShape(&k.TransformerKeys)
}

func chooseShape(k *models.TransformerKeys) error {
	k.Layers, k.Width = cmp.Or(k.Layers, defaultLayers), cmp.Or(k.Width, defaultWidth)
	k.Heads = cmp.Or(k.Heads, defaultHeads(k.Width, k.HeadSize))
	if k.HeadSize == 0 && k.Width > 0 && k.Heads > 0 && (k.Width%k.Heads != 0 || k.Width/k.Heads%2 != 0) {
		return jobkey.Bad("model.heads", "must divide the width of %d into heads of an even size, and %d does not", k.Width, k.Heads)
	}
	k.KVHeads, k.HeadSize = cmp.Or(k.KVHeads, k.Heads), cmp.Or(k.HeadSize, k.Width/k.Heads)
	k.Inner = cmp.Or(k.Inner, (k.Width*8/3+31)/32*32) // Llama's ratio, in whole tiles
	k.RopeTheta, k.NormEps = cmp.Or(k.RopeTheta, defaultRopeTheta), cmp.Or(k.NormEps, defaultNormEps)
	k.TieEmbeddings = cmp.Or(k.TieEmbeddings, new(true))
	if err := checkShape(*k); err != nil {
		return err
	}
	if count := ConfigOf(*k).Parameters(); count > maxNewParameters {
		return jobkey.Bad("model.width", "and the other sizes give %d weights, and the limit for a new model is %d", count, maxNewParameters)
	}
	return nil
}

func checkShape(k models.TransformerKeys) error {
	return cmp.Or(jobkey.Within("model.layers", k.Layers, 1, maxLayers), ConfigOf(k).Check())
}

// defaultHeads prefers heads of 64 entries, but gives a narrow model four smaller ones.
func defaultHeads(width, headSize int) int {
	if headSize > 0 {
		return max(width/headSize, 1)
	}
	for _, size := range []int{64, 32, 16, 8} {
		if width%size == 0 && width/size >= 4 {
			return width / size
		}
	}
	return 1
}

// lendShape gives a job the checkpoint's shape, which its keys may repeat but not contradict.
func (o *Origin) lendShape(k *models.Keys) error {
	has := o.Keys.TransformerKeys
	err := cmp.Or(
		agree("layers", k.Layers, has.Layers), agree("width", k.Width, has.Width), agree("heads", k.Heads, has.Heads),
		agree("kv_heads", k.KVHeads, has.KVHeads), agree("head_size", k.HeadSize, has.HeadSize), agree("inner", k.Inner, has.Inner),
		agree("rope_theta", k.RopeTheta, has.RopeTheta), agree("norm_eps", k.NormEps, has.NormEps),
	)
	if tied := !ConfigOf(has).Untied; k.TieEmbeddings != nil && *k.TieEmbeddings != tied {
		err = contradiction("tie_embeddings", *k.TieEmbeddings, tied)
	}
	if k.Context > has.Positions {
		err = jobkey.Bad("model.context", "is %d, but the model of model.init was made for at most %d tokens", k.Context, has.Positions)
	}
	has.LoRA = k.LoRA
	k.TransformerKeys = has
	return cmp.Or(err, checkShape(has))
}

func agree[T int | float64](key string, given, has T) error {
	if given == 0 || given == has {
		return nil
	}
	return contradiction(key, given, has)
}

func contradiction[T int | float64 | bool](key string, given, has T) error {
	return fmt.Errorf("model.%s is %v, but the model of model.init has %v: leave the key out", key, given, has)
}

// ActivationsPerToken counts the numbers that a pass keeps for each token. Of a user's kind only the logits are known.
func (d Description) ActivationsPerToken() int {
	k := d.Keys
	if !k.IsTransformer() {
		return d.Tokenizer.Size()
	}
	return k.Layers * (4*k.Width + 2*(k.Heads+k.KVHeads)*k.HeadSize + 3*k.Inner)
}
