package conformance

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheVariableNamesTheCasesOrTheirParent(t *testing.T) {
	parent := t.TempDir()
	cases := filepath.Join(parent, "cases")
	require.NoError(t, os.Mkdir(cases, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(cases, "x.jsonl"), []byte("{\"want\":1}\r\n\n{\"want\":2}"), 0o600))
	for _, dir := range []string{parent, cases} {
		t.Setenv(DirVariable, dir)
		var seen []int
		Replay(t, "x", func(_ *testing.T, c struct{ Want int }) { seen = append(seen, c.Want) })
		assert.Equal(t, []int{1, 2}, seen)
		_, err := read("adjoint.jsonl")
		assert.ErrorIs(t, err, fs.ErrNotExist, "the built-in recording must not stand in")
	}
}

func TestCasesAreDecodedStrictly(t *testing.T) {
	for _, line := range []string{
		`{"other":1}`,
		`{} {}`,
		`{"x":{"dtype":"int32","shape":[1],"data":[1.5]}}`,
		`{"x":{"dtype":"int32","shape":[2],"data":[1]}}`,
		`{"x":{"dtype":"complex64","shape":[1],"data":[[1,2,3]]}}`,
	} {
		assert.Error(t, decode([]byte(line), new(struct{ X Tensor })), line)
	}
}
