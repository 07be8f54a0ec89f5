package store_test

import (
	"fmt"
	"os"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A program of one process can write a run, with no cluster.
func Example() {
	dir, err := os.MkdirTemp("", "run")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	run, err := store.Open(dir, store.Job{Program: "halving"})
	check(err)
	for step := int64(1); step <= 2; step++ {
		check(run.Record(step, func(s summary.Scope) {
			s.In("train").Scalar("loss", 1/float64(step))
		}))
	}
	check(run.Close())

	reader, err := store.Read(dir)
	check(err)
	for point, err := range reader.Points("train/loss", 1, 2) {
		check(err)
		fmt.Println(point.Step, point.Value)
	}
	// Output:
	// 1 1
	// 2 0.5
}
