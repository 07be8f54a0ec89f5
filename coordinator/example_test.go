package coordinator_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

func sumOfIDs(replica.Spec) (replica.Program, error) {
	return replica.Program{
		Compute: func(c *replica.Context) error {
			c.Sum("ids", tensor.Scalar(float64(c.ID)))
			return nil
		},
		Apply: func(c *replica.Context, total replica.Tensors) error {
			sum, err := tensor.At[float64](total["ids"])
			c.Summary.Scalar("sum", sum)
			return err
		},
	}, nil
}

func Example() {
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	c, err := coordinator.Open(coordinator.Config{Dir: dir, Job: store.Job{Program: "ids", Replicas: 8, Steps: 3}})
	if err != nil {
		log.Panic(err)
	}
	// A worker is usually another process, and may be on another machine.
	worker := make(chan error)
	go func() {
		worker <- replica.Work(context.Background(), replica.WorkerConfig{Join: []string{c.Address()}}, sumOfIDs)
	}()
	result, err := c.Run(context.Background())
	fmt.Println(result.Step, result.Metrics, err, <-worker)
	// Output: 3 map[sum:28] <nil> <nil>
}
