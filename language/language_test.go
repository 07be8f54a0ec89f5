package language_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/language"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/train"
)

const checkpoints = "../internal/huggingface/testdata"

func load(t *testing.T, path string, kinds ...model.Kind) *language.Model {
	t.Helper()
	m, err := language.Load(path, kinds...)
	require.NoError(t, err)
	return m
}

func generate(t *testing.T, m *language.Model, prompt string, o language.Options) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, m.Generate(t.Context(), &text, prompt, o))
	return text.String()
}

// trainOn trains and validates on one text, and returns the run's folder.
func trainOn(t *testing.T, text string, kinds []train.Kind, sets ...string) (cluster.Result, string) {
	t.Helper()
	folder := t.TempDir()
	book, run := filepath.Join(folder, "book.txt"), filepath.Join(folder, "run")
	require.NoError(t, os.WriteFile(book, []byte(text), 0o666))
	job, _, err := train.ReadJob("", append(sets, "data.task=language", "data.train="+book, "data.validation="+book, "batch=4", "summaries.every.samples=0"), kinds...)
	require.NoError(t, err)
	result, err := cluster.Run(t.Context(), cluster.Config{Job: job, Dir: run}, train.Factory(kinds...))
	require.NoError(t, err)
	return result, run
}

func TestACheckpointGivesTheAnswersOfTransformers(t *testing.T) {
	file, err := os.ReadFile(checkpoints + "/recorded.json")
	require.NoError(t, err)
	var recorded map[string]struct {
		Text, Continuation string
		IDs, Greedy        []int32
		Loss               float64
	}
	require.NoError(t, json.Unmarshal(file, &recorded))
	require.NotEmpty(t, recorded)
	for name, want := range recorded {
		m := load(t, filepath.Join(checkpoints, name))
		loss, tokens, err := m.Loss(t.Context(), strings.NewReader(want.Text))
		require.NoError(t, err)
		assert.InDelta(t, want.Loss, loss, 1e-4, name)
		assert.EqualValues(t, len(want.IDs)-1, tokens, name)
		assert.Equal(t, want.Continuation, generate(t, m, "The whole", language.Options{Tokens: len(want.Greedy)}), name)
	}
}

func TestLossIsThatOfValidationOnTextsOfAnyLength(t *testing.T) {
	text := strings.Repeat("The fox sleeps. ", 300) + "End"
	result, run := trainOn(t, text, nil, "steps=3", "model.layers=1", "model.width=16", "model.context=8")
	m := load(t, run)
	loss, tokens, err := m.Loss(t.Context(), strings.NewReader(text))
	require.NoError(t, err)
	assert.InDelta(t, result.Metrics["validation/loss"], loss, 1e-5)
	assert.EqualValues(t, len(text)-1, tokens)

	total := func(text string) float64 {
		loss, tokens, err := m.Loss(t.Context(), strings.NewReader(text))
		require.NoError(t, err)
		return loss * float64(tokens)
	}
	assert.InDelta(t, total(text[:9])+total(text[8:10]), total(text[:10]), 1e-4, "a window begins with the last token of the one before")
	_, _, err = m.Loss(t.Context(), strings.NewReader("T"))
	assert.ErrorContains(t, err, "fewer than 2 tokens")
}

func TestMergedAdaptersGiveTheLossThatTheRunSaw(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	text := strings.Repeat("The fox sleeps. ", 20)
	for _, start := range [][]string{{"model.init=" + checkpoints + "/sharded"}, {"seed=5", "model.layers=1", "model.width=16"}} {
		result, run := trainOn(t, text, nil, append(start, "steps=10", "model.lora=2", "model.context=16", "optimizer.lr=0.02")...)
		loss, _, err := load(t, run).Loss(t.Context(), strings.NewReader(text))
		require.NoError(t, err)
		assert.InDelta(t, result.Metrics["validation/loss"], loss, 1e-4, start)
	}
}

// writes keeps each Write apart.
type writes []string

func (w *writes) Write(text []byte) (int, error) {
	*w = append(*w, string(text))
	return len(text), nil
}

