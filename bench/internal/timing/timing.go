// Package timing times a call as bench/peers/timing.py does.
package timing

import (
	"math"
	"time"
)

const (
	rounds    = 5
	roundTime = 50 * time.Millisecond
)

// BestSeconds returns the time of one call in the fastest of five rounds of at least 50 ms.
func BestSeconds(call func() error) (float64, error) {
	if err := call(); err != nil {
		return 0, err
	}
	best := math.Inf(1)
	for range rounds {
		calls, start, spent := 0, time.Now(), time.Duration(0)
		for ; spent < roundTime; spent = time.Since(start) {
			if err := call(); err != nil {
				return 0, err
			}
			calls++
		}
		best = min(best, spent.Seconds()/float64(calls))
	}
	return best, nil
}
