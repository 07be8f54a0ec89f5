package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	// faultStep is past the warm-up, and leaves most of the reference job to show the recovery.
	faultStep = 100
	// The memory case compares the end of a long run with its first tenth.
	memorySteps, settledStep = 100_000, 10_000
)

var referenceOnThree = []string{referenceJob, "--workers", "3", "--threads", "1"}

// recovery measures what faults and a standby cost. It needs Linux.
type recovery struct {
	*bench
	names   []string
	figures map[string][]float64
}

func recoverySuite(b *bench) error {
	r := &recovery{bench: b, figures: map[string][]float64{}}
	cases := []struct {
		name    string
		measure func() error
	}{
		{"kill", func() error { return r.longestWait("kill", "KILL") }},
		{"kill-torchrun", r.torchrun},
		{"freeze", func() error { return r.longestWait("freeze", "STOP") }},
		{"leader-kill", func() error { return r.leaderLost("kill", "KILL") }},
		{"leader-freeze", func() error { return r.leaderLost("freeze", "STOP") }},
		{"standby", r.standbyCost},
		{"memory", r.memory},
	}
	for round := range b.rounds {
		for _, c := range cases {
			if !b.cases.MatchString(c.name) {
				continue
			}
			log.Printf("recovery, %s, round %d", c.name, round+1)
			if err := c.measure(); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	if len(r.names) > 0 {
		b.print(r)
	}
	return nil
}

func (r *recovery) add(name string, value float64) {
	if r.figures[name] == nil {
		r.names = append(r.names, name)
	}
	r.figures[name] = append(r.figures[name], value)
}

func (r *recovery) markdown() string {
	lines := []string{"### Recovery", "", "| Measure | Median | Lowest | Highest |", "|---|--:|--:|--:|"}
	for _, name := range r.names {
		values := r.figures[name]
		lines = append(lines, fmt.Sprintf("| %s | %.2f | %.2f | %.2f |", name, median(values), slices.Min(values), slices.Max(values)))
	}
	return strings.Join(lines, "\n") + "\n"
}

// longestWait signals one worker, and watches the rest of the run, so that a replacement's joining counts too.
func (r *recovery) longestWait(fault, signal string) error {
	var victim int
	var last, longest float64
	err := r.follow(referenceOnThree, func(e event, _ int) error {
		switch e.Event {
		case "worker_joined":
			victim = e.PID
		case "step":
			if e.Step > faultStep {
				longest = max(longest, e.Time-last)
			}
			if last = e.Time; e.Step == faultStep {
				return sendSignal(signal, victim)
			}
		}
		return nil
	})
	r.add("Longest wait between steps after a "+fault+", s", longest)
	return err
}

func sendSignal(name string, pid int) error {
	_, err := command{args: []string{"sh", "-c", fmt.Sprintf("kill -%s %d", name, pid)}}.output()
	return err
}

func (r *recovery) torchrun() error {
	if !slices.Contains(r.peers, "torch") {
		return nil
	}
	dir, err := os.MkdirTemp(r.scratch, "restart-")
	if err != nil {
		return err
	}
	found, err := command{env: []string{"OMP_NUM_THREADS=1"}, args: []string{
		r.python("torch"), "-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--nproc-per-node", "3",
		"--max-restarts", "1", "bench/peers/restart.py", filepath.Join(dir, "mark"),
	}}.measure()
	if err != nil {
		return err
	}
	r.add("torchrun's wait after a kill, with one small layer, s", found[0].PauseSeconds)
	return nil
}

// memory reads the last figures a little before the end, while the processes are sure to be there.
func (r *recovery) memory() error {
	var worker int
	digits := []string{
		"--workers", "3", "--threads", "1", "--set", "model.hidden=[8]", "--set", "batch=16",
		"--set", "steps=" + strconv.Itoa(memorySteps+5000),
	}
	return r.follow(digits, func(e event, launcher int) error {
		if e.Event == "worker_joined" {
			worker = e.PID
		}
		if e.Event != "step" || e.Step != settledStep && e.Step != memorySteps {
			return nil
		}
		for i, pid := range []int{launcher, worker} {
			own, err := anonymousMiB(pid)
			if err != nil {
				return err
			}
			r.add(fmt.Sprintf("%s memory at step %d, less mapped files, MiB", []string{"The coordinator's", "A worker's"}[i], e.Step), own)
		}
		return nil
	})
}

// anonymousMiB leaves out mapped files such as run.db, whose pages the system takes back at will.
func anonymousMiB(pid int) (float64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0, err
	}
	var size, resident, mapped int
	_, err = fmt.Sscan(string(statm), &size, &resident, &mapped)
	return float64((resident-mapped)*os.Getpagesize()) / (1 << 20), err
}
