package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/store"
)

// WriteResult writes a finished run's metrics, hash and folder, for people.
func WriteResult(w io.Writer, result store.Result, dir string) error {
	rows := [][]string{{"steps", strconv.FormatInt(result.Step, 10)}}
	for _, tag := range slices.Sorted(maps.Keys(result.Metrics)) {
		rows = append(rows, []string{tag, fmt.Sprintf("%.4g", result.Metrics[tag])})
	}
	return writeTable(w, append(rows,
		[]string{"samples/s", rate(result.SamplesPerSecond)},
		[]string{"weights_sha256", result.WeightsSHA256},
		[]string{"run", dir},
	))
}
