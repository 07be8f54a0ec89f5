//go:build slow

package huggingface

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/internal/tokenizer"
)

const script = "internal/huggingface/testdata/llama.py"

// measure asks the real library about models in the folder, on its text.txt.
func measure(folder testbed.Folder, context string, models ...string) map[string]answers {
	folder.T.Helper()
	lines := folder.RunInterop(script, slices.Concat([]string{"measure", "text.txt", context}, models)...).Lines
	require.Len(folder.T, lines, len(models))
	all := map[string]answers{}
	for i, line := range lines {
		var a answers
		require.NoError(folder.T, json.Unmarshal([]byte(line), &a))
		all[models[i]] = a
	}
	return all
}

func TestInteropCheckpointsOfTheInstalledLibraryLoad(t *testing.T) {
	folder := testbed.NewFolder(t)
	folder.RunInterop(script, "write", ".")
	checkRecord(t, folder.Path)
}

func TestInteropExportsLoadInTheInstalledLibrary(t *testing.T) {
	folder, sources := testbed.NewFolder(t), recorded(t, "testdata")
	text := sources["tied"].Text + " .\r\n'''1111<|end|>"
	folder.Write("text.txt", text)
	for _, name := range fixtures {
		c, m := load(t, "testdata", name)
		if name == "tied" { // as SmolLM2 has it
			c.Companions[tokenizerConfigName] = []byte(`{"tokenizer_class": "GPT2Tokenizer", "eos_token": "<|end|>", "clean_up_tokenization_spaces": true}`)
		}
		require.NoError(t, Write(filepath.Join(folder.Path, name), m, c))
	}
	require.NoError(t, Write(filepath.Join(folder.Path, "bytes"), newModel(t, 256), Checkpoint{Tokenizer: tokenizer.Bytes()}))
	for name, file := range map[string]string{"fresh": "llama3.json", "spaced": "added.json"} {
		tokens, err := tokenizer.Parse(readFile(t, "..", "tokenizer", "testdata", file))
		require.NoError(t, err)
		require.NoError(t, Write(filepath.Join(folder.Path, name), newModel(t, tokens.Size()), Checkpoint{Tokenizer: tokens, EndOfText: []int32{0}}))
	}

	for name, got := range measure(folder, "96", append([]string{"bytes", "fresh", "spaced"}, fixtures...)...) {
		t.Run(name, func(t *testing.T) {
			c, m := load(t, folder.Path, name)
			checkAnswers(t, got, c, m)
			if !c.Tokenizer.AddsPrefixSpace() {
				assert.Equal(t, text, got.Decoded)
			}
			if source, found := sources[name]; found {
				assert.Equal(t, source.Special, got.Special)
				assert.Equal(t, source.Template, got.Template)
				assert.Equal(t, source.Greedy, got.Greedy)
			}
		})
	}
}
