package store

import (
	"fmt"
	"strconv"
)

// Result is how a run ended.
type Result struct {
	Step             int64
	WeightsSHA256    string
	SamplesPerSecond float64
	Metrics          map[string]float64
	// Stopped says that the program ended the run early, so that a longer job does not go on.
	Stopped bool
}

// storedResult is a Result with the length of the job that it finished.
type storedResult struct {
	Length           int64                 `json:"length"`
	Step             int64                 `json:"step"`
	WeightsSHA256    string                `json:"weights_sha256"`
	SamplesPerSecond exactFloat            `json:"samples_per_s"`
	Metrics          map[string]exactFloat `json:"metrics"`
	Stopped          bool                  `json:"stopped"`
}

func storeResult(r Result, length int64) *storedResult {
	return &storedResult{length, r.Step, r.WeightsSHA256, exactFloat(r.SamplesPerSecond), convertMetrics[exactFloat](r.Metrics), r.Stopped}
}

func (s *storedResult) result() Result {
	return Result{s.Step, s.WeightsSHA256, float64(s.SamplesPerSecond), convertMetrics[float64](s.Metrics), s.Stopped}
}

func convertMetrics[To, From ~float64](metrics map[string]From) map[string]To {
	if metrics == nil {
		return nil
	}
	converted := make(map[string]To, len(metrics))
	for name, v := range metrics {
		converted[name] = To(v)
	}
	return converted
}

// exactFloat is stored as a string, because JSON's numbers have no NaN or infinity.
type exactFloat float64

func (f exactFloat) MarshalText() ([]byte, error) { return fmt.Append(nil, float64(f)), nil }

func (f *exactFloat) UnmarshalText(text []byte) error {
	v, err := strconv.ParseFloat(string(text), 64)
	*f = exactFloat(v)
	return err
}
