package main

import (
	"sync"
	"time"

	"golang.org/x/sys/cpu"
)

var hasAVX512 = cpu.X86.HasAVX512F

// fmaChains is how many independent multiply-adds a turn of the loops holds: enough to hide their latency.
const fmaChains = 12

func fmaLoop256(turns int)
func fmaLoop512(turns int)

// peakGFLOPS is the best float32 rate of a loop of nothing but multiply-adds, or 0 on a CPU without them.
func peakGFLOPS(threads int, avx2 bool) float64 {
	if !cpu.X86.HasFMA {
		return 0
	}
	loop, lanes := fmaLoop256, 8
	if hasAVX512 && !avx2 {
		loop, lanes = fmaLoop512, 16
	}
	const turns = 10_000_000
	best := 0.0
	for range 10 {
		var all sync.WaitGroup
		start := time.Now()
		for range threads {
			all.Go(func() { loop(turns) })
		}
		all.Wait()
		best = max(best, 2*fmaChains*turns*float64(lanes*threads)/time.Since(start).Seconds()/1e9)
	}
	return best
}
