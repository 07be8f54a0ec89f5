package models

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAUCCountsEveryPair(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var sides [2][]float32
		for side := range sides {
			for range 1 + random.IntN(20) {
				sides[side] = append(sides[side], float32(random.IntN(6)+side))
			}
		}
		wins := 0.0
		for _, negative := range sides[0] {
			for _, positive := range sides[1] {
				wins += min(max(float64(positive-negative)+0.5, 0), 1)
			}
		}
		assert.InDelta(t, wins/float64(len(sides[0])*len(sides[1])), auc(sides[0], sides[1]), 1e-15)
	}
}
