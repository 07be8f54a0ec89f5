package huggingface

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
)

// withSettings returns the fixture "tied" with some keys of its config.json replaced.
func withSettings(t *testing.T, keys string) Files {
	t.Helper()
	config, err := parseObject(readFile(t, "testdata", "tied", configName))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte("{"+keys+"}"), &config))
	text, err := json.Marshal(config)
	require.NoError(t, err)
	files := open(t, "testdata", "tied")
	files[configName] = inMemory(text)
	return files
}

func TestSettingsAreRefusedByName(t *testing.T) {
	for keys, want := range map[string]string{
		`"model_type": "qwen2"`:                                  `config.json: model_type = "qwen2" is not supported`,
		`"model_type": null`:                                     "model_type is missing",
		`"architectures": ["LlamaForSequenceClassification"]`:    "LlamaForSequenceClassification",
		`"auto_map": {"AutoModel": "own.Model"}`:                 "auto_map",
		`"attention_bias": true`:                                 "attention_bias = true",
		`"mlp_bias": true`:                                       "mlp_bias = true",
		`"hidden_act": "gelu\u009b"`:                             `hidden_act = "gelu\u009b"`,
		`"attention_dropout": 0.1`:                               "attention_dropout = 0.1",
		`"sliding_window": 32`:                                   "sliding_window = 32",
		`"layer_types": ["full_attention", "sliding_attention"]`: "layer_types",
		`"quantization_config": {"bits": 4}`:                     `quantization_config = {"bits":4}`,
		`"partial_rotary_factor": 0.5`:                           "partial_rotary_factor = 0.5",
		`"rope_interleaved": true`:                               "rope_interleaved",
		`"rope_scaling": {"factor": 8.0, "rope_type": "llama3"}`: `rope_scaling.rope_type = "llama3"`,
		`"rope_scaling": {"factor": 2.0, "type": "linear"}`:      `rope_scaling.type = "linear"`,
		`"rope_scaling": 2`:                                      "rope_scaling: not a JSON object",
		`"rope_parameters": {"rope_type": "yarn"}`:               `rope_parameters.rope_type = "yarn"`,
		`"rope_parameters": {"partial_rotary_factor": 0.5}`:      "rope_parameters.partial_rotary_factor",
		`"rope_parameters": {"rope_theta": "1"}`:                 `rope_parameters.rope_theta must be a number, got "1"`,
		`"tie_word_embeddings": "yes"`:                           "tie_word_embeddings",
		`"hidden_size": 16.5`:                                    "hidden_size must be a whole number, got 16.5",
		`"num_attention_heads": 0`:                               "num_attention_heads must be from 1",
		`"num_key_value_heads": 3`:                               "num_key_value_heads must divide",
		`"num_hidden_layers": 1000000000000`:                     "num_hidden_layers must be from 1",
		`"rms_norm_eps": 0`:                                      "rms_norm_eps must be above 0",
		`"vocab_size": 300`:                                      "tokenizer.json has 420 tokens, but vocab_size",
		`"intermediate_size": 32`:                                "has the shape [16 24], but config.json calls for [16 32]",
		`"num_hidden_layers": 1`:                                 `"model.layers.1.input_layernorm.weight" is no part`,
		`"num_hidden_layers": 3`:                                 "lack model.layers.2.input_layernorm.weight and 8 more",
		`"tie_word_embeddings": false`:                           "lack lm_head.weight, and config.json does not set tie_word_embeddings",
	} {
		_, _, err := readAndLoad(withSettings(t, keys))
		assert.ErrorContains(t, err, want, keys)
	}
}

func TestTokenizerSettingsThatChangeNoTokenAreTaken(t *testing.T) {
	files := open(t, "testdata", "sharded")
	files[tokenizerConfigName] = inMemory([]byte(`{
		"add_prefix_space": false, "add_bos_token": true, "split_special_tokens": false, "unk_token": null, "pad_token": "",
		"bos_token": {"__type": "AddedToken", "content": "<|begin|>", "lstrip": false}, "extra_special_tokens": {},
		"additional_special_tokens": ["<|end|>"], "added_tokens_decoder": {"1": {"content": "<|end|>", "special": true}}
	}`))
	_, err := Read(files)
	assert.NoError(t, err)
}

func TestAHugeShapeIsRefusedBeforeItIsAllocated(t *testing.T) {
	files := withSettings(t, `"hidden_size": 1024, "vocab_size": 1000000`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _, err := readAndLoad(files)
	runtime.ReadMemStats(&after)
	assert.ErrorContains(t, err, "calls for [1000000 1024]")
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(10<<20))
}

