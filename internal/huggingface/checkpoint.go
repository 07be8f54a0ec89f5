// Package huggingface reads and writes a Llama checkpoint: the folder that the library transformers saves.
//
// A setting that would make that library compute something else than we do is refused by name.
// Errors name the file within the folder, and leave it to the caller to name the folder.
package huggingface

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/models/transformer"
	"github.com/lockstep/lockstep/internal/tokenizer"
)

// A Checkpoint is all that a folder says but the weights.
type Checkpoint struct {
	Config    transformer.Config
	Tokenizer *tokenizer.Tokenizer
	// EndOfText holds the tokens that end a generated text. Each is within the vocabulary.
	EndOfText []int32
	// Companions holds the folder's small files by name. Given to [Write], they keep the special tokens and the chat template. Each is UTF-8.
	Companions map[string][]byte
}

// Read reads a folder's configuration and tokeniser, and touches no file of weights.
func Read(files Files) (c Checkpoint, err error) {
	if c.Companions, err = readCompanions(files); err != nil {
		return Checkpoint{}, err
	}
	if c.Config, err = parseConfig(c.Companions[configName]); err != nil {
		return Checkpoint{}, fmt.Errorf("%s: %w", configName, err)
	}
	if c.EndOfText, err = endOfText(c.Companions, c.Config.Vocabulary); err != nil {
		return Checkpoint{}, err
	}
	if files[tokenizerName] == nil {
		return Checkpoint{}, errNoTokenizer
	}
	text, err := files.read(tokenizerName, tokenizer.MaxFileSize)
	if err != nil {
		return Checkpoint{}, err
	}
	if c.Tokenizer, err = tokenizer.Parse(text); err != nil {
		return Checkpoint{}, fmt.Errorf("%s: %w", tokenizerName, err)
	}
	if c.Tokenizer.Size() > c.Config.Vocabulary {
		return Checkpoint{}, fmt.Errorf("%s has %d tokens, but vocab_size in %s is only %d", tokenizerName, c.Tokenizer.Size(), configName, c.Config.Vocabulary)
	}
	for _, name := range []string{tokenizerConfigName, specialTokensName} {
		if err := checkTokenizerSettings(c.Companions[name], c.Tokenizer); err != nil {
			return Checkpoint{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	return c, nil
}

var errNoTokenizer = errors.New(tokenizerName + " is missing: save the model's tokeniser into the folder too, with save_pretrained")

// readCompanions checks the JSON files now, so that a run does not learn at its export that one is broken.
func readCompanions(files Files) (map[string][]byte, error) {
	if files[configName] == nil {
		return nil, errNoConfig
	}
	companions := map[string][]byte{}
	for _, name := range companionNames {
		if files[name] == nil {
			continue
		}
		text, err := files.read(name, maxSmallFile)
		if err != nil {
			return nil, err
		}
		if name != chatTemplateName {
			if _, err := parseObject(text); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		companions[name] = text
	}
	return companions, nil
}

// endOfText prefers the generation's configuration to the model's, as transformers does.
func endOfText(companions map[string][]byte, vocabulary int) ([]int32, error) {
	const key, llamaDefault = "eos_token_id", "2"
	name := generationName
	generation, _ := parseObject(companions[name]) // The file may be absent.
	value := generation[key]
	if isNull(value) {
		name = configName
		config, _ := parseObject(companions[name]) // It has been checked.
		value = json.RawMessage(cmp.Or(string(config[key]), llamaDefault))
	}
	var ids []int32
	if json.Unmarshal(value, &ids) != nil {
		ids = make([]int32, 1)
		if json.Unmarshal(value, &ids[0]) != nil {
			return nil, fmt.Errorf("%s: %s must be a token's ID or a list of them, got %s", name, key, show(value))
		}
	}
	// A model cannot generate an ID that it lacks.
	return slices.DeleteFunc(ids, func(id int32) bool { return id < 0 || int(id) >= vocabulary }), nil
}
