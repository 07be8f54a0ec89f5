package corpus

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPipeCanBeEncodedButNotTrainedOn(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	_, err = w.WriteString("ab")
	require.NoError(t, err)
	require.NoError(t, w.Close())
	path := fmt.Sprintf("/dev/fd/%d", r.Fd())

	_, _, err = onBytes.Prepare(path)
	require.ErrorContains(t, err, "is not a regular file")
	var got []int32
	_, err = onBytes.EncodePath(path, func(tokens []int32) error {
		got = append(got, tokens...)
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, []int32{'a', 'b'}, got)
	assert.NoError(t, r.Close())
}
