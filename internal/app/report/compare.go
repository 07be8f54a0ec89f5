package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/summary"
)

// WriteSideBySide writes a column for each run: how far it is, the keys and data in which the jobs
// differ, and its metrics. An unfinished run has none, so then every scalar's latest value is shown too.
func WriteSideBySide(w io.Writer, runs []Standing) error {
	header, state, weights := []string{""}, []string{"state"}, []string{"weights_sha256"}
	var jobs, metrics []map[string]string
	unfinished := slices.ContainsFunc(runs, func(run Standing) bool { return run.Result == nil })
	for _, run := range runs {
		header = append(header, run.Dir)
		state = append(state, fmt.Sprintf("%s at step %d", run.State(), run.Stored()))
		jobs = append(jobs, run.Job.Keys())
		values, hash := map[string]string{}, "-"
		if run.Result != nil {
			hash = fmt.Sprintf("%.16s…", run.Result.WeightsSHA256)
			for tag, v := range run.Result.Metrics {
				values[tag] = number(v).String()
			}
		}
		for _, tag := range run.Tags {
			if unfinished && values[tag.Name] == "" && tag.Kind == summary.KindScalar {
				values[tag.Name] = fmt.Sprintf("%v (step %d)", number(tag.Last.Scalar()), tag.LastStep)
			}
		}
		metrics, weights = append(metrics, values), append(weights, hash)
	}
	row := func(key string, columns []map[string]string, missing string) []string {
		cells := []string{key}
		for _, column := range columns {
			value, ok := column[key]
			if !ok {
				value = missing
			}
			cells = append(cells, value)
		}
		return cells
	}
	rows := [][]string{header, state}
	for _, key := range keysOfAll(jobs) {
		if cells := row(key, jobs, "unset"); slices.Min(cells[1:]) != slices.Max(cells[1:]) {
			rows = append(rows, cells)
		}
	}
	sameJobs := len(rows) == 2
	for _, tag := range keysOfAll(metrics) {
		if protocol.IsReproducible(tag) {
			rows = append(rows, row(tag, metrics, "-"))
		}
	}
	if err := writeTable(w, append(rows, weights)); err != nil {
		return err
	}
	verdict := "The jobs or their data differ, as above."
	if sameJobs {
		verdict = "The jobs and their data are the same."
	}
	_, err := fmt.Fprintf(w, "\n%s\n", verdict)
	return err
}
