package huggingface

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// settings is a JSON object that is being written.
type settings map[string]any

// smallFiles returns every file of an export but the weights.
func (c Checkpoint) smallFiles() (map[string][]byte, error) {
	switch {
	case c.Config.LoRA != 0:
		return nil, errors.New("the model's adapters have not been merged")
	case c.Config.Width%c.Config.Heads != 0:
		return nil, fmt.Errorf("transformers needs a width that the heads divide, and this model has %d and %d", c.Config.Width, c.Config.Heads)
	case c.Tokenizer.Size() > c.Config.Vocabulary:
		return nil, fmt.Errorf("the tokeniser has %d tokens, but the model only %d", c.Tokenizer.Size(), c.Config.Vocabulary)
	}
	files := map[string][]byte{tokenizerName: c.Tokenizer.JSON()}
	for _, name := range companionNames {
		if text, found := c.Companions[name]; found {
			files[name] = text
		}
	}
	for name, build := range map[string]func(source object) settings{configName: c.modelSettings, tokenizerConfigName: c.tokenizerSettings} {
		var source object
		var err error
		if text, found := c.Companions[name]; found {
			if source, err = parseObject(text); err != nil {
				return nil, fmt.Errorf("the source's %s: %w", name, err)
			}
		}
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(build(source)); err != nil {
			return nil, err
		}
		files[name] = text.Bytes()
	}
	return files, nil
}

// modelSettings spells the dtype and the rotary positions for both transformers 4 and 5.
func (c Checkpoint) modelSettings(source object) settings {
	s := settings{
		"architectures":           []string{"LlamaForCausalLM"},
		"model_type":              "llama",
		"vocab_size":              c.Config.Vocabulary,
		"num_hidden_layers":       c.Config.Layers,
		"hidden_size":             c.Config.Width,
		"num_attention_heads":     c.Config.Heads,
		"num_key_value_heads":     c.Config.KVHeads,
		"head_dim":                c.Config.HeadSize,
		"intermediate_size":       c.Config.Inner,
		"max_position_embeddings": c.Config.Positions,
		"rms_norm_eps":            pythonFloat(c.Config.NormEps),
		"rope_theta":              pythonFloat(c.Config.RopeTheta),
		"rope_parameters":         settings{"rope_type": "default", "rope_theta": pythonFloat(c.Config.RopeTheta)},
		"tie_word_embeddings":     !c.Config.Untied,
		"hidden_act":              "silu",
		"attention_bias":          false,
		"mlp_bias":                false,
		"dtype":                   "float32",
		"torch_dtype":             "float32",
		// Left out, these two would be 1 and 2.
		"bos_token_id": nil,
		"eos_token_id": nil,
	}
	if prefix := c.Tokenizer.Prefix(); len(prefix) > 0 {
		s["bos_token_id"] = prefix[0]
	}
	if len(c.EndOfText) == 1 {
		s["eos_token_id"] = c.EndOfText[0]
	} else if len(c.EndOfText) > 1 {
		s["eos_token_id"] = c.EndOfText
	}
	for _, key := range []string{"bos_token_id", "eos_token_id", "pad_token_id"} {
		if !isNull(source[key]) {
			s[key] = source[key]
		}
	}
	return s
}

// pythonFloat writes a number so that Python reads a float. transformers 5 checks the type.
func pythonFloat(value float64) json.Number {
	text := strconv.FormatFloat(value, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return json.Number(text)
}

// tokenizerSettings makes AutoTokenizer take tokenizer.json as it is. A class such as GPT2Tokenizer would put its own pre-tokeniser in the file's place.
func (c Checkpoint) tokenizerSettings(source object) settings {
	s := settings{"model_max_length": c.Config.Positions, "model_input_names": []string{"input_ids", "attention_mask"}}
	// Naming an ordinary token here would make it a special one, and change how texts are cut.
	for key, ids := range map[string][]int32{"bos_token": c.Tokenizer.Prefix(), "eos_token": c.EndOfText} {
		if len(ids) > 0 && c.Tokenizer.HasAdded(string(c.Tokenizer.Decode(ids[0]))) {
			s[key] = string(c.Tokenizer.Decode(ids[0]))
		}
	}
	for key, value := range source {
		s[key] = value
	}
	delete(s, "auto_map")
	s["tokenizer_class"] = "PreTrainedTokenizerFast"
	s["add_prefix_space"] = c.Tokenizer.AddsPrefixSpace()
	s["clean_up_tokenization_spaces"] = false
	return s
}
