package main

import (
	"log"
	"slices"
	"strconv"
)

// A setting is a way to spread the reference job over one machine.
type setting struct {
	name             string
	workers, threads int
	must, aim        float64
}

var settings = []setting{
	{"1-worker-2-threads", 1, 2, 1.1, 1.25},
	{"2-workers", 2, 1, 1.45, 1.7},
	{"4-workers", 4, 1, 2, 3},
}

func (b *bench) chosenSettings() []setting {
	return slices.DeleteFunc(slices.Clone(settings), func(s setting) bool { return !b.cases.MatchString(s.name) })
}

func trainSuite(b *bench) error {
	g := &grid{title: "The reference job, in samples a second", head: []string{"Case", us, "torch", "Ratio", "Must reach", "Aim"}}
	for _, s := range b.chosenSettings() {
		ours, theirs, err := s.run(b)
		if err != nil {
			return err
		}
		g.add(s.name, figure(ours), figure(theirs), times(ours/theirs), times(s.must), times(s.aim))
	}
	if len(g.rows) > 0 {
		b.print(g)
	}
	return nil
}

// run returns both sides' samples a second, and notes their memory in b.
func (s setting) run(b *bench) (ours, theirs float64, err error) {
	var ourSpeeds, theirSpeeds []float64
	ourMiB, theirMiB := entry{s.name, us}, entry{s.name, "torch"}
	for round := range b.rounds {
		log.Printf("train, %s, round %d", s.name, round+1)
		used, err := b.usage(referenceJob, "--workers", strconv.Itoa(s.workers), "--threads", strconv.Itoa(s.threads))
		if err != nil {
			return 0, 0, err
		}
		found, err := b.torch("bench/peers/ddp.py", s.workers, s.threads).measure()
		if err != nil {
			return 0, 0, err
		}
		ourSpeeds, theirSpeeds = append(ourSpeeds, used.samplesPerSecond), append(theirSpeeds, found[0].SamplesPerSecond)
		b.workerMiB[ourMiB] = append(b.workerMiB[ourMiB], used.workerMiB)
		b.workerMiB[theirMiB] = append(b.workerMiB[theirMiB], found[0].PeakMiB)
	}
	return median(ourSpeeds), median(theirSpeeds), nil
}

// torch runs a script plainly for one worker, and under torchrun for more.
func (b *bench) torch(script string, workers, threads int) command {
	args := []string{b.python("torch")}
	if workers > 1 {
		args = append(args, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--nproc-per-node", strconv.Itoa(workers))
	}
	return command{args: append(args, script), env: []string{"OMP_NUM_THREADS=" + strconv.Itoa(threads)}}
}
