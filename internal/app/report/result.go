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

// WriteResult writes a finished run's metrics, hash and folder, for people. The job allowed it length steps.
func WriteResult(w io.Writer, result store.Result, length int64, dir string) error {
	steps := strconv.FormatInt(result.Step, 10)
	if result.Step < length {
		steps += fmt.Sprintf(" of %d%s", length, endedEarly)
	}
	rows := [][]string{{"steps", steps}}
	for _, tag := range slices.Sorted(maps.Keys(result.Metrics)) {
		rows = append(rows, []string{tag, fmt.Sprintf("%.4g", result.Metrics[tag])})
	}
	return writeTable(w, append(rows,
		[]string{"samples/s", rate(result.SamplesPerSecond)},
		[]string{"weights_sha256", result.WeightsSHA256},
		[]string{"run", dir},
	))
}
