package cache

import (
	"errors"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFileIsUnderwayUntilItIsWholeOrHasFailed(t *testing.T) {
	for _, failure := range []error{errors.New("no luck"), nil} {
		folder, p := Folder{t.TempDir(), "tokens"}, &Progress{Work: "Tokenising book", Total: 8}
		file, err := folder.Write(p, func(file *os.File) (string, error) {
			_, err := io.WriteString(io.MultiWriter(file, p), "ab")
			require.NoError(t, err)
			assert.Equal(t, map[string]int64{"Tokenising book": 25}, Underway())
			assert.Nil(t, folder.Find("key"))
			return "key", failure
		})
		require.Equal(t, failure, err)
		assert.Empty(t, Underway())
		entries, err := os.ReadDir(folder.path)
		require.NoError(t, err)
		if failure != nil {
			assert.Empty(t, entries)
			continue
		}
		found := folder.Find("key")
		require.NotNil(t, found)
		assert.Len(t, entries, 1)
		assert.Equal(t, file.SHA256, found.SHA256)
		require.NoError(t, errors.Join(file.Close(), found.Close()))
	}
}
