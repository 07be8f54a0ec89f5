package corpus

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/data/encode"
)

func open(file string, vocabulary int) Tokens {
	return Open(io.NewSectionReader(strings.NewReader(file), 0, int64(len(file))), vocabulary)
}

// counting returns the tokens 0 to n-1.
func counting(n int) Tokens {
	const vocabulary = 1 << 17
	tokens := make([]int32, n)
	for i := range tokens {
		tokens[i] = int32(i)
	}
	return open(string(appendTokens(nil, tokens, widthOf(vocabulary))), vocabulary)
}

func TestTheEndIsHeldOut(t *testing.T) {
	for _, c := range []struct {
		tokens   int
		fraction float64
		kept     int64
	}{{1000, 0.1, 900}, {70_009, 0.1, 63_008}, {10, 0, 10}, {10, 0.01, 8}, {10, 0.99, 2}, {2, 0.5, 2}} {
		rest, end := counting(c.tokens).HoldOut(c.fraction)
		require.Equal(t, []int64{c.kept, int64(c.tokens) - c.kept}, []int64{rest.Len(), end.Len()}, c)
		if end.Len() > 0 {
			first, err := end.Read(0, 1)
			require.NoError(t, err)
			assert.Equal(t, []int32{int32(c.kept)}, first)
		}
	}
}

func TestConsecutiveWindowsPredictEveryTokenButTheFirst(t *testing.T) {
	w, b := Windows{counting(8), 3}, new(encode.Batch)
	require.EqualValues(t, 3, w.Count())
	require.NoError(t, w.Spread(b, 3, 0, 3))
	assert.Equal(t, []int32{0, 1, 2, 3, 4, 5, 6, 0, 0}, b.Tokens)
	assert.Equal(t, []int32{1, 2, 3, 4, 5, 6, 7, -1, -1}, b.Labels)

	require.NoError(t, Windows{counting(101), 1}.Spread(b, 4, 1, 4))
	assert.Equal(t, []int32{25, 50, 75}, b.Tokens)
}

func TestRandomWindowsReachEveryOffsetAndIgnoreHowTheBatchIsShared(t *testing.T) {
	rest, _ := counting(20).HoldOut(0.5)
	w, whole, part := Windows{rest, 4}, new(encode.Batch), new(encode.Batch)
	require.NoError(t, w.Random(whole, 1, 7, 0, 200))
	offsets := map[int32]bool{}
	for row := range whole.Rows {
		at := whole.Tokens[4*row]
		offsets[at] = true
		require.Equal(t, []int32{at + 1, at + 2, at + 3, at + 4}, whole.Labels[4*row:][:4])
	}
	assert.Equal(t, map[int32]bool{0: true, 1: true, 2: true, 3: true, 4: true, 5: true}, offsets)

	require.NoError(t, w.Random(part, 1, 7, 150, 200))
	assert.Equal(t, whole.Tokens[4*150:], part.Tokens)
	for _, other := range [][2]int{{2, 7}, {1, 8}} {
		require.NoError(t, w.Random(part, uint64(other[0]), int64(other[1]), 0, 200))
		assert.NotEqual(t, whole.Tokens, part.Tokens)
	}
}

func TestATokenBeyondTheVocabularyIsRefused(t *testing.T) {
	_, err := open("\x01\x00\xff\xff", 300).Read(0, 2)
	assert.ErrorContains(t, err, "the token 65535")
}