func TestTextStreamsInWholeCharacters(t *testing.T) {
	_, run := trainOn(t, strings.Repeat("日本語😀", 50), nil, "steps=60", "optimizer.lr=0.02", "model.layers=1", "model.width=16", "model.context=8")
	var got writes
	require.NoError(t, load(t, run).Generate(t.Context(), &got, "日本語😀日本", language.Options{Tokens: 11}))
	assert.Equal(t, writes{"語", "😀", "日", "\uFFFD"}, slices.DeleteFunc(got, func(text string) bool { return text == "" }))
}

func TestOneSeedGivesOneTextAlsoSideBySide(t *testing.T) {
	m, options := load(t, checkpoints+"/old"), language.Options{Tokens: 120, Temperature: 0.7, TopK: 5, Seed: 3}
	want := generate(t, m, "", options)
	require.True(t, utf8.ValidString(want))
	var calls errgroup.Group
	for range 3 {
		calls.Go(func() error {
			var text strings.Builder
			err := m.Generate(t.Context(), &text, "", options)
			assert.Equal(t, want, text.String())
			return err
		})
	}
	require.NoError(t, calls.Wait())
	options.Seed++
	assert.NotEqual(t, want, generate(t, m, "", options))
	options.TopK = 1
	assert.Equal(t, generate(t, m, "a", language.Options{Tokens: 120}), generate(t, m, "a", options))

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, m.Generate(ctx, new(writes), "a", options), context.Canceled)
	assert.ErrorContains(t, m.Generate(t.Context(), new(writes), "a", language.Options{Temperature: -1}), "temperature")
}

func TestGenerationStopsAtTheTokenThatSeparatedDocuments(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	_, run := trainOn(t, strings.Repeat(`{"text": "The fox naps."}`+"\n", 30), nil,
		"model.init="+checkpoints+"/tied", "steps=80", "optimizer.lr=0.02", "model.context=24")
	assert.Equal(t, " fox naps.", generate(t, load(t, run), "The", language.Options{Tokens: 100}))
}

func TestAUsersKindLearnsATextAndWritesIt(t *testing.T) {
	bigram := model.NewKind("bigram", struct{}{}, func(b model.Blueprint, _ struct{}) (model.Network, error) {
		layers := nn.NewBuilder(b.Seed)
		tokens, out := layers.Embedding("tokens", b.Vocabulary, 8), layers.Linear("out", 8, b.Vocabulary)
		forward := func(p model.Pass) nn.Value { return out.Forward(p.Tape, tokens.Forward(p.Tape, p.Tokens)) }
		return model.Network{Params: layers.Params(), Forward: forward}, layers.Err()
	})
	text := strings.Repeat("abcde", 21)
	result, run := trainOn(t, text, []train.Kind{train.KindOf(bigram)}, "model.kind=bigram", "model.context=6", "steps=30", "optimizer.lr=0.1")
	m := load(t, run, bigram)
	assert.Equal(t, "cdeabcdeabcd", generate(t, m, "ab", language.Options{Tokens: 12}))
	loss, _, err := m.Loss(t.Context(), strings.NewReader(text))
	require.NoError(t, err)
	assert.InDelta(t, result.Metrics["validation/loss"], loss, 1e-5)

	_, err = language.Load(run)
	assert.ErrorContains(t, err, `no model of kind "bigram"`)
}

func TestAModelWarnsOnlyIfItsRunIsNotFinished(t *testing.T) {
	_, run := trainOn(t, strings.Repeat("The fox sleeps. ", 10), nil, "steps=2", "model.layers=1", "model.width=16", "model.context=8")
	assert.Empty(t, load(t, run).Warnings())

	reader, err := store.Read(run)
	require.NoError(t, err)
	description, err := reader.Describe()
	require.NoError(t, err)
	description.Job.Steps = 5
	longer, err := store.Open(run, description.Job)
	require.NoError(t, err)
	require.NoError(t, longer.Close())
	assert.Equal(t, []string{"the run in " + run + " is not finished: these are its weights after step 2 of 5"}, load(t, run).Warnings())
}
