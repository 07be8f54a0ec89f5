package table

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSimplyQuotedTextIsCutAsAnyOther(t *testing.T) {
	pieces := []string{`"`, `"a"`, `""`, `" b "`, ",", ",", ",", "\n", " ", "c"}
	rng, quoted := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		d, text := dialect{separator: ',', quoting: rng.IntN(8) > 0}, ""
		for range 1 + rng.IntN(6) {
			text += pieces[rng.IntN(len(pieces))]
		}
		if !d.quotesSimply(text) {
			continue
		}
		if d.quoting && strings.Contains(text, `"`) {
			quoted++
		}
		s := splitter{dialect: d, rest: text}
		for line := range strings.Lines(text) {
			var cells []string
			for cell := range strings.SplitSeq(strings.TrimSuffix(line, "\n"), ",") {
				cells = append(cells, d.bare(cell))
			}
			want, _, err := s.row()
			require.NoError(t, err, text)
			require.Equal(t, want, cells, text)
		}
	}
	assert.Greater(t, quoted, 1000)
}
