// Command exchange times steps that only sum float32 values over worker
// processes, with one replica for each, and prints one JSON line.
//
//	go run ./bench/exchange -workers 2 -bytes 1048576 -steps 200
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/network/sharedmem"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

func main() {
	log.SetFlags(0)
	workers := flag.Int("workers", 2, "how many worker processes to start")
	bytes := flag.Int("bytes", 1<<20, "the size of the sum; 0 is an empty step")
	steps := flag.Int("steps", 200, "how many steps to time")
	join := flag.String("join", "", "be a worker of the coordinator at this `address`")
	tcp := flag.Bool("tcp", false, "send sums over TCP, as between machines, and not as the workers of lockstep train do")
	sockets := flag.String("sockets", "", "a worker meets the others in this `folder`")
	flag.Parse()

	var err error
	switch {
	case *workers < 1 || *steps < 1 || *bytes < 0 || *bytes%4 != 0:
		err = errors.New("-workers and -steps must be at least 1, and -bytes 0 or a positive multiple of 4")
	case *join != "":
		runtime.GOMAXPROCS(1) // as for the workers of "lockstep train"
		sharedmem.AllowSiblings()
		config := replica.WorkerConfig{Join: []string{*join}, SocketDir: *sockets, Threads: 1, Patience: 10 * time.Second}
		err = replica.Work(context.Background(), config, sumOf(*bytes/4))
	default:
		err = coordinate(*workers, *bytes, *steps, *tcp)
	}
	if err != nil {
		log.Fatal("exchange: ", err)
	}
}

// sumOf sums zeros. Like gloo's side it fills a buffer only once, since sums of zeros leave it as it was.
func sumOf(length int) replica.Factory {
	return func(replica.Spec) (replica.Program, error) {
		filled := map[*float32]bool{}
		return replica.Program{Compute: func(c *replica.Context) error {
			if length == 0 {
				return nil
			}
			acc, add, err := c.Accumulator("values", tensor.Float32, length)
			if err != nil || add {
				return err
			}
			values, err := tensor.Data[float32](acc)
			if err == nil && !filled[&values[0]] {
				clear(values)
				filled[&values[0]] = true
			}
			return err
		}}, nil
	}
}

func coordinate(workers, bytes, steps int, tcp bool) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "lockstep-exchange-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	var ends []time.Time
	shorthanded := 0
	c, err := coordinator.Open(coordinator.Config{
		Dir: dir,
		// The end of the first step starts the clock.
		Job:        store.Job{Program: "exchange", Replicas: workers, Steps: int64(steps) + 1},
		MinWorkers: workers,
		OnEvent: func(e coordinator.Event) {
			if e.Kind == coordinator.Step {
				ends = append(ends, e.Time)
				if e.Workers != workers {
					shorthanded++
				}
			}
		},
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	exits := make(chan error, workers)
	for range workers {
		worker := exec.CommandContext(ctx, self, "-join", c.Address(), "-bytes", strconv.Itoa(bytes))
		if !tcp {
			worker.Args = append(worker.Args, "-sockets", dir)
		}
		worker.Stderr = os.Stderr
		go func() {
			err := worker.Run()
			if err != nil {
				cancel()
			}
			exits <- err
		}()
	}
	if _, err = c.Run(ctx); err != nil {
		cancel()
	}
	for range workers {
		err = errors.Join(err, <-exits)
	}
	if err != nil {
		return err
	}
	if shorthanded > 0 {
		return fmt.Errorf("%d steps ran on fewer than %d workers", shorthanded, workers)
	}
	report(workers, bytes, ends)
	return nil
}

func report(workers, bytes int, ends []time.Time) {
	steps := len(ends) - 1
	seconds := make([]float64, steps)
	for i := range seconds {
		seconds[i] = ends[i+1].Sub(ends[i]).Seconds()
	}
	slices.Sort(seconds)
	median := (seconds[(steps-1)/2] + seconds[steps/2]) / 2
	fmt.Printf(`{"workers": %d, "bytes": %d, "median_ms": %.4f, "steps_per_s": %.1f}`+"\n",
		workers, bytes, median*1e3, float64(steps)/ends[steps].Sub(ends[0]).Seconds())
}
