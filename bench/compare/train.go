package main

import (
	"fmt"
	"log"
	"path/filepath"
	"strconv"
)

// A setting is a way to spread the reference job over one machine.
type setting struct {
	name             string
	workers, threads int
}

var settings = []setting{
	{"1-worker-2-threads", 1, 2},
	{"2-workers", 2, 1},
	{"4-workers", 4, 1},
}

func trainSuite(b *bench) ([]section, error) {
	var chosen []setting
	var names []string
	for _, s := range settings {
		if b.cases.MatchString(s.name) {
			chosen, names = append(chosen, s), append(names, s.name)
		}
	}
	if len(chosen) == 0 {
		return nil, nil
	}
	binary, err := b.build("./cmd/lockstep")
	if err != nil {
		return nil, err
	}
	t := newTable("The reference job, in samples a second", names, []string{"torch"})
	for round := range b.rounds {
		for _, s := range chosen {
			dir := filepath.Join(b.scratch, fmt.Sprintf("%s-round-%d", s.name, round))
			commands := map[string]command{us: s.lockstep(binary, dir), "torch": s.torch(b.python("torch"))}
			for _, who := range t.contestants() {
				log.Printf("train, %s, round %d: %s", s.name, round+1, who)
				found, err := commands[who].measure()
				if err != nil {
					return nil, err
				}
				t.add(s.name, who, found[0].SamplesPerSecond)
			}
		}
	}
	return []section{t}, nil
}

func (s setting) lockstep(binary, dir string) command {
	return command{args: []string{
		binary, "train", "examples/fashion-mnist.toml", "--json", "--run", dir,
		"--workers", strconv.Itoa(s.workers), "--threads", strconv.Itoa(s.threads),
	}}
}

// torch is plain PyTorch for one worker, and DDP for more.
func (s setting) torch(python string) command {
	args := []string{python}
	if s.workers > 1 {
		args = append(args, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--nproc-per-node", strconv.Itoa(s.workers))
	}
	return command{args: append(args, "bench/peers/ddp.py"), env: []string{"OMP_NUM_THREADS=" + strconv.Itoa(s.threads)}}
}
