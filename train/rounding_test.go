package train

import (
	"bytes"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

const inBFloat16 = "gradient_dtype=bfloat16"

// rounded keeps the 8 significant bits of a bfloat16, by arithmetic.
func rounded(x float32) float32 {
	_, exponent := math.Frexp(float64(x))
	unit := math.Ldexp(1, max(exponent, -125)-8)
	return float32(math.RoundToEven(float64(x)/unit) * unit)
}

// roundedTree is the written order with the written rounding. A nil leaf takes no part.
func roundedTree(leaves [][]float32) (sum []float32) {
	if len(leaves) == 1 {
		for _, x := range leaves[0] {
			sum = append(sum, rounded(x))
		}
		return sum
	}
	split := 1
	for 2*split < len(leaves) {
		split *= 2
	}
	sum, right := roundedTree(leaves[:split]), roundedTree(leaves[split:])
	if sum == nil {
		return right
	}
	for i := range right {
		sum[i] = rounded(sum[i] + right[i])
	}
	return sum
}

// seeing shows see the total of each training round as it has arrived, before the program applies it.
func seeing(factory replica.Factory, see func(total replica.Tensors)) replica.Factory {
	return func(spec replica.Spec) (replica.Program, error) {
		program, err := factory(spec)
		apply := program.Apply
		program.Apply = func(c *replica.Context, total replica.Tensors) error {
			if c.Round == trainingRound {
				see(total)
			}
			return apply(c, total)
		}
		return program, err
	}
}

// exactLeaf returns what one replica computes in the first step of a job.
func exactLeaf(t *testing.T, job store.Job, factory replica.Factory, id int) map[string][]float32 {
	t.Helper()
	leaf := map[string][]float32{}
	_, err := replica.Simulate(t.Context(), replica.Simulation{Job: job}, func(spec replica.Spec) (replica.Program, error) {
		program, err := factory(spec)
		compute := program.Compute
		program.Compute = func(c *replica.Context) error {
			if c.ID != id {
				return nil
			}
			return compute(c)
		}
		program.Apply = func(_ *replica.Context, total replica.Tensors) error {
			for name, x := range total {
				if x.DType() == tensor.Float32 {
					leaf[name] = entriesOf(t, x)
				}
			}
			return nil
		}
		return program, err
	})
	require.NoError(t, err)
	return leaf
}

func TestRoundedGradientsFollowThePlainTree(t *testing.T) {
	ownCache(t)
	table, factory := smallJob(t, 40), Factory(normedKind)
	for name, test := range map[string]struct{ path, sets string }{
		"one replica":           {table, "replicas=1"},
		"replicas with no rows": {table, "replicas=7 batch=5"},
		"large weights":         {table, "replicas=6 model.hidden=[130,255]"},
		"sparse rows":           {noisyJob(t, "y", "note"), "replicas=3 batch=20"},
		"tied weights":          {textJob(t, 40), "optimizer.clip_norm=0.1"},
		"LoRA":                  {textJob(t, 40), "replicas=5 model.lora=2"},
		"own kind with buffers": {table, "model.kind=normed"},
	} {
		t.Run(name, func(t *testing.T) {
			exactJob, _, err := ReadJob(test.path, strings.Fields("steps=1 "+test.sets), normedKind)
			require.NoError(t, err)
			job, _, err := ParseJob(exactJob.Source, []string{inBFloat16}, normedKind)
			require.NoError(t, err)
			var leaves []map[string][]float32
			for id := range job.Replicas {
				leaves = append(leaves, exactLeaf(t, exactJob, factory, id))
			}
			require.NotEmpty(t, leaves[0])

			// The float32 job gets the plain tree's gradients, and keeps its other sums.
			wantTotal := replica.Tensors{}
			want, err := replica.Simulate(t.Context(), replica.Simulation{Job: exactJob}, seeing(factory, func(total replica.Tensors) {
				for name, x := range total {
					if wantTotal[name] = x.Clone(); x.DType() != tensor.Float32 {
						continue
					}
					var terms [][]float32
					var joined []float32
					for _, leaf := range leaves {
						terms, joined = append(terms, leaf[name]), append(joined, leaf[name]...)
					}
					if strings.HasSuffix(name, "/rows") {
						terms = [][]float32{joined}
					}
					require.Equal(t, x.Len(), copy(floatsIn(x), roundedTree(terms)), name)
					wantTotal[name], err = tensor.Cast(x, tensor.BFloat16)
					require.NoError(t, err)
				}
			}))
			require.NoError(t, err)

			for threads := 1; threads <= 4; threads++ {
				got, err := replica.Simulate(t.Context(), replica.Simulation{Job: job, Threads: threads}, seeing(factory, func(total replica.Tensors) {
					require.Len(t, total, len(wantTotal))
					for name, x := range wantTotal {
						require.Equal(t, x.Bytes(), total[name].Bytes(), "%s on %d threads", name, threads)
					}
				}))
				require.NoError(t, err)
				for name, x := range want.State {
					require.Equal(t, x.Bytes(), got.State[name].Bytes(), "%s on %d threads", name, threads)
				}
			}
		})
	}
}

func TestRoundedGradientsTravelInHalfTheBytesAndGiveTheSameBitsOnAnyWorkers(t *testing.T) {
	path := smallJob(t, 59)
	for _, test := range []struct {
		sets       string
		allReduces bool
	}{
		{"replicas=7 model.hidden=[9]", false},
		{"replicas=5 model.hidden=[301,333]", true},
		{"replicas=8 model.hidden=[301,333]", true},
	} {
		t.Run(test.sets, func(t *testing.T) {
			t.Parallel()
			sets := strings.Fields("batch=10 steps=4 " + test.sets)
			run := func(config cluster.Config, more ...string) (result cluster.Result, gradientBytes int64, log string) {
				var text bytes.Buffer
				var size atomic.Int64
				config.Job = prepare(t, path, append(more, sets...)...)
				config.Logger = slog.New(slog.NewTextHandler(&text, &slog.HandlerOptions{Level: slog.LevelDebug}))
				result, err := cluster.Run(t.Context(), config, seeing(Factory(), func(total replica.Tensors) {
					sum := -len(total[sumsName].Bytes())
					for _, x := range total {
						sum += len(x.Bytes())
					}
					size.Store(int64(sum))
				}))
				require.NoError(t, err)
				return result, size.Load(), text.String()
			}
			exact, exactBytes, _ := run(cluster.Config{})
			alone, _, _ := run(cluster.Config{}, inBFloat16)
			assert.NotEqual(t, exact.WeightsSHA256, alone.WeightsSHA256)
			for name, config := range map[string]cluster.Config{
				"two":      {Workers: 2, Threads: 2},
				"three":    {Workers: 3},
				"fallback": {Workers: 3, Faults: []cluster.Fault{cluster.SeparateWorkers(1), cluster.KillHost(0, 3)}},
			} {
				got, gotBytes, log := run(config, inBFloat16)
				assert.Equal(t, alone.WeightsSHA256, got.WeightsSHA256, name)
				assert.Equal(t, promisedPoints(alone), promisedPoints(got), name)
				assert.Equal(t, exactBytes, 2*gotBytes, name)
				if test.allReduces && config.Faults == nil { // A stall of the machine may cause a fallback.
					assert.Regexp(t, "finished an all-reduce|it has waited too long", log, name)
				}
			}
		})
	}
}

func TestOnlyBFloat16ChangesAJobsIdentity(t *testing.T) {
	path := smallJob(t, 40)
	plain, job := prepare(t, path, "steps=1"), prepare(t, path, "steps=1", inBFloat16)
	assert.NotContains(t, string(plain.Settings)+plain.Source, keyGradientDType)
	assert.Equal(t, plain, prepare(t, path, "steps=1", "gradient_dtype=float32"))
	assert.Equal(t, []string{`gradient_dtype: unset, now "bfloat16"`}, refusals(t, plain, job))
	assert.Equal(t, []string{`gradient_dtype: "bfloat16", now unset`}, refusals(t, job, plain))

	again, _, err := ParseJob(job.Source, nil)
	require.NoError(t, err)
	assert.Equal(t, job, again)
}

// sendRounded has each replica send one number through a rounder, as a tape would.
func sendRounded(t *testing.T, gradients ...float32) error {
	t.Helper()
	job := store.Job{Replicas: len(gradients), Steps: 1}
	_, err := replica.Simulate(t.Context(), replica.Simulation{Job: job}, func(replica.Spec) (replica.Program, error) {
		sink := rounder{scratch: new(scratchPool)}
		return replica.Program{Compute: func(c *replica.Context) error {
			sink.begin(c)
			var tape nn.Tape
			tape.Reset(c.Engine)
			return tape.Backward(tape.Multiply(tape.Param("w", tensor.Scalar(float32(1))), tape.Constant(float64(gradients[c.ID]))), &sink)
		}}, nil
	})
	return err
}

func TestARoundedGradientThatIsNotFiniteIsNamed(t *testing.T) {
	const largest = 0x1.fep127 // of bfloat16
	require.NoError(t, sendRounded(t, 1, largest, 1e-40))
	for _, bad := range []float32{math.MaxFloat32, float32(math.Inf(-1)), float32(math.NaN())} {
		require.EqualError(t, sendRounded(t, 1, bad, 1), `step 1: replica 1: "w" is not finite`, bad)
	}
	// This sum is finite as a float32.
	assert.EqualError(t, sendRounded(t, largest, 0x1p119), fmt.Sprintf(`step 1: the Sum of "w" over %v is not finite`, tree.Root(2)))
}

func TestRoundersThatTakeTurnsShareTheirScratch(t *testing.T) {
	scratch, starts := new(scratchPool), map[*float32]bool{}
	job := store.Job{Replicas: 4, Steps: 1}
	_, err := replica.Simulate(t.Context(), replica.Simulation{Job: job}, func(replica.Spec) (replica.Program, error) {
		return replica.Program{Compute: func(c *replica.Context) error {
			sink := rounder{scratch: scratch}
			sink.begin(c)
			for _, length := range []int{1000, 10} {
				name := fmt.Sprint("w", length)
				acc, _, err := sink.Accumulator(name, tensor.Float32, length)
				if err != nil {
					return err
				}
				clear(floatsIn(acc))
				starts[&floatsIn(acc)[0]] = true
				sink.MarkFinal(name)
			}
			return nil
		}}, nil
	})
	require.NoError(t, err)
	assert.Len(t, starts, 1)
}
