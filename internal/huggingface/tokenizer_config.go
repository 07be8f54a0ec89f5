package huggingface

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/tokenizer"
)

// checkTokenizerSettings refuses the keys with which transformers would cut a text otherwise than tokenizer.json does.
func checkTokenizerSettings(text []byte, t *tokenizer.Tokenizer) error {
	o, _ := parseObject(text) // The file has been checked, or is absent.
	fixed := map[string]string{"add_prefix_space": strconv.FormatBool(t.AddsPrefixSpace()), "split_special_tokens": "false"}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if want, isFixed := fixed[key]; isFixed && !isNull(o[key]) && compact(o[key]) != want {
			return unsupported(key, o[key], want+", as "+tokenizerName+" has it")
		}
		if !strings.HasSuffix(key, "_token") && !strings.HasSuffix(key, "_special_tokens") && key != "added_tokens_decoder" {
			continue
		}
		var value any
		_ = json.Unmarshal(o[key], &value) // It has been parsed.
		for _, token := range tokensIn(value) {
			if token != "" && !t.HasAdded(token) {
				return fmt.Errorf("%.100q names %.40q, which is not among the added_tokens of %s: load the tokeniser in transformers and save it again", key, token, tokenizerName)
			}
		}
	}
	return nil
}

// tokensIn takes a token as a string or as an object with its content, or a list or a table of those.
func tokensIn(value any) (tokens []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			tokens = append(tokens, tokensIn(item)...)
		}
	case map[string]any:
		if content, isToken := value["content"]; isToken {
			return tokensIn(content)
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			tokens = append(tokens, tokensIn(value[name])...)
		}
	}
	return tokens
}
