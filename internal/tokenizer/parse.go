package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

const (
	// MaxFileSize is the most bytes in a tokenizer.json. Llama 3's has 17 MB.
	MaxFileSize = 256 << 20
	// maxTokens bounds the IDs. Llama 3 has 128,256.
	maxTokens = 1 << 22
)

// file is a tokenizer.json. Its truncation and padding shape a batch and not the tokens, and transformers sets them anew in every call.
type file struct {
	Model         *modelEntry  `json:"model"`
	AddedTokens   []addedEntry `json:"added_tokens"`
	Normalizer    *component   `json:"normalizer"`
	PreTokenizer  *component   `json:"pre_tokenizer"`
	PostProcessor *component   `json:"post_processor"`
	Decoder       *component   `json:"decoder"`
}

// Parse reads a tokenizer.json, and keeps the slice. Its errors leave it to the caller to name the file.
func Parse(text []byte) (*Tokenizer, error) {
	if len(text) > MaxFileSize {
		return nil, fmt.Errorf("the tokeniser has %d bytes, over the limit of %d", len(text), MaxFileSize)
	}
	// Editors on Windows add a byte order mark, which the real library would refuse in an export.
	t := &Tokenizer{file: bytes.TrimPrefix(text, []byte("\ufeff"))}
	var f file
	if err := json.Unmarshal(t.file, &f); err != nil {
		return nil, fmt.Errorf("not a tokenizer.json: %w", err)
	}
	if f.Model == nil {
		return nil, errors.New(`not a tokenizer.json: it has no "model"`)
	}
	if err := f.Model.check(); err != nil {
		return nil, err
	}
	if normalizers := f.Normalizer.flatten(); len(normalizers) > 0 {
		return nil, unsupported("normalizer %.40q", normalizers[0].Type)
	}
	if err := t.readPreTokenizers(f.PreTokenizer.flatten()); err != nil {
		return nil, err
	}
	for _, decoder := range f.Decoder.flatten() {
		if decoder.Type != "ByteLevel" {
			return nil, unsupported("decoder %.40q", decoder.Type)
		}
	}
	vocabulary, err := t.readModel(f.Model)
	if err != nil {
		return nil, err
	}
	if err := t.readAddedTokens(f.AddedTokens, vocabulary); err != nil {
		return nil, err
	}
	if err := t.readPrefix(f.PostProcessor.flatten()); err != nil {
		return nil, err
	}
	return t, nil
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%s is not supported: use byte-level BPE as GPT-2, SmolLM2 and Llama 3 have it", fmt.Sprintf(format, args...))
}
