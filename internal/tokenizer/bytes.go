package tokenizer

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// Bytes returns the tokeniser of 256 tokens whose IDs are the text's bytes.
func Bytes() *Tokenizer { return byteTokenizer() }

var byteTokenizer = sync.OnceValue(func() *Tokenizer {
	t := &Tokenizer{plain: true}
	var entries []string
	for b, character := range alphabet {
		t.texts = append(t.texts, []byte{byte(b)})
		// Go and JSON quote the alphabet's characters alike.
		entries = append(entries, fmt.Sprintf("%s: %d", strconv.Quote(string(character)), b))
	}
	t.file = fmt.Appendf(nil, bytesFile, strings.Join(entries, ", "))
	return t
})

// bytesFile is byte-level BPE with no merges.
const bytesFile = `{
  "version": "1.0",
  "truncation": null,
  "padding": null,
  "added_tokens": [],
  "normalizer": null,
  "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false},
  "post_processor": null,
  "decoder": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false},
  "model": {"type": "BPE", "vocab": {%s}, "merges": []}
}
`

// A tokenizer.json spells each byte as a visible character: itself in Latin-1 if that is one, and otherwise the next from U+0100 on.
var alphabet, alphabetBytes = func() (characters [256]rune, bytes map[rune]byte) {
	bytes = map[rune]byte{}
	spare := rune(0x100)
	for b := range rune(256) {
		characters[b] = b
		if b <= ' ' || b >= 0x7f && b <= 0xa0 || b == 0xad {
			characters[b] = spare
			spare++
		}
		bytes[characters[b]] = byte(b)
	}
	return characters, bytes
}()

// unspell returns the bytes that a token of the vocabulary stands for. A token with other characters stands for itself, and no word merges into it.
func unspell(token string) (text []byte, inAlphabet bool) {
	text = make([]byte, 0, len(token))
	for _, character := range token {
		b, found := alphabetBytes[character]
		if !found {
			return []byte(token), false
		}
		text = append(text, b)
	}
	return text, true
}
