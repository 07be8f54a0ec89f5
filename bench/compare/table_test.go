package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRatiosAreOfMediansAgainstTheBestPeerOfEachCase(t *testing.T) {
	speeds := newTable("Speed", []string{"wide", "tall", "odd"}, []string{"numpy", "torch"})
	for _, speed := range []float64{1, 900, 80} {
		speeds.add("wide", us, speed)
	}
	speeds.add("wide", "numpy", 10)
	speeds.add("wide", "torch", 5)
	speeds.add("tall", us, 1000)
	speeds.add("tall", "numpy", 1500)
	speeds.add("tall", "torch", 1000)
	speeds.add("tall", "torch", 3000)
	speeds.add("odd", "numpy", 7)

	assert.Equal(t, `### Speed

| Case | lockstep | numpy | torch | Ratio to the best peer |
|---|--:|--:|--:|--:|
| wide | 80.0 | 10.0 | 5.0 | 8.00× |
| tall | 1000 | 1500 | 2000 | 0.50× |
| odd | – | 7.0 | – | – |

Geometric mean 2.00×, lowest 0.50×, over 2 of 3 cases.
`, speeds.markdown())
}
