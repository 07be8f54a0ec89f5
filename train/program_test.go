package train

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

func prepare(t testing.TB, path string, sets ...string) store.Job {
	job, _, err := ReadJob(path, sets)
	require.NoError(t, err)
	return job
}

func simulate(t testing.TB, path string, sets ...string) replica.Outcome {
	outcome, err := replica.Simulate(t.Context(), replica.Simulation{Job: prepare(t, path, sets...)}, Factory())
	require.NoError(t, err)
	return outcome
}

func series(outcome replica.Outcome, tag string) (steps []int64, values []float64) {
	for _, point := range outcome.Points {
		if point.Tag == tag {
			steps, values = append(steps, point.Step), append(values, point.Value.Scalar())
		}
	}
	return steps, values
}

// An example is a row of a small problem with 2 features and 3 classes.
type example struct {
	x [2]float64
	y int
}

func examples(n int) []example {
	rows := make([]example, n)
	for i := range rows {
		rows[i] = example{[2]float64{float64(i*7%11) - 3, float64(i*i%13) / 4}, i % 3}
	}
	return rows
}

func tableOf(rows []example) string {
	var table strings.Builder
	table.WriteString("a,b,y\n")
	for _, row := range rows {
		fmt.Fprintf(&table, "%v,%v,%d\n", row.x[0], row.x[1], row.y)
	}
	return table.String()
}

func smallJob(t testing.TB, rows int) string {
	folder := t.TempDir()
	write(t, folder, "rows.csv", tableOf(examples(rows)))
	return write(t, folder, "job.toml", "model.hidden = [4]\n"+dataTable)
}

// A reference is a 2-4-3 network in float64, with its weights in one slice.
type reference []float64

var referenceLayout = []struct {
	name     string
	from, to int
	dims     []int
}{{"0.weight", 0, 8, []int{4, 2}}, {"0.bias", 8, 12, []int{4}}, {"2.weight", 12, 24, []int{3, 4}}, {"2.bias", 24, 27, []int{3}}}

func newReference() reference {
	w := make(reference, 27)
	for i := range w {
		w[i] = float64(float32(math.Sin(float64(i*i + 1))))
	}
	return w
}

func (w reference) save(t testing.TB, change func(map[string]tensor.Tensor)) string {
	tensors := map[string]tensor.Tensor{}
	for _, part := range referenceLayout {
		var err error
		tensors[part.name], err = tensor.FromSlice([]float64(w[part.from:part.to]), part.dims...)
		require.NoError(t, err)
	}
	change(tensors)
	var file strings.Builder
	require.NoError(t, tensorio.WriteSafetensors(&file, tensorio.Safetensors{Tensors: tensors}))
	return write(t, t.TempDir(), "init.safetensors", file.String())
}

func (w reference) evaluate(rows []example) (loss, accuracy, active float64) {
	n := float64(len(rows))
	for _, row := range rows {
		logits := slices.Clone(w[24:])
		for unit := range 4 {
			if h := w[2*unit]*row.x[0] + w[2*unit+1]*row.x[1] + w[8+unit]; h > 0 {
				active += 1 / (4 * n)
				for class := range logits {
					logits[class] += w[12+4*class+unit] * h
				}
			}
		}
		loss += (math.Log(math.Exp(logits[0])+math.Exp(logits[1])+math.Exp(logits[2])) - logits[row.y]) / n
		if logits[row.y] == slices.Max(logits) {
			accuracy += 1 / n
		}
	}
	return loss, accuracy, active
}

// gradient is by finite differences, so it shares no idea with the tape.
func (w reference) gradient(rows []example) []float64 {
	const h = 1e-6
	gradient := make([]float64, len(w))
	for i := range w {
		above, below := slices.Clone(w), slices.Clone(w)
		above[i], below[i] = w[i]+h, w[i]-h
		high, _, _ := above.evaluate(rows)
		low, _, _ := below.evaluate(rows)
		gradient[i] = (high - low) / (2 * h)
	}
	return gradient
}

func standardised(rows, by []example) []example {
	rows = slices.Clone(rows)
	for column := range 2 {
		var mean, square float64
		for _, row := range by {
			mean, square = mean+row.x[column]/float64(len(by)), square+row.x[column]*row.x[column]/float64(len(by))
		}
		for i := range rows {
			rows[i].x[column] = (rows[i].x[column] - mean) / math.Sqrt(square-mean*mean)
		}
	}
	return rows
}

