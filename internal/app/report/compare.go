package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/summary"
)

// WriteSideBySide writes a column for each run: how far it is, the keys and data in which the jobs
// differ, and its metrics. An unfinished run has no metrics, so the latest value of every scalar is shown too.
func WriteSideBySide(w io.Writer, runs []Snapshot) error {
	header, state, weights := []string{""}, []string{"state"}, []string{"weights_sha256"}
	var jobs, metrics []map[string]string
	unfinished := slices.ContainsFunc(runs, func(s Snapshot) bool { return s.Run.Result == nil })
	for _, s := range runs {
		header = append(header, s.Dir)
		state = append(state, fmt.Sprintf("%s at step %d", s.State(), s.Stored()))
		jobs = append(jobs, s.Run.Job.Keys())
		values, hash := map[string]string{}, "-"
		if s.Run.Result != nil {
			hash = fmt.Sprintf("%.16s…", s.Run.Result.WeightsSHA256)
			for tag, v := range s.Run.Result.Metrics {
				values[tag] = number(v).String()
			}
		}
		for _, tag := range s.Tags {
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
