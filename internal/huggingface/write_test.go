package huggingface

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/models/transformer"
	"github.com/lockstep/lockstep/internal/tokenizer"
)

func newModel(t *testing.T, vocabulary int, edits ...func(*transformer.Config)) *transformer.Model {
	t.Helper()
	c := transformer.Config{Vocabulary: vocabulary, Layers: 1, Width: 16, Heads: 2, KVHeads: 1, HeadSize: 8, Inner: 24, Positions: 96, RopeTheta: 1e4, NormEps: 1e-5}
	for _, edit := range edits {
		edit(&c)
	}
	m, err := transformer.New(c, 1)
	require.NoError(t, err)
	return m
}

func namesIn(t *testing.T, path string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(path)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAnExportReadsBackAsItsSource(t *testing.T) {
	for name, want := range recorded(t, "testdata") {
		source, m := load(t, "testdata", name)
		path := filepath.Join(t.TempDir(), "new", "model")
		require.NoError(t, Write(path, m, source))
		c, m := load(t, path)
		assert.Equal(t, source.Config, c.Config)
		assert.Equal(t, want.Template, string(c.Companions[chatTemplateName]))
		checkAnswers(t, want, c, m)
	}
}

func TestAnExportKeepsTheSourcesTokenizerSettingsButNotItsClass(t *testing.T) {
	source, m := load(t, "testdata", "tied")
	source.Companions[tokenizerConfigName] = []byte(`{"tokenizer_class": "GPT2Tokenizer", "chat_template": "<{{ x }}>", "model_max_length": 1000000000000000019884624838656}`)
	path := t.TempDir()
	require.NoError(t, Write(path, m, source))
	text := string(readFile(t, path, tokenizerConfigName))
	for _, want := range []string{`"PreTrainedTokenizerFast"`, `"<{{ x }}>"`, "1000000000000000019884624838656", `"eos_token": "<|end|>"`} {
		assert.Contains(t, text, want)
	}
}

func TestAnExportReplacesAnEarlierOneAndKeepsOtherFiles(t *testing.T) {
	path := t.TempDir()
	source, m := load(t, "testdata", "sharded")
	require.NoError(t, Write(path, m, source))
	require.NoError(t, os.WriteFile(filepath.Join(path, "README.md"), nil, 0o666))

	m = newModel(t, 40_000) // The embedding is read in three blocks.
	require.NoError(t, Write(path, m, Checkpoint{Tokenizer: tokenizer.Bytes()}))
	assert.Equal(t, []string{"README.md", configName, weightsName, tokenizerName, tokenizerConfigName}, namesIn(t, path))
	c, loaded := load(t, path)
	assert.Empty(t, c.EndOfText)
	assert.Equal(t, m.Config(), c.Config)
	for name, want := range m.LlamaWeights() {
		assert.True(t, slices.Equal(want.Bytes(), loaded.LlamaWeights()[name].Bytes()), name)
	}
}

func TestAnExportLeavesAnyOtherFolderAlone(t *testing.T) {
	path, c := copyFixture(t, "tied"), Checkpoint{Tokenizer: tokenizer.Bytes()}
	assert.ErrorContains(t, Write(path, newModel(t, 256), c), "is not an earlier export")
	assert.ErrorContains(t, Write(filepath.Join(path, configName), newModel(t, 256), c), "it is a file")
	require.Equal(t, namesIn(t, "testdata/tied"), namesIn(t, path))
	for _, name := range namesIn(t, path) {
		assert.Equal(t, readFile(t, "testdata", "tied", name), readFile(t, path, name))
	}
}

func TestAModelThatTransformersWouldMisreadIsNotWritten(t *testing.T) {
	for want, m := range map[string]*transformer.Model{
		"have not been merged":          newModel(t, 256, func(c *transformer.Config) { c.LoRA = 2 }),
		"a width that the heads divide": newModel(t, 256, func(c *transformer.Config) { c.Heads = 3 }),
		"but the model only 100":        newModel(t, 100),
	} {
		path := filepath.Join(t.TempDir(), "model")
		assert.ErrorContains(t, Write(path, m, Checkpoint{Tokenizer: tokenizer.Bytes()}), want)
		assert.NoDirExists(t, path)
	}
}
