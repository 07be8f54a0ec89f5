package runview_test

import (
	"context"
	"fmt"
	"os"

	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A run is written with its weights at every second step, and that collection is read back.
func Example() {
	dir, err := os.MkdirTemp("", "run")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	writer, err := store.Open(dir, store.Job{Program: "spreading", Every: map[string]int64{"weights": 2}})
	check(err)
	for step := int64(1); step <= 4; step++ {
		weights, err := tensor.FromSlice([]int64{-step, 0, step}, 3)
		check(err)
		check(writer.Record(step, func(s summary.Scope) {
			s.Scalar("loss", 1/float64(step))
			s.In("layer").Histogram("weight", weights, summary.Collections("weights"))
		}))
	}
	check(writer.Close())

	ctx := context.Background()
	run, err := runview.Open(ctx, dir)
	check(err)
	defer func() { check(run.Close()) }()
	for point, err := range run.Points(ctx, runview.Query{Collections: []string{"weights"}}) {
		check(err)
		fmt.Println(point.Tag, point.Step, point.Value.Histogram().Max)
	}
	// Output:
	// layer/weight 2 2
	// layer/weight 4 4
}
