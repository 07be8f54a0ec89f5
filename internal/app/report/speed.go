package report

import (
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/store"
)

// tokensPerSample is the length of a window in a job on a text, and 0 in any other.
func tokensPerSample(job store.Job) int { return languagemodel.KeysOf(job.Metadata).Context }

// speed returns a run's speed for people, and its unit.
func speed(samplesPerSecond float64, tokensPerSample int) (figure, unit string) {
	if tokensPerSample > 0 {
		return rate(samplesPerSecond * float64(tokensPerSample)), "tokens/s"
	}
	return rate(samplesPerSecond), "samples/s"
}
