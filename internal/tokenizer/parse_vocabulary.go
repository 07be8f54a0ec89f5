package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// modelEntry leaves the vocabulary and the merges raw until the type is known, as their form depends on it.
type modelEntry struct {
	Type         string          `json:"type"`
	Dropout      float64         `json:"dropout"`
	Unknown      *string         `json:"unk_token"`
	FuseUnknown  bool            `json:"fuse_unk"`
	Prefix       string          `json:"continuing_subword_prefix"`
	Suffix       string          `json:"end_of_word_suffix"`
	ByteFallback bool            `json:"byte_fallback"`
	IgnoreMerges bool            `json:"ignore_merges"`
	Vocabulary   json.RawMessage `json:"vocab"`
	Merges       json.RawMessage `json:"merges"`
}

func (m *modelEntry) check() error {
	switch {
	case m.Type != "BPE" && m.Type != "": // Old files give no type.
		return unsupported("the model type %.40q", m.Type)
	case m.Merges == nil:
		return unsupported("a model without merges")
	case m.ByteFallback:
		return unsupported("BPE with byte_fallback, as SentencePiece has it,")
	case m.Dropout != 0:
		return unsupported("BPE with dropout")
	case m.Prefix != "":
		return unsupported("BPE with a continuing_subword_prefix")
	case m.Suffix != "":
		return unsupported("BPE with an end_of_word_suffix")
	}
	return nil
}

// readModel returns the vocabulary, as the file spells it.
func (t *Tokenizer) readModel(m *modelEntry) (map[string]int32, error) {
	var vocabulary map[string]int32
	if err := json.Unmarshal(m.Vocabulary, &vocabulary); err != nil || len(vocabulary) == 0 {
		return nil, errors.New("model.vocab must give each token an ID, and have at least one")
	}
	t.model = bpe{unknown: none, fuseUnknown: m.FuseUnknown, wholeWords: map[string]int32{}}
	for _, token := range slices.Sorted(maps.Keys(vocabulary)) {
		text, inAlphabet := unspell(token)
		if err := t.define(vocabulary[token], text); err != nil {
			return nil, fmt.Errorf("model.vocab: %w", err)
		}
		if m.IgnoreMerges && inAlphabet {
			t.model.wholeWords[string(text)] = vocabulary[token]
		}
	}
	for b, character := range alphabet {
		t.model.byteIDs[b] = none
		if id, found := vocabulary[string(character)]; found {
			t.model.byteIDs[b] = id
		}
	}
	if m.Unknown != nil {
		id, found := vocabulary[*m.Unknown]
		if found {
			t.model.unknown = id
		} else if slices.Contains(t.model.byteIDs[:], none) {
			return nil, fmt.Errorf("model.unk_token %.40q is not in the vocabulary", *m.Unknown)
		}
	}
	return vocabulary, t.readMerges(m.Merges, vocabulary)
}

func (t *Tokenizer) define(id int32, text []byte) error {
	if id < 0 || id >= maxTokens {
		return fmt.Errorf("the ID of %.40q must be from 0 to %d, got %d", text, maxTokens-1, id)
	}
	if other := t.Decode(id); other != nil {
		return fmt.Errorf("%.40q and %.40q both have the ID %d", other, text, id)
	}
	if missing := int(id) + 1 - len(t.texts); missing > 0 {
		t.texts = append(t.texts, make([][]byte, missing)...)
	}
	t.texts[id] = slices.Clip(text)
	return nil
}

// readMerges takes both spellings: ["a", "b"], and "a b" of older files.
func (t *Tokenizer) readMerges(raw json.RawMessage, vocabulary map[string]int32) error {
	var pairs [][]string
	if json.Unmarshal(raw, &pairs) != nil {
		var lines []string
		if json.Unmarshal(raw, &lines) != nil {
			return errors.New("model.merges must be a list of pairs of tokens")
		}
		pairs = nil
		for _, line := range lines {
			if !strings.HasPrefix(line, "#version") {
				pairs = append(pairs, strings.SplitN(line, " ", 3))
			}
		}
	}
	t.model.merges = make(map[[2]int32]merge, len(pairs))
	for rank, pair := range pairs {
		if len(pair) != 2 {
			return fmt.Errorf("model.merges: merge %d is not a pair of tokens", rank+1)
		}
		var ids [3]int32
		for i, token := range [...]string{pair[0], pair[1], pair[0] + pair[1]} {
			id, found := vocabulary[token]
			if !found {
				return fmt.Errorf("model.merges: merge %d needs the token %.40q, which is not in the vocabulary", rank+1, token)
			}
			ids[i] = id
		}
		t.model.merges[[2]int32{ids[0], ids[1]}] = merge{int32(rank), ids[2]}
	}
	return nil
}

type addedEntry struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	LeftStrip  bool   `json:"lstrip"`
	RightStrip bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
}

func (a addedEntry) check() error {
	switch {
	case a.SingleWord:
		return unsupported("single_word on the added token %.40q", a.Content)
	case a.LeftStrip:
		return unsupported("lstrip on the added token %.40q", a.Content)
	case a.RightStrip:
		return unsupported("rstrip on the added token %.40q", a.Content)
	case a.Content == "" || len(a.Content) > maxAddedToken:
		return fmt.Errorf("the added token %d must have from 1 to %d bytes, got %d", a.ID, maxAddedToken, len(a.Content))
	}
	return nil
}

// readAddedTokens refuses a file whose IDs the real library would not keep. That numbers new tokens in order, whatever the file says.
func (t *Tokenizer) readAddedTokens(entries []addedEntry, vocabulary map[string]int32) error {
	next := int32(len(vocabulary))
	seen := map[string]bool{}
	for _, a := range entries {
		if err := a.check(); err != nil {
			return err
		}
		if seen[a.Content] {
			return fmt.Errorf("the added token %.40q comes twice", a.Content)
		}
		seen[a.Content] = true
		id, known := vocabulary[a.Content]
		if !known {
			id = next
		}
		if a.ID != id {
			return fmt.Errorf("the added token %.40q has the ID %d, where the library tokenizers would give it %d: save the file again with that library", a.Content, a.ID, id)
		}
		if !known {
			if err := t.define(id, []byte(a.Content)); err != nil {
				return fmt.Errorf("added_tokens: %w", err)
			}
		}
		next = max(next, id+1)
		if a.Normalized {
			t.addedNormalized.add(a.Content, id)
		} else {
			t.added.add(a.Content, id)
		}
	}
	return nil
}
