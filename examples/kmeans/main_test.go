package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/lockstep-examples/internal/exampletest"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensor/portable"
	"github.com/lockstep/lockstep/tensorio"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

// writePoints writes 601 points, scattered around (0, 0), (gap, gap) and (2 gap, 2 gap).
func writePoints(t *testing.T, gap float64) string {
	source, values := portable.NewSource(1), make([]float64, 601*2)
	for i := range values {
		values[i] = float64(gap*float64(i/2%3)) + portable.Normal(source)
	}
	points, err := tensor.FromSlice(values, 601, 2)
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, tensorio.WriteNPY(&file, points))
	path := filepath.Join(t.TempDir(), "points.npy")
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o666))
	return path
}

func run(t *testing.T, config cluster.Config, sets ...string) cluster.Result {
	var err error
	config.Job, err = program.ParseJob("", sets)
	require.NoError(t, err)
	result, err := cluster.Run(t.Context(), config, program.Factory())
	require.NoError(t, err)
	return result
}

func TestItFindsTheCentresAndStops(t *testing.T) {
	result := run(t, cluster.Config{}, "kmeans.points="+writePoints(t, 20), "kmeans.k=3")
	centres, err := tensor.ToSlice[float64](result.State["centres"])
	require.NoError(t, err)
	slices.Sort(centres)
	assert.InDeltaSlice(t, []float64{0, 0, 20, 20, 40, 40}, centres, 0.25)
	assert.True(t, result.Stopped)
}

func TestFaultsChangeNoBit(t *testing.T) {
	points := "kmeans.points=" + writePoints(t, 1)
	alone := run(t, cluster.Config{}, points)
	faulty := run(t, cluster.Config{Workers: 3, FetchInputs: true, Faults: []cluster.Fault{
		cluster.KillHost(0, 2), cluster.AddWorker(3), cluster.KillAllWorkers(4), cluster.RestartCoordinator(6),
	}}, points)
	assert.Equal(t, alone.WeightsSHA256, faulty.WeightsSHA256)
	assert.Equal(t, alone.Scalars("inertia"), faulty.Scalars("inertia"))
}

func TestItHasTheWholeCommandLine(t *testing.T) {
	points := writePoints(t, 1)
	folder := filepath.Dir(points)
	job, dir := filepath.Join(folder, "job.toml"), filepath.Join(folder, "run")
	require.NoError(t, os.WriteFile(job, []byte("steps = 2\n[kmeans]\npoints = 'points.npy'\n"), 0o666))
	command := func(status int, args ...string) string {
		stdout, stderr := exampletest.Run(t, status, args...)
		return stdout + stderr
	}
	assert.Contains(t, command(2, "train", job, "--set", "kmeans.pionts=x"), "did you mean kmeans.points?")
	assert.Contains(t, command(2, "train", job, "--set", "kmeans.k=many"), "kmeans.k must be a whole number")
	assert.Contains(t, command(2, "train", job, "--set", "kmeans.k=0"), "kmeans.k must be from 1")
	assert.Contains(t, command(2, "train", "--set", "kmeans.k=2"), "kmeans.points is missing")

	command(0, "train", job, "--run", dir, "--workers", "2", "--set", "kmeans.k=5")
	want := run(t, cluster.Config{}, "kmeans.points="+points, "kmeans.k=5", "steps=4").WeightsSHA256
	assert.Contains(t, command(0, "train", "--run", dir, "--set", "steps=4"), want)
	assert.Contains(t, command(0, "verify", dir, "--from-start"), "Verified: steps 1 to 4")
	assert.Contains(t, command(2, "train", "--run", dir, "--set", "kmeans.k=6"), "kmeans.k: 5, now 6")
	assert.Contains(t, command(2, "train", "--run", dir, "--set", "kmeans.points="+writePoints(t, 2)), "input kmeans.points")
}