func TestStepsMatchAComputationInFloat64(t *testing.T) {
	const steps, lr, decay, momentum = 4, 0.05, 0.1, 0.9
	// Neither set divides among the replicas, and a share of validation takes several chunks.
	rawTrain, rawHeld := examples(23), examples(5*maxChunkRows+77)
	train, held := standardised(rawTrain, rawTrain), standardised(rawHeld, rawTrain)
	for _, kind := range []string{"sgd", "adamw"} {
		t.Run(kind, func(t *testing.T) {
			w := newReference()
			sets := []string{
				"replicas=5", fmt.Sprint("steps=", steps), "model.init=" + w.save(t, func(map[string]tensor.Tensor) {}),
				"data.validation=" + write(t, t.TempDir(), "held.csv", tableOf(rawHeld)),
				"optimizer.kind=" + kind, fmt.Sprint("optimizer.lr=", lr), fmt.Sprint("optimizer.weight_decay=", decay),
			}
			if kind == "sgd" {
				sets = append(sets, fmt.Sprint("optimizer.momentum=", momentum))
			}
			outcome := simulate(t, smallJob(t, len(train)), sets...)

			want := map[string][]float64{}
			m, v := make([]float64, len(w)), make([]float64, len(w))
			for step := 1.0; step <= steps; step++ {
				loss, _, _ := w.evaluate(train)
				want["train/loss"] = append(want["train/loss"], loss)
				for i, g := range w.gradient(train) {
					if kind == "sgd" {
						m[i] = momentum*m[i] + g + decay*w[i]
						w[i] -= lr * m[i]
						continue
					}
					m[i], v[i] = 0.9*m[i]+0.1*g, 0.999*v[i]+0.001*g*g
					w[i] -= lr * (decay*w[i] + m[i]/(1-math.Pow(0.9, step))/(math.Sqrt(v[i]/(1-math.Pow(0.999, step)))+1e-8))
				}
				loss, accuracy, _ := w.evaluate(held)
				want["validation/loss"] = append(want["validation/loss"], loss)
				want["validation/accuracy"] = append(want["validation/accuracy"], accuracy)
			}

			for tag, values := range want {
				_, got := series(outcome, tag)
				require.Len(t, got, steps)
				assert.InDeltaSlice(t, values, got, 1e-5, tag)
				assert.InDelta(t, values[steps-1], outcome.Metrics[tag], 1e-5, tag)
			}
			for _, part := range referenceLayout {
				got, err := tensor.ToSlice[float32](outcome.State[part.name])
				require.NoError(t, err)
				assert.Equal(t, part.dims, outcome.State[part.name].Dims())
				assert.InDeltaSlice(t, []float64(w[part.from:part.to]), got, 1e-5, part.name)
			}
		})
	}
}

func TestAnEpochsLossesWeighEveryRowOnce(t *testing.T) {
	w, rows := newReference(), standardised(examples(23), examples(23))
	loss, _, active := w.evaluate(rows)
	sets := []string{"epochs=1", "optimizer.lr=0", "data.validation_fraction=0", "model.init=" + w.save(t, func(map[string]tensor.Tensor) {})}

	_, got := series(simulate(t, smallJob(t, 23), append(sets, "batch=10")...), "train/loss")
	require.Len(t, got, 3)
	assert.InDelta(t, loss, (10*got[0]+10*got[1]+3*got[2])/23, 1e-6)

	_, got = series(simulate(t, smallJob(t, 23), append(sets, "replicas=1")...), "layer0/active")
	require.Len(t, got, 1)
	assert.InDelta(t, active, got[0], 1e-12)
}

func TestValidationFollowsEveryEpochAndTheLastStep(t *testing.T) {
	outcome := simulate(t, smallJob(t, 30), "batch=10", "steps=7", "model.hidden=[4, 3]")
	for tag, want := range map[string][]int64{
		"validation/loss": {3, 6, 7}, "validation/accuracy": {3, 6, 7},
		"train/loss": {1, 2, 3, 4, 5, 6, 7}, "layer2/active": {1, 2, 3, 4, 5, 6, 7}, "layer4/active": nil,
	} {
		steps, _ := series(outcome, tag)
		assert.Equal(t, want, steps, tag)
	}
}

func TestThreeRowsTrainOnEightReplicas(t *testing.T) {
	for fraction, metrics := range map[string]int{"0": 1, "0.2": 3} {
		outcome := simulate(t, smallJob(t, 3), "steps=20", "model.kind=linear", "data.validation_fraction="+fraction)
		_, losses := series(outcome, "train/loss")
		require.Len(t, losses, 20)
		assert.Less(t, losses[19], losses[0])
		assert.Len(t, outcome.Metrics, metrics)
	}
}

