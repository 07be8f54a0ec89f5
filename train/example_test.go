package train_test

import (
	"fmt"
	"log"

	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/train"
)

// Train a linear model on the embedded digits, without a cluster.
func Example() {
	job, err := train.ReadJob("", []string{"model.kind=linear", "epochs=20"})
	if err != nil {
		log.Fatal(err)
	}
	prepared, _, err := train.Prepare(job)
	if err != nil {
		log.Fatal(err)
	}
	outcome, err := replica.Simulate(train.Factory(), replica.Spec{
		Seed: prepared.Seed, Replicas: prepared.Replicas, Steps: prepared.Steps, Settings: prepared.Settings,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(prepared.Steps, outcome.State["0.bias"].Dims(), outcome.Metrics["validation/accuracy"] > 0.9)
	// Output: 120 [10] true
}

func ExampleParseJob() {
	_, err := train.ParseJob("[optimizer]\nweight_decy = 0.01", nil)
	fmt.Println(err)
	// Output: job:2: unknown key "optimizer.weight_decy"; did you mean optimizer.weight_decay?
}
