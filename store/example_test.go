package store_test

import (
	"errors"
	"fmt"
	"os"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// A program of one process can write a run, with no cluster.
func Example() {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "run")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	run, err := store.Open(dir, store.Job{Program: "halving", Replicas: 1, Steps: 2})
	check(err)
	recorder := summary.NewRecorder(summary.RecorderConfig{})
	for step := int64(1); step <= 2; step++ {
		recorder.Begin(step, 0).In("train").Scalar("loss", 1/float64(step))
		records, recordErr := recorder.End()
		points, combineErr := summary.Combine(records)
		check(errors.Join(recordErr, combineErr, run.Append(points...)))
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
