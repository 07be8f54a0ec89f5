//go:build slow

package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInteropTrainedModelsGiveTheirLossAndTextInTransformers(t *testing.T) {
	f := newTextJob(t)
	require.NoError(t, os.CopyFS(filepath.Join(f.Path, "base"), os.DirFS("../../huggingface/testdata/sharded")))
	jobs := [][]string{
		{"text.toml"},
		{"text.toml", "--set", "data.tokenizer=base/tokenizer.json", "--set", "model.tie_embeddings=false"},
		{"--data", "texts", "--set", "model.init=base", "--set", "steps=5"},
		{"--data", "texts", "--set", "model.init=base", "--set", "steps=5", "--set", "model.lora=2"},
	}
	names := []string{"bytes", "tokens", "tuned", "adapted"}
	for i, name := range names {
		f.run(append([]string{"train", "--run", "runs/" + name, "--set", "model.context=24", "--set", "optimizer.lr=0.01"}, jobs[i]...)...)
		f.run("export", "runs/"+name, "--format", "huggingface", "-o", name)
	}
	lines := f.RunInterop("internal/huggingface/testdata/llama.py", append([]string{"measure", "short.txt", "24"}, names...)...).Lines
	require.Len(t, lines, len(names))
	for i, name := range names {
		var want struct {
			Loss         float64
			Continuation string
		}
		require.NoError(t, json.Unmarshal([]byte(lines[i]), &want))
		assert.InDelta(t, want.Loss, f.loss("runs/"+name, "short.txt"), 1e-4, name)
		assert.Equal(t, "The whole"+want.Continuation, f.run("generate", "runs/"+name, "--prompt", "The whole", "--tokens", "12", "--temperature", "0").Stdout(), name)
	}
}
