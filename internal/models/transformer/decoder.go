package transformer

import (
	"errors"
	"slices"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// promptChunk tokens go through the model at a time, which bounds the memory that a long prompt needs.
const promptChunk = 96

// A Decoder continues one text. It caches the keys and values of the tokens that it has read.
type Decoder struct {
	model  *Model
	engine *tensor.Engine
	tape   nn.Tape
	caches []nn.KVCache
	window []int32 // the tokens in the caches
}

// NewDecoder returns a decoder at the start of a text. Each Feed resets the engine.
// If the weights are frozen there, they are packed only once.
func NewDecoder(m *Model, engine *tensor.Engine) *Decoder {
	return &Decoder{model: m, engine: engine, caches: make([]nn.KVCache, len(m.blocks))}
}

// Feed reads tokens, and returns the logits of the next one, which last until the next Feed. An error ends the decoder's use.
//
// A model knows nothing of distances beyond its Positions. A text that outgrows them is read
// afresh from its last half of that many tokens, or from as many of these new ones as fit.
func (d *Decoder) Feed(tokens []int32) (logits []float32, err error) {
	if len(tokens) == 0 {
		return nil, errors.New("there is no token to continue from")
	}
	d.window = append(d.window, tokens...)
	if limit := d.model.config.Positions; len(d.window) > limit {
		d.window = slices.Delete(d.window, 0, len(d.window)-min(max(limit/2, len(tokens)), limit))
		tokens = d.window
		for i := range d.caches {
			d.caches[i].Reset()
		}
	}
	t, last := &d.tape, nn.Value{}
	for chunk := range slices.Chunk(tokens, promptChunk) {
		d.engine.Reset()
		t.Reset(d.engine)
		t.NoGrad()
		if last = t.Slice(d.model.hidden(t, chunk, 1, d.caches), 1, len(chunk)-1, len(chunk)); t.Err() != nil {
			return nil, t.Err()
		}
	}
	return model.Floats(d.model.Logits(t, last)), t.Err()
}
