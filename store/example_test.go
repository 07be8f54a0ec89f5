package store_test

import (
	"context"
	"fmt"
	"os"

	"github.com/lockstep/lockstep/runview"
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

	ctx := context.Background()
	view, err := runview.Open(ctx, dir)
	check(err)
	defer func() { check(view.Close()) }()
	for point, err := range view.Points(ctx, runview.Query{Tags: []string{"train/loss"}}) {
		check(err)
		fmt.Println(point.Step, point.Value)
	}
	// Output:
	// 1 1
	// 2 0.5
}
