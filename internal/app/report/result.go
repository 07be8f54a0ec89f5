package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/store"
)

const endedEarly = " (ended early)"

// WriteResult writes a finished run's metrics, hash and folder, for people.
func WriteResult(w io.Writer, job store.Job, result store.Result, dir string) error {
	steps := strconv.FormatInt(result.Step, 10)
	if result.Step < job.Steps {
		steps += fmt.Sprintf(" of %d%s", job.Steps, endedEarly)
	}
	rows := [][]string{{"steps", steps}}
	for _, tag := range slices.Sorted(maps.Keys(result.Metrics)) {
		rows = append(rows, []string{tag, fmt.Sprintf("%.4g", result.Metrics[tag])})
	}
	figure, unit := speed(result.SamplesPerSecond, tokensPerSample(job))
	return writeTable(w, append(rows,
		[]string{unit, figure},
		[]string{"weights_sha256", result.WeightsSHA256},
		[]string{"run", dir},
	))
}
