package replica_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/internal/worker"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/train"
)

// layered is a program with the results "a" and "b". It calls passed before it marks each final.
func layered(mayPause bool, scratchBytes int, passed func(c *replica.Context, layer string) error) replica.Factory {
	compute := func(c *replica.Context) error {
		if mayPause {
			worker.AllowPauses(c)
		}
		_, err := c.Engine.Empty(tensor.Uint8, scratchBytes)
		for _, layer := range []string{"a", "b"} {
			c.Sum(layer, tensor.Scalar(1.0))
			err = errors.Join(err, passed(c, layer))
			c.MarkFinal(layer)
		}
		return err
	}
	return func(replica.Spec) (replica.Program, error) {
		return replica.Program{Compute: compute, Fork: func() func(*replica.Context) error { return compute }}, nil
	}
}

func TestTheLastReplicasPassEachLayerTogether(t *testing.T) {
	const inOrder = "a0 b0 a1 b1 a2 b2 a3 +a b3 +b"
	for name, test := range map[string]struct {
		mayPause            bool
		scratch, interleave int
		want                string
	}{
		"not asked for":           {true, 1, 1, inOrder},
		"two":                     {true, 1, 2, "a0 b0 a1 b1 a2 a3 +a b2 b3 +b"},
		"more than there are":     {true, 1, 8, "a0 a1 a2 a3 +a b0 b1 b2 b3 +b"},
		"memory for two":          {true, 100 << 20, 8, "a0 b0 a1 b1 a2 a3 +a b2 b3 +b"},
		"not allowed by the code": {false, 1, 8, inOrder},
	} {
		var seen []string
		r := replica.NewRunner(t, store.Job{Replicas: 4, Steps: 1}, 1, layered(test.mayPause, test.scratch, func(c *replica.Context, layer string) error {
			seen = append(seen, fmt.Sprint(layer, c.ID))
			return nil
		}))
		seen = nil
		_, _, err := r.ComputeAll(worker.ComputeHooks{Interleave: test.interleave, Final: func(key string, _ reduce.Term) { seen = append(seen, key) }})
		require.NoError(t, err)
		assert.Equal(t, test.want, strings.Join(seen, " "), name)
	}
}

func TestAnAuditTellsHowManyReplicasCanBeUnderWay(t *testing.T) {
	for _, test := range []struct {
		mayPause               bool
		scratch, threads, want int
	}{{true, 1, 1, 8}, {true, 100 << 20, 1, 2}, {true, 100 << 20, 2, 4}, {false, 1, 1, 1}, {false, 1, 2, 2}} {
		r := replica.NewRunner(t, store.Job{Replicas: 4, Steps: 1}, test.threads, layered(test.mayPause, test.scratch, func(*replica.Context, string) error { return nil }))
		audited, err := r.Audit(0)
		require.NoError(t, err)
		assert.Equal(t, test.want, audited.Interleave, "%+v", test)
	}
}

func TestInterleavedReplicasFailAsTheyWouldInOrder(t *testing.T) {
	r := replica.NewRunner(t, store.Job{Replicas: 4, Steps: 1}, 1, layered(true, 1, func(c *replica.Context, layer string) error {
		if c.ID == 3 && layer == "a" || c.ID == 1 && layer == "b" {
			panic(layer)
		}
		return nil
	}))
	_, _, err := r.ComputeAll(worker.ComputeHooks{Interleave: 4})
	require.EqualError(t, err, "step 1: replica 1: panic: b")
}

// counting notes the most calls of a program's Compute that are under way at once.
func counting(factory replica.Factory, most *atomic.Int64) replica.Factory {
	var underWay atomic.Int64
	counted := func(compute func(*replica.Context) error) func(*replica.Context) error {
		return func(c *replica.Context) error {
			defer underWay.Add(-1)
			for now := underWay.Add(1); now > most.Load(); {
				most.Store(now)
			}
			return compute(c)
		}
	}
	return func(spec replica.Spec) (replica.Program, error) {
		program, err := factory(spec)
		fork := program.Fork
		program.Compute, program.Fork = counted(program.Compute), func() func(*replica.Context) error { return counted(fork()) }
		return program, err
	}
}

func TestInterleavingChangesNoBitOfAnyModel(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	f := testbed.NewFolder(t)
	f.WriteStripes(60, 9, 8, 1)
	f.Write("book.txt", strings.Repeat("the quick brown fox jumps over the lazy dog\n", 40))
	f.Write("notes.csv", "note,y\n"+strings.Repeat("it was a good day,yes\nit was bad,no\nall good,yes\n", 20))
	f.Write("job.toml", "batch = 23\nsteps = 1\n")
	const images, language = "data.train=images.npy data.train_labels=classes.npy ", "data.train=book.txt data.task=language model.layers=2 model.width=16 model.context=8 "
	t.Chdir(f.Path)
	for _, model := range []string{
		"data.train=builtin:digits data.target=digit model.dropout=0.2",
		"data.train=notes.csv data.target=y data.columns.note=text data.text_buckets=1024",
		images + "model.kind=cnn", images + "model.kind=resnet", language, language + "model.lora=2",
	} {
		for _, sets := range []string{"replicas=8", "replicas=7 gradient_dtype=bfloat16"} {
			t.Run(model+" "+sets, func(t *testing.T) {
				job, _, err := train.ReadJob(filepath.Join(f.Path, "job.toml"), strings.Fields(model+" "+sets))
				require.NoError(t, err)
				want, wantSummaries, err := replica.NewRunner(t, job, 1, train.Factory()).ComputeAll(worker.ComputeHooks{})
				require.NoError(t, err)
				for threads := 1; threads <= 3; threads++ {
					var most atomic.Int64
					r := replica.NewRunner(t, job, threads, counting(train.Factory(), &most))
					for _, interleave := range []int{2, 8, 4, 8} {
						got, summaries, err := r.ComputeAll(worker.ComputeHooks{Interleave: interleave})
						require.NoError(t, err)
						require.Len(t, got, len(want))
						for key := range want {
							require.Equal(t, want[key].Bytes(), got[key].Bytes(), "%s, %d at once on %d threads", key, interleave, threads)
						}
						assert.Equal(t, wantSummaries, summaries)
					}
					assert.Greater(t, most.Load(), int64(threads))
				}
			})
		}
	}
}
