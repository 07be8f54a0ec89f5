package replica_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

// estimatePi has each replica throw darts at a quarter circle.
func estimatePi(replica.Spec) (replica.Program, error) {
	const darts = 10_000
	counts := []int64{0, 0} // hits and throws
	state, err := tensor.FromSlice(counts)
	return replica.Program{
		State: replica.Tensors{"counts": state},
		Compute: func(c *replica.Context) error {
			var hits int64
			for range darts {
				if x, y := c.Rand().IntN(1<<15), c.Rand().IntN(1<<15); x*x+y*y < 1<<30 {
					hits++
				}
			}
			mine, err := tensor.FromSlice([]int64{hits, darts})
			c.Sum("counts", mine)
			return err
		},
		Apply: func(c *replica.Context, total replica.Tensors) error {
			err := tensor.AddInto(state, state, total["counts"])
			c.Summary.Scalar("pi", 4*float64(counts[0])/float64(counts[1]))
			return err
		},
	}, err
}

func ExampleSimulate() {
	end, err := replica.Simulate(context.Background(), replica.Simulation{Job: store.Job{Replicas: 8, Steps: 10}}, estimatePi)
	if err != nil {
		log.Fatal(err)
	}
	last := end.Points[len(end.Points)-1]
	fmt.Printf("%s after step %d: %.1f\n", last.Tag, last.Step, last.Value.Scalar())
	// Output: pi after step 10: 3.1
}
