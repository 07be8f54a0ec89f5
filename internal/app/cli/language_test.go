package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const textJob = `steps = 12
batch = 4

[data]
train = "texts"
task = "language"

[model]
layers = 1
width = 16
context = 16
`

// newTextJob returns a folder with text.toml, its texts, and a cache of its own.
func newTextJob(t *testing.T) folder {
	f := newFolder(t)
	f.Write("texts/a.txt", strings.Repeat("The fox sleeps. ", 30))
	f.Write("texts/b.jsonl", strings.Repeat(`{"text": "The owl wakes."}`+"\n", 20))
	f.Write("short.txt", "The bear wakes, and the café is shut.")
	f.Write("text.toml", textJob)
	return f.with("XDG_CACHE_HOME=" + filepath.Join(f.Path, "cache"))
}

func (f folder) loss(model, text string) float64 {
	f.T.Helper()
	var figures struct{ Loss float64 }
	require.NoError(f.T, json.Unmarshal([]byte(f.run("eval", model, text, "--json").Stdout()), &figures))
	require.Positive(f.T, figures.Loss)
	return figures.Loss
}

// refuses runs a command that must exit with 2, and returns its one line.
func (f folder) refuses(args string) string {
	f.T.Helper()
	o := f.start(strings.Fields(args)...).Wait()
	assert.Equal(f.T, 2, o.Status, args)
	assert.Regexp(f.T, `^lockstep: [^\n]+\n$`, o.Stderr, args)
	assert.Empty(f.T, o.Lines, args)
	return o.Stderr
}

func (f folder) move(from, to string) {
	require.NoError(f.T, os.Rename(filepath.Join(f.Path, from), filepath.Join(f.Path, to)))
}

func (f folder) dropCache() { require.NoError(f.T, os.RemoveAll(filepath.Join(f.Path, "cache"))) }

func TestALanguageRunResumesAndVerifiesWithoutItsCache(t *testing.T) {
	t.Parallel()
	f := newTextJob(t)
	whole := f.run("train", "text.toml", "--run", "whole", "--set", "steps=25", "--json")
	var done struct {
		TokensPerSecond float64 `json:"tokens_per_s"`
	}
	require.NoError(t, json.Unmarshal([]byte(whole.Lines[len(whole.Lines)-1]), &done))
	assert.Equal(t, 16*whole.Done().Speed, done.TokensPerSecond)

	assert.Contains(t, f.run("train", "text.toml", "--run", "parts", "--workers", "2").Stdout(), "tokens/s")
	f.dropCache()
	assert.Equal(t, whole.Done().Hash, f.run("train", "--run", "parts", "--set", "steps=25", "--json").Done().Hash)
	f.dropCache()
	assert.Contains(t, f.run("verify", "parts", "--from-start").Stdout(), "Verified")

	f.dropCache()
	f.move("texts", "moved")
	assert.Contains(t, f.start("verify", "parts").Wait().Stderr, "texts, is not there")
	assert.Contains(t, f.run("verify", "parts", "--data", "moved").Stdout(), "Verified")
	f.Write("moved/a.txt", "An edit.")
	assert.Contains(t, f.refuses("train --run parts --set data.train=moved"), "input data.train")
}

func TestALanguageModelIsTheSameInEachOfItsForms(t *testing.T) {
	t.Parallel()
	f := newTextJob(t)
	f.run("train", "text.toml", "--run", "run")
	f.run("export", "run", "-o", "model.safetensors")
	f.run("export", "run", "--format", "huggingface", "-o", "folder")
	generate := func(model string) string {
		return f.run("generate", model, "--prompt", "The fox", "--tokens", "30", "--seed", "4").Stdout()
	}
	text, loss := generate("run"), f.loss("run", "short.txt")
	assert.Regexp(t, "^The fox.", text)
	for _, model := range []string{"model.safetensors", "folder"} {
		assert.Equal(t, text, generate(model), model)
		assert.Equal(t, loss, f.loss(model, "short.txt"), model)
		unchanged := f.run("train", "--data", "texts", "--set", "data.task=language", "--set", "model.init="+model,
			"--set", "data.validation=short.txt", "--set", "steps=1", "--set", "optimizer.lr=0", "--json")
		assert.InDelta(t, loss, unchanged.Done().Metrics["validation/loss"], 1e-5, model)
	}
	assert.NotEqual(t, loss, f.loss("run", "texts"))
	assert.Contains(t, f.run("generate", "run", "--prompt", strings.Repeat("a", 17), "--tokens", "1").Stderr, "reads only the last 16")
}

