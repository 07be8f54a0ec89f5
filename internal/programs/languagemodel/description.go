// Package languagemodel is a language model with its tokeniser: building one for training, storing and
// loading it, generating text, and measuring its loss. Packages train and language both stand on it.
package languagemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/data/corpus"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/tokenizer"
)

// metadataTokenizer holds the text of a tokenizer.json. It is absent where tokens are bytes.
const metadataTokenizer = "tokenizer"

// A Description is all of a model but its weights.
type Description struct {
	Keys      models.Keys          `json:"model"`
	Tokenizer *tokenizer.Tokenizer `json:"-"`
	// EndOfText has the tokens at which generation stops. The first separates documents.
	EndOfText []int32 `json:"end_of_text,omitempty"`
	// Companions are the small files of the checkpoint that the model began as, such as its chat template. An export keeps them.
	Companions map[string]string `json:"companions,omitempty"`
}

// endOfTextNames are how the usual tokenisers spell that token. A tokenizer.json does not say which it is.
var endOfTextNames = []string{"<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>"}

// UseTokenizer gives the model a tokeniser that comes without a configuration.
func (d *Description) UseTokenizer(t *tokenizer.Tokenizer) {
	d.Tokenizer, d.EndOfText = t, nil
	for _, name := range endOfTextNames {
		if ids, err := t.Encode([]byte(name)); err == nil && len(ids) == 1 {
			d.EndOfText = append(d.EndOfText, ids[0])
		}
	}
}

// Encoder returns the reader of the model's texts. Between two documents it puts the end-of-text
// token and whatever begins a text, or an empty line if the model has no such token.
func (d Description) Encoder() corpus.Encoder {
	e := corpus.Encoder{Tokenizer: d.Tokenizer}
	if len(d.EndOfText) > 0 && int(d.EndOfText[0]) < d.Tokenizer.Size() {
		e.Separator = slices.Concat(d.EndOfText[:1], d.Tokenizer.Prefix())
	} else {
		e.Separator, _ = d.Tokenizer.Encode([]byte("\n\n")) // It fails only on text that is not UTF-8.
	}
	return e
}

// Metadata returns the description as a run and an exported file store it.
func (d Description) Metadata() (map[string]string, error) {
	d.Keys.Freeze = nil // It concerns training alone.
	text, err := json.Marshal(d)
	metadata := map[string]string{predictor.MetadataLanguage: string(text)}
	if d.Tokenizer != tokenizer.Bytes() {
		metadata[metadataTokenizer] = string(d.Tokenizer.JSON())
	}
	return metadata, err
}

// Describes reports whether the metadata are those of a language model.
func Describes(metadata map[string]string) bool { return metadata[predictor.MetadataLanguage] != "" }

// KeysOf returns the keys in a language model's metadata, and none for any other.
func KeysOf(metadata map[string]string) models.Keys {
	var d Description
	_ = json.Unmarshal([]byte(metadata[predictor.MetadataLanguage]), &d) // Loading the model names a fault.
	return d.Keys
}

func describedBy(metadata map[string]string) (d Description, err error) {
	if !Describes(metadata) {
		return Description{}, errors.New(`holds no language model: one is trained with data.task = "language"`)
	}
	if err := jobkey.DecodeStored([]byte(metadata[predictor.MetadataLanguage]), &d); err != nil {
		return Description{}, fmt.Errorf("the model's description: %w", err)
	}
	if slices.ContainsFunc(d.EndOfText, func(id int32) bool { return id < 0 }) {
		return Description{}, fmt.Errorf("the model's description has the end-of-text tokens %v", d.EndOfText)
	}
	d.Tokenizer = tokenizer.Bytes()
	if text, ok := metadata[metadataTokenizer]; ok {
		if d.Tokenizer, err = tokenizer.Parse([]byte(text)); err != nil {
			return Description{}, fmt.Errorf("the model's tokeniser: %w", err)
		}
	}
	return d, nil
}

// EncoderOf returns what turned the texts of a job with this metadata into tokens.
func EncoderOf(metadata map[string]string) (corpus.Encoder, error) {
	d, err := describedBy(metadata)
	if err != nil {
		return corpus.Encoder{}, err
	}
	return d.Encoder(), nil
}