func TestTheDigitsAreLearnt(t *testing.T) {
	assert.GreaterOrEqual(t, simulate(t, "").Metrics["validation/accuracy"], 0.96)
}

func TestWarmStepsAllocateNoTensors(t *testing.T) {
	// The median leaves out the first steps, validation, and pools that a collection has emptied.
	perStep := func(sets ...string) float64 {
		var rounds []uint64
		var last, now runtime.MemStats
		job := prepare(t, "", append(sets, "steps=48")...)
		_, err := replica.Simulate(t.Context(), replica.Simulation{Job: job}, func(spec replica.Spec) (replica.Program, error) {
			program, err := Factory()(spec)
			apply := program.Apply
			program.Apply = func(c *replica.Context, total replica.Tensors) error {
				runtime.ReadMemStats(&now)
				rounds, last = append(rounds, now.TotalAlloc-last.TotalAlloc), now
				c.Summary = summary.Scope{} // histograms vary in size
				return apply(c, total)
			}
			return program, err
		})
		require.NoError(t, err)
		slices.Sort(rounds)
		return float64(rounds[len(rounds)/2])
	}
	// A step's bookkeeping is the same at any size. At the larger one, a single
	// tensor of 256 biases for each of the eight replicas would add 8 KiB.
	small := perStep("batch=128", "model.hidden=[2]")
	assert.Less(t, small, float64(32<<10), "one batch of digits")
	assert.InDelta(t, small, perStep("batch=256", "model.hidden=[256]"), 2<<10)
	assert.InDelta(t, perStep(inBFloat16, "batch=128", "model.hidden=[2]"), perStep(inBFloat16, "batch=256", "model.hidden=[256]"), 2<<10)
}

// refusals are the differences for which a run of one job does not go on under another.
func refusals(t *testing.T, first, second store.Job) []string {
	dir := t.TempDir()
	for _, job := range []store.Job{first, second} {
		run, err := store.Open(dir, job)
		if changed, ok := errors.AsType[*store.JobChangedError](err); ok {
			return changed.Differences
		}
		require.NoError(t, err)
		require.NoError(t, run.Close())
	}
	return nil
}

func TestIdentityHoldsNeitherPathsNorLength(t *testing.T) {
	first := prepare(t, smallJob(t, 30), "epochs=5", "batch=10")
	moved := prepare(t, smallJob(t, 30), "steps=99", "batch=10", "audit=false", "checkpoint_every=1s")
	assert.Equal(t, int64(15), first.Steps)
	assert.Equal(t, int64(99), moved.Steps)
	assert.True(t, moved.SkipAudit)
	assert.Equal(t, time.Second, moved.CheckpointEvery)
	assert.Empty(t, refusals(t, first, moved))
	assert.Len(t, refusals(t, first, prepare(t, smallJob(t, 31), "epochs=5", "batch=10", "optimizer.lr=0.5")), 2)

	again, _, err := ParseJob(first.Source, nil)
	require.NoError(t, err)
	assert.Equal(t, first, again)
}

func TestReadingAJobFindsBadData(t *testing.T) {
	init := func(name string, value tensor.Tensor, err error) string {
		require.NoError(t, err)
		return "model.init=" + newReference().save(t, func(tensors map[string]tensor.Tensor) {
			if tensors[name] = value; !value.Valid() {
				delete(tensors, name)
			}
		})
	}
	bias := func(value tensor.Tensor, err error) string { return init("2.bias", value, err) }
	path := smallJob(t, 9)
	for set, want := range map[string]string{
		"data.validation=absent.csv":                   "absent.csv",
		"data.target=yy":                               `rows.csv: has no column "yy"; did you mean "y"?`,
		"model.hidden=[100000, 100000]":                "model.hidden gives 10000700003 parameters",
		"model.init=" + path:                           "job.toml: ",
		bias(tensor.Tensor{}, nil):                     `init.safetensors: tensor "2.bias" is missing`,
		bias(tensor.Zeros(tensor.Float32, 5)):          "has shape [5], but the model needs [3]",
		bias(tensor.Zeros(tensor.Int8, 3)):             "is int8, but weights are floats",
		bias(tensor.FromSlice([]float64{0, 1e300, 0})): "not a finite float32",
		init("4.bias", tensor.Scalar[float32](1), nil): `"4.bias" is no weight of this model`,
	} {
		_, _, err := ReadJob(path, []string{set})
		require.ErrorContains(t, err, want)
	}
}
