package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAJoinIsJudgedByTheStepsAfterItWithoutTheLast(t *testing.T) {
	alone := timeline{stepEnds: []float64{10, 14, 18, 22, 26, 30, 99}}
	joined := timeline{stepEnds: []float64{50, 54, 58, 64, 65, 66, 200}}
	assert.Equal(t, 1.5, joined.speedOver(alone, 3))
	assert.Equal(t, 2.0, joined.longestDelay(3))
}
