package coordinator_test

import (
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

func walkOf(dir string, steps int64) coordinator.Config {
	job := walkJob
	job.Steps = steps
	return coordinator.Config{Dir: dir, Job: job}
}

// outcome is all of a finished run that the promise covers.
type outcome struct {
	weights string
	points  []summary.Point
}

// finish brings the run to its end, and reads it back from the disk.
func finish(t *testing.T, config coordinator.Config, workers int, factory replica.Factory) (outcome, error) {
	t.Helper()
	config.MinWorkers = workers
	c, err := coordinator.Open(config)
	if err != nil {
		return outcome{}, err
	}
	if c.Finished() {
		workers = 0
	}
	ended := make(chan error)
	for range workers {
		go func() {
			ended <- replica.Work(t.Context(), replica.WorkerConfig{Join: []string{c.Address()}, Threads: 1}, factory)
		}()
	}
	result, err := c.Run(t.Context())
	for range workers {
		err = errors.Join(err, <-ended)
	}
	require.NoError(t, err)
	r, err := store.Read(config.Dir)
	require.NoError(t, err)
	stored, err := r.Describe()
	require.NoError(t, err)
	checkpoint, err := stored.Checkpoints[len(stored.Checkpoints)-1].Load(config.Dir)
	require.NoError(t, err)
	require.Equal(t, result.WeightsSHA256, checkpoint.WeightsSHA256())
	tags, err := r.Tags()
	require.NoError(t, err)
	o := outcome{weights: result.WeightsSHA256}
	for _, tag := range tags {
		for point, err := range r.Points(tag.Name, 0, math.MaxInt64) {
			require.NoError(t, err)
			o.points = append(o.points, point)
		}
	}
	return o, nil
}

func mustFinish(t *testing.T, config coordinator.Config, workers int, factory replica.Factory) outcome {
	t.Helper()
	o, err := finish(t, config, workers, factory)
	require.NoError(t, err)
	require.NotEmpty(t, o.points)
	return o
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

// spoil returns whole emptied, cut and with single bits flipped. Half of the flips are near a page's start, where its structure is.
func spoil(random *rand.Rand, whole []byte, flips int) [][]byte {
	const page = 4096
	used := len(whole)
	for whole[used-1] == 0 {
		used--
	}
	spoilt := [][]byte{{}, whole[:random.IntN(used)], whole[:used-1]}
	for i := range flips {
		data, at := slices.Clone(whole), random.IntN(used)
		if i%2 == 0 {
			at = at/page*page + at%page%128
		}
		data[at] ^= 1 << random.IntN(8)
		spoilt = append(spoilt, data)
	}
	return spoilt
}

func TestDamagedRunIsRefusedUntouchedOrEndsOnTheCalmBits(t *testing.T) { sweepDamage(t, 16, 1) }

func sweepDamage(t *testing.T, databaseFlips, checkpointFlips int) {
	t.Helper()
	failsLate := func(spec replica.Spec) (replica.Program, error) {
		program, err := walk(spec)
		compute := program.Compute
		program.Compute = func(c *replica.Context) error {
			if c.Step == 9 {
				return errors.New("out of tea")
			}
			return compute(c)
		}
		return program, err
	}
	for name, steps := range map[string]int64{"finished": 6, "unfinished": 9} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			calm, source := mustFinish(t, walkOf(t.TempDir(), steps), 1, walk), t.TempDir()
			mustFinish(t, walkOf(source, 3), 1, walk)
			mustFinish(t, walkOf(source, 6), 1, walk)
			if steps > 6 { // which leaves summaries beyond the last checkpoint
				require.ErrorContains(t, serve(t, walkOf(source, steps), 1, failsLate).err, "out of tea")
			}
			whole := contents(t, source)
			checkpoints, err := fs.Glob(os.DirFS(source), "checkpoints/*")
			require.NoError(t, err)
			require.Len(t, checkpoints, 2)
			resumes := func(data []byte, files ...string) bool {
				dir := t.TempDir()
				require.NoError(t, os.CopyFS(dir, os.DirFS(source)))
				for _, file := range files {
					require.NoError(t, os.WriteFile(filepath.Join(dir, file), data, 0o600))
				}
				before := contents(t, dir)
				got, err := finish(t, walkOf(dir, steps), 1, walk)
				if err == nil {
					require.Equal(t, calm, got)
					return true
				}
				require.True(t, errors.Is(err, store.ErrCorrupt) || errors.Is(err, store.ErrNotARun), err)
				require.ErrorContains(t, err, filepath.Base(files[0]))
				require.Equal(t, before, contents(t, dir))
				return false
			}
			random, refused := rand.New(rand.NewPCG(4, uint64(steps))), 0
			for _, data := range spoil(random, []byte(whole["run.db"]), databaseFlips) {
				if !resumes(data, "run.db") {
					refused++
				}
			}
			require.Greater(t, refused, 2)
			for _, file := range checkpoints {
				for _, data := range spoil(random, []byte(whole[file]), checkpointFlips) {
					require.True(t, resumes(data, file))
				}
			}
			require.False(t, resumes(nil, checkpoints...))
		})
	}
}
