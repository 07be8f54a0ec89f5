package runview_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

const (
	benchTags  = 10
	benchSteps = 1_000_000
)

// writeLongRun writes 10 million points a step at a time, as a trainer does, and returns once they are on disk.
func writeLongRun(b *testing.B, dir string) {
	run, err := store.Open(dir, store.Job{Program: "bench"})
	require.NoError(b, err)
	points := make([]summary.Point, benchTags)
	for i := range points {
		points[i].Tag = fmt.Sprintf("layer%d/mean", i)
	}
	for step := int64(1); step <= benchSteps && err == nil; step++ {
		for i := range points {
			points[i].Step, points[i].Value = step, summary.ScalarValue(float64(i+1)/float64(step))
		}
		err = run.Append(points...)
	}
	require.NoError(b, err)
	require.NoError(b, run.Close())
}

func BenchmarkWritingTenMillionPoints(b *testing.B) {
	var dir string
	for b.Loop() {
		dir = b.TempDir()
		writeLongRun(b, dir)
	}
	file, err := os.Stat(filepath.Join(dir, "run.db"))
	require.NoError(b, err)
	b.ReportMetric(float64(b.N)*benchTags*benchSteps/b.Elapsed().Seconds(), "points/s")
	b.ReportMetric(float64(file.Size())/(benchTags*benchSteps), "bytes/point")
}

// Each reading opens the run anew, as a command does.
func BenchmarkReadingAmongTenMillionPoints(b *testing.B) {
	dir := b.TempDir()
	writeLongRun(b, dir)
	reading := func(name string, read func(b *testing.B, run *runview.Run)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run, err := runview.Open(b.Context(), dir)
				require.NoError(b, err)
				read(b, run)
				require.NoError(b, run.Close())
			}
		})
	}
	reading("tags", func(b *testing.B, run *runview.Run) {
		tags, err := run.Tags(b.Context(), runview.Query{})
		require.NoError(b, err)
		require.Len(b, tags, benchTags)
	})
	reading("series", func(b *testing.B, run *runview.Run) {
		count := 0
		for _, err := range run.Points(b.Context(), runview.Query{Tags: []string{"layer5/mean"}}) {
			if err != nil {
				b.Fatal(err)
			}
			count++
		}
		require.Equal(b, benchSteps, count)
	})
}
