package fit

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/internal/data/cell"
)

func TestANumberThatIsAddedAgainCountsAsAnyOther(t *testing.T) {
	var quick, plain labelSet
	rng, again := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		value := float64(rng.IntN(600)) / 2
		text := []string{"", cell.Spell(value), "0" + cell.Spell(value), strconv.FormatFloat(value, 'f', 2, 64), strconv.FormatFloat(value, 'f', 8, 64)}[rng.IntN(5)]
		spelled := cell.Row{Cells: []string{text}, Numbers: []float64{value}}.Text(0)
		if plain.add(spelled, maxCounted); quick.addAgain(value, text) {
			again++
		} else {
			quick.add(spelled, maxCounted)
		}
	}
	quick.settle()
	assert.Equal(t, 20_000-len(plain.spellings), again)
	assert.Equal(t, plain.spellings, quick.spellings)
	assert.Equal(t, plain.labels, quick.labels)
}
