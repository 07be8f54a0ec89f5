package main

import (
	"cmp"
	"log"
)

func newRaceGrid(title string) *grid {
	return &grid{title: title, head: []string{"Case", us, "torch", "Compiled", "Ratio to the faster", "Must reach", "Aim", "MiB", "torch's MiB"}}
}

// raceTorch races a script both eager and compiled, and adds the case to a grid from newRaceGrid.
func (b *bench) raceTorch(g *grid, name string, must, aim float64, ours []string, eager command) (mib []float64, err error) {
	speed, mib, err := b.race(name, ours, eager, eager.with("--compile"))
	if err == nil {
		g.add(name, figure(speed[0]), figure(speed[1]), figure(speed[2]), times(speed[0]/max(speed[1], speed[2])),
			times(must), times(aim), figure(mib[0]), figure(mib[1]))
	}
	return mib, err
}

// race returns the speed and the peak MiB of our training, and then of each peer. The speed is in tokens a second, or without those in samples.
func (b *bench) race(name string, ours []string, peers ...command) (speed, mib []float64, err error) {
	speeds, mibs := make([][]float64, 1+len(peers)), make([][]float64, 1+len(peers))
	for round := range b.rounds {
		log.Printf("%s, round %d", name, round+1)
		used, err := b.usage(ours...)
		if err != nil {
			return nil, nil, err
		}
		speeds[0], mibs[0] = append(speeds[0], cmp.Or(used.tokensPerSecond, used.samplesPerSecond)), append(mibs[0], used.workerMiB)
		for i, peer := range peers {
			found, err := peer.measure()
			if err != nil {
				return nil, nil, err
			}
			speeds[1+i], mibs[1+i] = append(speeds[1+i], cmp.Or(found[0].TokensPerSecond, found[0].SamplesPerSecond)), append(mibs[1+i], found[0].PeakMiB)
		}
	}
	for i := range speeds {
		speed, mib = append(speed, median(speeds[i])), append(mib, median(mibs[i]))
	}
	return speed, mib, nil
}
