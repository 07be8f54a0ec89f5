package train_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/train"
)

// Train a linear model on the embedded digits, without a cluster.
func Example() {
	job, _, err := train.ReadJob("", []string{"model.kind=linear", "epochs=20"})
	if err != nil {
		log.Fatal(err)
	}
	outcome, err := replica.Simulate(context.Background(), replica.Simulation{Job: job}, train.Factory())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Steps, outcome.State["0.bias"].Dims(), outcome.Metrics["validation/accuracy"] > 0.9)
	// Output: 120 [10] true
}

func ExampleParseJob() {
	_, _, err := train.ParseJob("[optimizer]\nweight_decy = 0.01", nil)
	fmt.Println(err)
	// Output: job:2: unknown key "optimizer.weight_decy"; did you mean optimizer.weight_decay?
}
