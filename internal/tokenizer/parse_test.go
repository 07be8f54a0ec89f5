package tokenizer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const smallFile = `{
"added_tokens": [{"id": 3, "content": "<s>", "single_word": false, "lstrip": false, "rstrip": false}],
"normalizer": null,
"pre_tokenizer": {"type": "ByteLevel"},
"post_processor": {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}], "special_tokens": {"<s>": {"ids": [3]}}},
"decoder": {"type": "Sequence", "decoders": [{"type":"ByteLevel"}]},
"model": {"type": "BPE", "dropout": null, "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["#version: 0.2", "a b"]}
}`

func TestAFileMayStartWithAByteOrderMark(t *testing.T) {
	tokenizer, err := Parse([]byte("\ufeff" + smallFile))
	require.NoError(t, err)
	assert.Equal(t, []int32{2, 3, 1, 0}, encode(t, tokenizer, "ab<s>ba"))
	assert.Equal(t, []int32{3}, tokenizer.Prefix())
	assert.True(t, tokenizer.HasAdded(string(tokenizer.Decode(3))))
	assert.False(t, tokenizer.HasAdded(string(tokenizer.Decode(2))))
	assert.Zero(t, strings.Compare(smallFile, string(tokenizer.JSON())))
}

func TestWhatIsNotImplementedOrBrokenIsRefusedByName(t *testing.T) {
	const byteLevel = `{"type": "ByteLevel"}`
	sequence := func(parts ...string) string {
		return `{"type": "Sequence", "pretokenizers": [` + strings.Join(parts, ",") + `]}`
	}
	const gpt2 = `{"type": "Split", "pattern": {"Regex": "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"}, `
	for _, c := range []struct{ from, to, want string }{
		{smallFile, "", "not a tokenizer.json"},
		{smallFile, `{"a": 0}`, `it has no "model"`},
		{smallFile, `{"model": {"type": "Unigram", "vocab": [["a", -1.5]]}}`, `the model type "Unigram" is not supported`},
		{smallFile, `{"model": {"vocab": {"a": 0}}}`, "a model without merges"},
		{`"BPE"`, `"Word\u001bPiece"`, `"Word\x1bPiece"`},
		{`"dropout": null`, `"dropout": 0.1`, "dropout"},
		{`"dropout": null`, `"byte_fallback": true`, "byte_fallback"},
		{`"dropout": null`, `"continuing_subword_prefix": "##"`, "continuing_subword_prefix"},
		{`"dropout": null`, `"end_of_word_suffix": "</w>"`, "end_of_word_suffix"},
		{`"dropout": null`, `"unk_token": "?"`, `unk_token "?" is not in the vocabulary`},
		{`"normalizer": null`, `"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKC"}]}`, `normalizer "NFKC"`},
		{`"normalizer": null`, `"normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "_"}`, `normalizer "Replace"`},
		{byteLevel, "null", "without the pre_tokenizer ByteLevel"},
		{byteLevel, `{"type": "Metaspace"}`, `pre_tokenizer "Metaspace"`},
		{byteLevel, sequence(byteLevel, `{"type": "Digits"}`), `"Digits" after ByteLevel`},
		{byteLevel, sequence(`{"type": "Split", "pattern": {"Regex": "x+"}}`, byteLevel), `the pattern "x+"`},
		{byteLevel, sequence(gpt2+`"behavior": "Removed"}`, byteLevel), `behavior "Removed"`},
		{byteLevel, sequence(strings.Repeat(`{"type": "Digits"},`, 16) + byteLevel), "17 parts"},
		{`{"type":"ByteLevel"}`, `{"type": "Strip"}`, `decoder "Strip"`},
		{`"TemplateProcessing"`, `"RobertaProcessing"`, `post_processor "RobertaProcessing"`},
		{`"ids": [3]`, `"ids": [4]`, `adds the token "<s>", which is not`},
		{`"single_word": false`, `"single_word": true`, `single_word on the added token "<s>"`},
		{`"lstrip": false`, `"lstrip": true`, "lstrip"},
		{`"rstrip": false`, `"rstrip": true`, "rstrip"},
		{`"content": "<s>"`, `"content": ""`, "from 1 to 256 bytes"},
		{`"id": 3`, `"id": 9`, "would give it 3"},
		{`"ab": 2`, `"ab": 1`, "both have the ID 1"},
		{`"ab": 2`, `"ab": 2000000000`, "must be from 0 to 4194303"},
		{`"ab": 2`, `"ab": "2"`, "model.vocab"},
		{`"a b"`, `"b a"`, `needs the token "ba"`},
		{`"a b"`, `"a b a"`, "not a pair"},
		{`"a b"`, `1`, "model.merges"},
	} {
		require.Contains(t, smallFile, c.from)
		_, err := Parse([]byte(strings.Replace(smallFile, c.from, c.to, 1)))
		assert.ErrorContains(t, err, c.want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(smallFile))
	f.Fuzz(func(t *testing.T, file []byte) {
		tokenizer, err := Parse(file)
		if err != nil {
			require.NotContains(t, err.Error(), "\n")
			return
		}
		const text = "abab ba<s>12 é"
		ids := encode(t, tokenizer, text)
		require.Equal(t, ids, stream(t, tokenizer, text, 1))
		for _, id := range append(ids, tokenizer.Prefix()...) {
			require.NotNil(t, tokenizer.Decode(id))
		}
	})
}
