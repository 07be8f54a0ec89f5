package tokenizer

import (
	"bytes"
	"slices"
)

const (
	// An encoder remembers the tokens of this many words, of up to maxCachedWord bytes each, and then starts afresh.
	maxCachedWords = 1 << 16
	maxCachedWord  = 64
)

// An encoder is one goroutine's stages, and the IDs that have come out of them.
type encoder struct {
	write  stage
	part   bytes.Buffer // what was last read of a stream
	ids    []int32
	err    error
	merger merger
	cache  map[string][]int32
}

func (t *Tokenizer) newEncoder() *encoder {
	e := &encoder{merger: merger{model: &t.model}, cache: map[string][]int32{}}
	if t.plain {
		e.write = e.writeBytes
		return e
	}
	emit := func(id int32) { e.ids = append(e.ids, id) }
	e.write = t.added.split(emit, t.addedNormalized.split(emit, t.preTokenize(e.writeWord)))
	return e
}

// preTokenize joins the pre-tokenisers from the last to the first.
func (t *Tokenizer) preTokenize(next stage) stage {
	for _, build := range slices.Backward(t.preTokenizers) {
		next = build(next)
	}
	return next
}

func (e *encoder) writeBytes(part []byte, _ bool) {
	for _, b := range part {
		e.ids = append(e.ids, int32(b))
	}
}

// writeWord is the last stage. It follows splitWords, so each word comes whole.
func (e *encoder) writeWord(word []byte, _ bool) {
	if e.err != nil {
		return
	}
	if ids, found := e.cache[string(word)]; found {
		e.ids = append(e.ids, ids...)
		return
	}
	start := len(e.ids)
	if e.ids, e.err = e.merger.appendWord(e.ids, word); e.err != nil || len(word) > maxCachedWord {
		return
	}
	if len(e.cache) == maxCachedWords {
		clear(e.cache)
	}
	e.cache[string(word)] = append([]int32(nil), e.ids[start:]...)
}