func TestBadTensorsAreRefusedByName(t *testing.T) {
	const norm = "model.norm.weight"
	filled := func(dtype tensor.DType, value float64, dims ...int) tensor.Tensor {
		one, err := tensor.Cast(tensor.Scalar(value), dtype)
		require.NoError(t, err)
		all, err := one.BroadcastTo(dims...)
		require.NoError(t, err)
		return all
	}
	for _, c := range []struct {
		name  string
		value tensor.Tensor
		want  string
	}{
		{norm, filled(tensor.Int8, 1, 16), `has the dtype "I8"`},
		{norm, filled(tensor.Float32, math.NaN(), 16), "holds NaN"},
		{norm, filled(tensor.BFloat16, math.Inf(-1), 16), "holds -Inf"},
		{outputName, filled(tensor.Float32, 1, 420, 16), "differs from the tensor that it is tied to"},
		{"model.layers.0.self_attn.q_proj.bias", filled(tensor.Float32, 0, 16), `q_proj.bias" is no part`},
	} {
		files := open(t, "testdata", "tied")
		editWeights(t, files, weightsName, func(w map[string]tensor.Tensor) { w[c.name] = c.value })
		_, _, err := readAndLoad(files)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestBrokenFoldersAreRefusedByName(t *testing.T) {
	const first, second = "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"
	index, shard := readFile(t, "testdata", "sharded", indexName), readFile(t, "testdata", "sharded", second)
	indexWith := func(name string) []byte { return bytes.Replace(index, []byte(first), []byte(name), 1) }
	pointer := []byte("version https://git-lfs.github.com/spec/v1\n")
	type edits map[string][]byte // nil removes the file
	for _, c := range []struct {
		edits edits
		want  string
	}{
		{edits{configName: nil}, "config.json is missing"},
		{edits{configName: []byte("{\n\"a\": 1,\n}")}, "config.json: not JSON at line 3"},
		{edits{configName: {}}, "config.json: not JSON"},
		{edits{configName: []byte("\xff\xfe{\x00")}, "config.json is not UTF-8"},
		{edits{tokenizerConfigName: []byte("[]")}, "tokenizer_config.json: not a JSON object"},
		{edits{tokenizerConfigName: []byte(`{"add_prefix_space": true}`)}, "tokenizer_config.json: add_prefix_space = true is not supported"},
		{edits{tokenizerConfigName: []byte(`{"split_special_tokens": true}`)}, "split_special_tokens = true is not supported"},
		{edits{tokenizerConfigName: []byte(`{"additional_special_tokens": ["<|end|>", "<|end|>s"]}`)}, `"additional_special_tokens" names "<|end|>s"`},
		{edits{tokenizerConfigName: []byte(`{"added_tokens_decoder": {"7": {"content": "the"}}}`)}, `"added_tokens_decoder" names "the"`},
		{edits{specialTokensName: []byte(`{"pad_token": {"content": "[PAD]"}}`)}, `special_tokens_map.json: "pad_token" names "[PAD]"`},
		{edits{chatTemplateName: make([]byte, maxSmallFile+1)}, "chat_template.jinja has 8388609 bytes"},
		{edits{generationName: []byte(`{"eos_token_id": "x"}`)}, "generation_config.json: eos_token_id must be"},
		{edits{tokenizerName: nil}, "tokenizer.json is missing"},
		{edits{tokenizerName: []byte(`{"model": {"type": "Unigram"}}`)}, `tokenizer.json: the model type "Unigram"`},
		{edits{tokenizerName: pointer}, "tokenizer.json is only a pointer of Git LFS"},
		{edits{adapterName: []byte("{}")}, "a PEFT adapter is not supported"},
		{edits{indexName: nil}, "there is neither model.safetensors nor"},
		{edits{indexName: nil, "pytorch_model.bin": {}}, "pytorch_model.bin is not supported"},
		{edits{indexName: []byte("{}")}, "weight_map must name"},
		{edits{indexName: indexWith("../" + first)}, "must be the plain name"},
		{edits{indexName: indexWith("/" + first)}, "must be the plain name"},
		{edits{indexName: indexWith(`..\\` + first)}, "must be the plain name"},
		{edits{indexName: indexWith(second)}, "is not listed under this shard"},
		{edits{second: nil}, second + " is missing"},
		{edits{second: pointer}, second + " is only a pointer of Git LFS"},
		{edits{second: shard[:len(shard)-1]}, second + ": the header describes"},
		{edits{second: bytes.Replace(shard, []byte(`"BF16"`), []byte(` "F32"`), 1)}, "bytes, but has"},
	} {
		path := copyFixture(t, "sharded")
		for name, text := range c.edits {
			if text == nil {
				require.NoError(t, os.Remove(filepath.Join(path, name)))
			} else {
				require.NoError(t, os.WriteFile(filepath.Join(path, name), text, 0o666))
			}
		}
		folder, err := Open(path)
		if err == nil {
			_, _, err = readAndLoad(folder.Files)
			require.NoError(t, folder.Close())
		}
		assert.ErrorContains(t, err, c.want)
	}
}

// FuzzFolder replaces one file of a folder. What loads must export, unless transformers forbids its shape.
func FuzzFolder(f *testing.F) {
	files := open(f, "testdata", "sharded")
	names := []string{configName, generationName, tokenizerConfigName, indexName, "model-00002-of-00002.safetensors"}
	for i, name := range names {
		f.Add(uint8(i), readFile(f, "testdata", "sharded", name))
	}
	f.Fuzz(func(t *testing.T, which uint8, text []byte) {
		edited := maps.Clone(files)
		edited[names[int(which)%len(names)]] = inMemory(text)
		c, _, err := readAndLoad(edited)
		if err != nil {
			require.NotContains(t, err.Error(), "\n")
			return
		}
		small, err := c.smallFiles()
		require.Equal(t, c.Config.Width%c.Config.Heads == 0, err == nil)
		if err == nil {
			config, err := parseConfig(small[configName])
			require.NoError(t, err)
			require.Equal(t, c.Config, config)
		}
	})
}
