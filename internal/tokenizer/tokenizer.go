// Package tokenizer turns text into token IDs and back: bytes, or the byte-level BPE of a Hugging Face tokenizer.json.
//
// The IDs are those of the library tokenizers, and a file with a setting that is not implemented here is refused.
// That library takes only UTF-8. Here a byte that is not UTF-8 is encoded like punctuation, and decodes to itself.
package tokenizer

import (
	"errors"
	"io"
	"sync"
)

// MaxWord is the most bytes that are merged as one word. A longer run of letters, of spaces or of punctuation is cut there,
// which bounds a stream's memory. No text is lost, but the tokens at such a cut may differ from the real library's.
const MaxWord = 1 << 20

// A Tokenizer is safe for concurrent use. The slices that Decode, Prefix and JSON return are shared, and must not be changed.
type Tokenizer struct {
	file   []byte
	plain  bool     // each byte is its own ID
	texts  [][]byte // by ID
	prefix []int32

	// The real library looks for the added tokens that are not "normalized" first, and for the others in what is left.
	added, addedNormalized addedTokens
	preTokenizers          []func(next stage) stage
	prefixSpace            bool
	model                  bpe

	encoders sync.Pool // keeps the caches of words between calls
}

// Size returns the highest ID plus one.
func (t *Tokenizer) Size() int { return len(t.texts) }

// Prefix returns the tokens that the real library puts before a prompt, such as Llama 3's <|begin_of_text|>.
func (t *Tokenizer) Prefix() []int32 { return t.prefix }

// HasAdded reports whether a token is matched in the raw text, as the special tokens are.
func (t *Tokenizer) HasAdded(token string) bool {
	return t.added.has(token) || t.addedNormalized.has(token)
}

// AddsPrefixSpace reports whether the file sets add_prefix_space.
func (t *Tokenizer) AddsPrefixSpace() bool { return t.prefixSpace }

// JSON returns the tokeniser as a tokenizer.json.
func (t *Tokenizer) JSON() []byte { return t.file }

// Decode returns a token's bytes, which may be only a part of a character. It returns nil for an ID that has no token.
func (t *Tokenizer) Decode(id int32) []byte {
	if id < 0 || int(id) >= len(t.texts) {
		return nil
	}
	return t.texts[id]
}

// Encode returns the IDs of a text. It adds no special token, but matches those that the text spells.
// It fails only on text that is not UTF-8, if the tokeniser lacks one of its bytes.
func (t *Tokenizer) Encode(text []byte) ([]int32, error) {
	e := t.encoder()
	if e.write(text, true); e.err != nil {
		return nil, e.err
	}
	ids := e.ids
	t.release(e)
	return ids, nil
}

// EncodeStream gives emit the IDs that Encode would return for all of r, some at a time and in bounded memory.
// The slice is valid only during the call.
func (t *Tokenizer) EncodeStream(r io.Reader, emit func(ids []int32) error) error {
	return t.encodeParts(r, MaxWord, emit)
}

func (t *Tokenizer) encodeParts(r io.Reader, size int64, emit func(ids []int32) error) error {
	e := t.encoder()
	for last := false; !last; {
		e.part.Reset()
		_, err := io.CopyN(&e.part, r, size)
		if last = errors.Is(err, io.EOF); err != nil && !last {
			return err
		}
		if e.write(e.part.Bytes(), last); e.err != nil {
			return e.err
		}
		if len(e.ids) > 0 {
			if err := emit(e.ids); err != nil {
				return err
			}
		}
		e.ids = e.ids[:0]
	}
	t.release(e)
	return nil
}

func (t *Tokenizer) encoder() *encoder {
	if e, found := t.encoders.Get().(*encoder); found {
		return e
	}
	return t.newEncoder()
}

// release takes back an encoder that has finished its text. One that failed may hold a part of its text, and is dropped.
func (t *Tokenizer) release(e *encoder) {
	e.ids = nil
	t.encoders.Put(e)
}
