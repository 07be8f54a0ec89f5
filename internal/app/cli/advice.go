package cli

import (
	"encoding/json"

	"github.com/lockstep/lockstep/internal/runoptions"
	"github.com/lockstep/lockstep/store"
)

// adviceFor has the coordinator's advice name the keys of a training job.
func adviceFor(job store.Job) runoptions.Options {
	if job.Program != "train" {
		return runoptions.Options{}
	}
	options := runoptions.Options{ExchangeRemedy: "a new run with a larger batch", ReplicasKey: "replicas"}
	var settings struct {
		GradientDType string `json:"gradient_dtype"`
	}
	if json.Unmarshal(job.Settings, &settings) != nil || settings.GradientDType != "bfloat16" {
		options.ExchangeRemedy += ` or with gradient_dtype = "bfloat16"`
	}
	return options
}
