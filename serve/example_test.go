package serve_test

import (
	"fmt"
	"log"

	"github.com/lockstep/lockstep/serve"
)

// The file comes from "lockstep export runs/churn -o churn.safetensors".
func Example() {
	churn, err := serve.Load("churn.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	predictions, warnings, err := churn.Predict(map[string]string{"age": "41", "plan": "basic"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(predictions[0].Label, churn.Classes(), predictions[0].Probabilities, warnings)
}
