package cli

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCoresAreSharedAmongTheWorkersThatCompute(t *testing.T) {
	assert.Equal(t, 5, shareOfCores(16, 3, 8))
	assert.Equal(t, 1, shareOfCores(2, 7, 8))
	assert.Equal(t, 8, shareOfCores(16, 4, 2))
}

func TestRunsOfOneInstantGetAFolderEach(t *testing.T) {
	parent, now := t.TempDir(), time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, want := range []string{"20300102-030405", "20300102-030405-2", "20300102-030405-3"} {
		dir, err := newRunFolder(parent, now)
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(parent, want), dir)
	}
}

func TestAFolderInAHintStaysOneWord(t *testing.T) {
	assert.Equal(t, "runs/a-1", shellWord("runs/a-1"))
	assert.Equal(t, `'it'\''s $HOME'`, shellWord("it's $HOME"))
}
