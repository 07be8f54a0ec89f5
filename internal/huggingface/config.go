package huggingface

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models/transformer"
)

// fixedSettings lists the keys that would change the model, each with the JSON values at which it does not. Null is always allowed.
// Any other key that parseConfig does not read is one that LlamaForCausalLM does not compute with either.
var fixedSettings = []struct {
	key     string
	allowed []string
}{
	{"model_type", []string{`"llama"`}},
	{"architectures", []string{`["LlamaForCausalLM"]`, `["LLaMAForCausalLM"]`}},
	{"auto_map", []string{`{}`}},
	{"quantization_config", nil},
	{"compression_config", nil},
	{"transformers_weights", []string{`"model.safetensors"`, `"model.safetensors.index.json"`}},
	{"hidden_act", []string{`"silu"`, `"swish"`}},
	{"attention_bias", []string{"false"}},
	{"mlp_bias", []string{"false"}},
	{"attention_dropout", []string{"0"}},
	{"partial_rotary_factor", []string{"1"}},
	{"rope_interleaved", []string{"false"}},
	{"sliding_window", nil},
	{"use_sliding_window", []string{"false"}},
	{"attention_chunk_size", nil},
	{"attn_logit_softcapping", nil},
	{"final_logit_softcapping", nil},
	{"num_kv_shared_layers", []string{"0"}},
	{"per_layer_config", []string{`{}`}},
	{"pruned_heads", []string{`{}`}},
	{"is_causal", []string{"true"}},
	{"is_encoder_decoder", []string{"false"}},
	{"add_cross_attention", []string{"false"}},
	{"tie_word_embeddings", []string{"true", "false"}},
}

// configKeys translates the keys that [transformer.Config.Check] blames.
var configKeys = map[string]string{
	"model.vocabulary": "vocab_size",
	"model.layers":     "num_hidden_layers",
	"model.width":      "hidden_size",
	"model.heads":      "num_attention_heads",
	"model.kv_heads":   "num_key_value_heads",
	"model.head_size":  "head_dim",
	"model.inner":      "intermediate_size",
	"model.context":    "max_position_embeddings",
	"model.rope_theta": "rope_theta",
	"model.norm_eps":   "rms_norm_eps",
}

// parseConfig reads the config.json of transformers 4 or 5.
func parseConfig(text []byte) (transformer.Config, error) {
	// These are the defaults of LlamaConfig, which a file may leave out.
	c := transformer.Config{Vocabulary: 32000, Layers: 32, Width: 4096, Heads: 32, Inner: 11008, Positions: 2048, RopeTheta: 10000, NormEps: 1e-6}
	o, err := parseObject(text)
	if err != nil {
		return c, err
	}
	if err := cmp.Or(
		checkSettings(o),
		number(o, "vocab_size", &c.Vocabulary),
		number(o, "num_hidden_layers", &c.Layers),
		number(o, "hidden_size", &c.Width),
		number(o, "num_attention_heads", &c.Heads),
		number(o, "intermediate_size", &c.Inner),
		number(o, "max_position_embeddings", &c.Positions),
		number(o, "rms_norm_eps", &c.NormEps),
		readRope(o, &c.RopeTheta),
	); err != nil {
		return c, err
	}
	c.KVHeads, c.HeadSize, c.Untied = c.Heads, c.Width/max(c.Heads, 1), string(o["tie_word_embeddings"]) != "true"
	err = cmp.Or(number(o, "num_key_value_heads", &c.KVHeads), number(o, "head_dim", &c.HeadSize), c.Check())
	// The key is this file's, and must not be taken for one of a job.
	if blamed, ok := errors.AsType[*jobkey.Error](err); ok {
		err = fmt.Errorf("%s %s", cmp.Or(configKeys[blamed.Key], blamed.Key), blamed.Problem)
	}
	return c, err
}

func checkSettings(o object) error {
	if isNull(o["model_type"]) {
		return errors.New(`model_type is missing, and must be "llama"`)
	}
	for _, setting := range fixedSettings {
		if value := o[setting.key]; !isNull(value) && !slices.Contains(setting.allowed, canonical(value)) {
			return unsupported(setting.key, value, append(slices.Clip(setting.allowed), "null")[0])
		}
	}
	var layers []string
	if value := o["layer_types"]; !isNull(value) {
		if json.Unmarshal(value, &layers) != nil || slices.ContainsFunc(layers, func(kind string) bool { return kind != "full_attention" }) {
			return unsupported("layer_types", value, `"full_attention"`)
		}
	}
	return nil
}

// readRope takes the base of the rotary positions from the top, as in version 4, or from the table of version 5.
func readRope(o object, theta *float64) error {
	if err := number(o, "rope_theta", theta); err != nil {
		return err
	}
	top := *theta
	for _, table := range []string{"rope_parameters", "rope_scaling"} {
		if isNull(o[table]) || compact(o[table]) == "{}" {
			continue
		}
		rope, err := parseObject(o[table])
		if err != nil {
			return fmt.Errorf("%s: %w", table, err)
		}
		// The type comes first, as it is the cause of any other key.
		for _, key := range append([]string{"rope_type", "type"}, slices.Sorted(maps.Keys(rope))...) {
			switch value := canonical(rope[key]); {
			case isNull(rope[key]), key == "rope_theta":
			case key == "rope_type" || key == "type":
				if value != `"default"` {
					return unsupported(table+"."+key, rope[key], `"default"`)
				}
			case key != "partial_rotary_factor" || value != "1":
				return unsupported(table+"."+key, rope[key], "plain rotary positions")
			}
		}
		*theta = top // rope_scaling replaces all of rope_parameters.
		if err := number(rope, "rope_theta", theta); err != nil {
			return fmt.Errorf("%s.%w", table, err)
		}
	}
	return nil
}

func unsupported(key string, value json.RawMessage, implemented string) error {
	return fmt.Errorf("%s = %s is not supported: Lockstep implements only %s", jobkey.Printable(fmt.Sprintf("%.100s", key)), show(value), implemented)
}
