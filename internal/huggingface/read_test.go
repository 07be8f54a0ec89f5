package huggingface

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/models/transformer"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

var fixtures = []string{"tied", "sharded", "old"}

// answers is what testdata/llama.py measures in the real library.
type answers struct {
	Text, Decoded, Continuation, Template string
	IDs, Prompt, Greedy, End              []int32
	Loss                                  float64
	Special                               map[string]string
}

func readFile(t testing.TB, path ...string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return text
}

func inMemory(text []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text)))
}

func open(t testing.TB, path ...string) Files {
	t.Helper()
	folder, err := Open(filepath.Join(path...))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, folder.Close()) })
	return folder.Files
}

func readAndLoad(files Files) (Checkpoint, *transformer.Model, error) {
	c, err := Read(files)
	if err == nil {
		err = CheckWeights(files, c.Config)
	}
	if err != nil {
		return c, nil, err
	}
	m, err := transformer.Empty(c.Config, 0)
	if err != nil {
		return c, nil, err
	}
	return c, m, LoadInto(files, m)
}

func load(t *testing.T, path ...string) (Checkpoint, *transformer.Model) {
	t.Helper()
	c, m, err := readAndLoad(open(t, path...))
	require.NoError(t, err)
	return c, m
}

// checkAnswers holds a model to the real library's IDs, loss and greedy continuation.
func checkAnswers(t *testing.T, want answers, c Checkpoint, m *transformer.Model) {
	t.Helper()
	ids, err := c.Tokenizer.Encode([]byte(want.Text))
	require.NoError(t, err)
	require.Equal(t, want.IDs, ids)
	prompt, err := c.Tokenizer.Encode([]byte("The whole"))
	require.NoError(t, err)
	require.Equal(t, want.Prompt, slices.Concat(c.Tokenizer.Prefix(), prompt))
	assert.ElementsMatch(t, want.End, c.EndOfText)

	engine, err := tensor.NewEngine(1)
	require.NoError(t, err)
	defer engine.Close()
	tape := nn.NewTape(engine)
	loss := m.Loss(tape, m.Hidden(tape, ids[:len(ids)-1], 1), ids[1:])
	require.NoError(t, tape.Err())
	assert.InDelta(t, want.Loss, loss.Scalar()/float64(len(ids)-1), 1e-5)

	decoder, next := transformer.NewDecoder(m, engine), want.Prompt
	require.NotEmpty(t, want.Greedy)
	for i, token := range want.Greedy {
		logits, err := decoder.Feed(next)
		require.NoError(t, err)
		require.EqualValues(t, token, slices.Index(logits, slices.Max(logits)), "token %d", i)
		next = []int32{token}
	}
}

func recorded(t *testing.T, root string) (all map[string]answers) {
	t.Helper()
	require.NoError(t, json.Unmarshal(readFile(t, root, "recorded.json"), &all))
	require.Len(t, all, len(fixtures))
	return all
}

func checkRecord(t *testing.T, root string) {
	for name, want := range recorded(t, root) {
		t.Run(name, func(t *testing.T) {
			c, m := load(t, root, name)
			checkAnswers(t, want, c, m)
		})
	}
}

func TestCheckpointsGiveTheRealLibrarysAnswers(t *testing.T) { checkRecord(t, "testdata") }

func TestReadNeedsNoWeights(t *testing.T) {
	files := open(t, "testdata", "sharded")
	c, err := Read(Files{configName: files[configName], tokenizerName: files[tokenizerName]})
	require.NoError(t, err)
	assert.Equal(t, transformer.Config{
		Vocabulary: 432, Layers: 2, Width: 16, Heads: 4, KVHeads: 1, HeadSize: 6, Inner: 24, Positions: 96,
		RopeTheta: 500000, NormEps: 1e-6, Untied: true,
	}, c.Config)
}

func TestMissingKeysHaveLlamaConfigsDefaults(t *testing.T) {
	c, err := parseConfig([]byte(`{"model_type": "llama", "head_dim": null, "is_llama_config": true, "pretraining_tp": 1, "attention_dropout": 0E-01}`))
	require.NoError(t, err)
	assert.Equal(t, transformer.Config{
		Vocabulary: 32000, Layers: 32, Width: 4096, Heads: 32, KVHeads: 32, HeadSize: 128, Inner: 11008, Positions: 2048,
		RopeTheta: 10000, NormEps: 1e-6, Untied: true,
	}, c)
}

func TestTheEndOfTextComesFromTheGenerationsConfigurationFirst(t *testing.T) {
	for _, c := range []struct {
		config, generation string
		want               []int32
	}{
		{`{"eos_token_id": 5}`, `{"eos_token_id": [6, 7]}`, []int32{6, 7}},
		{`{"eos_token_id": 5}`, `{}`, []int32{5}},
		{`{"eos_token_id": [-1, 9, 10]}`, ``, []int32{9}},
		{`{"eos_token_id": null}`, ``, nil},
		{`{}`, ``, []int32{2}},
	} {
		got, err := endOfText(map[string][]byte{configName: []byte(c.config), generationName: []byte(c.generation)}, 10)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c)
	}
}

// editWeights replaces a file of weights with a changed copy.
func editWeights(t testing.TB, files Files, name string, edit func(map[string]tensor.Tensor)) {
	t.Helper()
	contents, err := tensorio.ReadSafetensors(files[name], files[name].Size())
	require.NoError(t, err)
	edit(contents.Tensors)
	var file bytes.Buffer
	require.NoError(t, tensorio.WriteSafetensors(&file, contents))
	files[name] = inMemory(file.Bytes())
}

func TestTiedWeightsMayBeStoredAsTheOutputLayerAlone(t *testing.T) {
	files := open(t, "testdata", "old")
	editWeights(t, files, weightsName, func(w map[string]tensor.Tensor) { delete(w, embeddingName) })
	c, m, err := readAndLoad(files)
	require.NoError(t, err)
	checkAnswers(t, recorded(t, "testdata")["old"], c, m)
}

func TestAFolderOfLinksListsOnlyWhatIsNeeded(t *testing.T) {
	want := []string{
		chatTemplateName, configName, generationName, "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors",
		indexName, tokenizerName, tokenizerConfigName,
	}
	blobs, snapshot := copyFixture(t, "sharded"), t.TempDir()
	for _, name := range want {
		require.NoError(t, os.Symlink(filepath.Join(blobs, name), filepath.Join(snapshot, name)))
	}
	for _, name := range []string{"README.md", "pytorch_model.bin", "other.safetensors"} {
		require.NoError(t, os.WriteFile(filepath.Join(snapshot, name), nil, 0o666))
	}
	names, err := List(snapshot)
	require.NoError(t, err)
	assert.Equal(t, want, names)
	assert.True(t, IsFolder(snapshot))
	assert.False(t, IsFolder(t.TempDir()))

	require.NoError(t, os.Remove(filepath.Join(blobs, tokenizerConfigName)))
	_, err = List(snapshot)
	assert.EqualError(t, err, "tokenizer_config.json is a link to a file that is missing")
}

func copyFixture(t *testing.T, name string) string {
	t.Helper()
	path := t.TempDir()
	require.NoError(t, os.CopyFS(path, os.DirFS(filepath.Join("testdata", name))))
	return path
}
