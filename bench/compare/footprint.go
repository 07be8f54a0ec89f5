package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"
)

// startsPerRound steadies a figure that is only some milliseconds.
const startsPerRound = 5

func footprintSuite(b *bench) error {
	g := &grid{title: "Footprint", head: []string{"Measure", us, "torch", "Must be within", "Aim"}}
	for _, s := range b.chosenSettings() {
		ours, theirs := entry{s.name, us}, entry{s.name, "torch"}
		if b.workerMiB[ours] == nil {
			if _, _, err := s.run(b); err != nil {
				return err
			}
		}
		g.add("A worker's peak memory, "+s.name+", MiB", figure(median(b.workerMiB[ours])), figure(median(b.workerMiB[theirs])), "150", "100")
	}
	if b.cases.MatchString("start") {
		var seconds []float64
		for range startsPerRound * b.rounds {
			used, err := b.usage()
			if err != nil {
				return err
			}
			seconds = append(seconds, used.toFirstStep.Seconds())
		}
		g.add("From the command to step 1 on the digits, s", fmt.Sprintf("%.3f", median(seconds)), "–", "0.3", "0.1")
	}
	if len(g.rows) > 0 {
		b.print(g)
	}
	return nil
}

// usage is what one "lockstep train" took. Memory is peak resident memory, of the largest worker for workerMiB.
type usage struct {
	toFirstStep, toEnd                time.Duration
	samplesPerSecond, tokensPerSecond float64
	workerMiB, coordinatorMiB         float64
}

// usage trains with args. It needs Linux.
func (b *bench) usage(args ...string) (used usage, err error) {
	// The compiler's time must not count.
	if _, err := b.build("./cmd/lockstep"); err != nil {
		return used, err
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // or each event would wake several threads, on the workers' cores
	// The peak is gone with its process, so it is read all along, but too seldom to slow the run.
	const readEvery = 250 * time.Millisecond
	var workers []int
	var lastRead time.Time
	start := time.Now()
	err = b.follow(args, func(e event, launcher int) error {
		switch {
		case e.Event == "worker_joined":
			workers = append(workers, e.PID)
		case e.Event == "step" && e.Step == 1:
			used.toFirstStep = time.Since(start)
		case e.Event == "done":
			used.toEnd, used.samplesPerSecond, used.tokensPerSecond = time.Since(start), e.SamplesPerSecond, e.TokensPerSecond
		}
		if e.Event != "step" || time.Since(lastRead) > readEvery {
			lastRead, used.coordinatorMiB = time.Now(), max(used.coordinatorMiB, peakMiB(launcher))
			for _, pid := range workers {
				used.workerMiB = max(used.workerMiB, peakMiB(pid))
			}
		}
		return nil
	})
	if err == nil && (used.toFirstStep == 0 || used.toEnd == 0) {
		err = errors.New("the run reported no first step, or no end")
	}
	return used, err
}

// peakMiB is 0 for a process that has ended.
func peakMiB(pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return 0
	}
	return kib / 1024
}
