package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// Each replica returns as many rows as its ID, and Apply gets them as a ragged tensor.
func ExampleRun() {
	program := func(replica.Spec) (replica.Program, error) {
		return replica.Program{
			Compute: func(c *replica.Context) error {
				rows, err := tensor.Zeros(tensor.Float32, c.ID, 2)
				c.Concat("rows", rows)
				return err
			},
			Apply: func(c *replica.Context, total replica.Tensors) error {
				rows, err := total.Ragged("rows")
				if err != nil {
					return err
				}
				last, err := rows.Row(c.Replicas - 1)
				c.Summary.Scalar("all", float64(rows.Values().Dim(0)))
				c.Summary.Scalar("last", float64(last.Dim(0)))
				return err
			},
		}, nil
	}
	result, err := cluster.Run(context.Background(), cluster.Config{Workers: 3, Replicas: 5, Steps: 2}, program)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Scalars("all"), result.Scalars("last"))
	// Output: [10 10] [4 4]
}