func TestARunOfLoRANeedsItsBaseAndItsExportsDoNot(t *testing.T) {
	t.Parallel()
	f := newTextJob(t)
	require.NoError(t, os.CopyFS(filepath.Join(f.Path, "base"), os.DirFS("../../huggingface/testdata/sharded")))
	f.run("train", "--data", "texts", "--set", "model.init=base", "--set", "model.lora=2", "--set", "steps=4", "--set", "batch=2", "--run", "run")
	loss := f.loss("run", "short.txt")
	assert.NotEqual(t, f.loss("base", "short.txt"), loss)
	f.run("export", "run", "-o", "model.safetensors")
	f.run("export", "run", "--format", "huggingface", "-o", "merged")

	f.move("base", "moved")
	assert.Regexp(t, "only LoRA's adapters.*is gone", f.refuses("generate run"))
	assert.Equal(t, loss, f.loss("model.safetensors", "short.txt"))
	assert.Equal(t, loss, f.loss("merged", "short.txt"))
	assert.FileExists(t, filepath.Join(f.Path, "merged", "chat_template.jinja"))
	f.run("train", "--run", "run", "--set", "model.init=moved")
	assert.Equal(t, loss, f.loss("run", "short.txt"))
	f.Write("moved/chat_template.jinja", "edited")
	assert.Contains(t, f.refuses("export run -o again.safetensors"), "has changed")
}

func TestBadInputForLanguageModelsExitsWith2AndLosesNothing(t *testing.T) {
	t.Parallel()
	f := newTextJob(t)
	f.Write("rows.csv", smallTable)
	f.Write("job.toml", smallJob)
	f.Write("one.txt", "a")
	f.Write("bad.jsonl", `{"text": "a"}`+"\n"+`{"body": "b"}`)
	f.Write("wordpiece.json", `{"model": {"type": "WordPiece", "vocab": {}}}`)
	f.run("train", "job.toml", "--run", "table")
	f.run("train", "text.toml", "--run", "text")
	f.run("export", "text", "--format", "huggingface", "-o", "folder")
	f.run("train", "--data", "texts", "--set", "model.init=folder", "--set", "steps=1", "--run", "tuned")
	before := f.files()
	for args, names := range map[string]string{
		"train --data short.txt":                              "--set data.task=language",
		"train short.txt":                                     "--data short.txt --set data.task=language",
		"train --data one.txt --set data.task=language":       "one.txt has fewer than 2 tokens",
		"train --data bad.jsonl --set data.task=language":     "bad.jsonl: line 2",
		"train text.toml --set data.tokenizer=wordpiece.json": "WordPiece",
		"train text.toml --set model.init=texts":              "config.json is missing",
		"train --set data.task=language":                      "which needs a text",
		"generate table":                                      "holds no language model",
		"generate absent":                                     "absent",
		"generate text --tokens -1":                           "tokens",
		"generate text --temperature NaN":                     "temperature",
		"generate text --top-k -2":                            "top-k",
		"predict text rows.csv":                               "lockstep generate",
		"predict folder rows.csv":                             "lockstep generate",
		"eval text one.txt":                                   "one.txt has fewer than 2 tokens",
		"eval text absent.txt":                                "absent.txt",
		"eval text short.txt --labels rows.csv":               "--labels",
		"export table --format huggingface -o new":            "holds no language model",
		"export text --format huggingface -o texts":           "not an earlier export",
		"export text --format huggingface -o short.txt":       "needs a folder",
		"export tuned --format huggingface -o folder":         "the run's model.init",
		"export text --format safetensors -o texts/a.txt":     "holds data",
	} {
		assert.Contains(t, f.refuses(args), names, args)
	}
	assert.Equal(t, before, f.files())
	// This one comes last, as a run that is named by model.init is exported to the cache.
	assert.Contains(t, f.refuses("train job.toml --set model.init=text"), `holds a language model; to train that further, set data.task = "language"`)
}
