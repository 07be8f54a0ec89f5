package replica_test

import (
	"errors"
	"log/slog"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

func fixed(p replica.Program) replica.Factory {
	return func(replica.Spec) (replica.Program, error) { return p, nil }
}

func simulate(t *testing.T, p replica.Program, job store.Job) (replica.Outcome, error) {
	return replica.Simulate(t.Context(), replica.Simulation{Job: job}, fixed(p))
}

// totalOf returns what Apply receives in one step.
func totalOf(t *testing.T, replicas int, compute func(*replica.Context) error) replica.Tensors {
	t.Helper()
	kept := replica.Tensors{}
	_, err := simulate(t, replica.Program{Compute: compute, Apply: func(_ *replica.Context, total replica.Tensors) error {
		for name, value := range total {
			kept[name] = value.Clone()
		}
		return nil
	}}, store.Job{Replicas: replicas, Steps: 1})
	require.NoError(t, err)
	return kept
}

func values[T tensor.Element](t *testing.T, of tensor.Tensor) []T {
	t.Helper()
	all, err := tensor.ToSlice[T](of)
	require.NoError(t, err)
	return all
}

func TestReplicasAddUpAlongTheTree(t *testing.T) {
	// From left to right the ones are lost, and the sum is 1.
	terms := []float32{1 << 24, 1, 1, 1, -1 << 24, 1}
	total := totalOf(t, len(terms), func(c *replica.Context) error {
		c.Sum("x", tensor.Scalar(terms[c.ID]))
		return nil
	})
	want := ((terms[0] + terms[1]) + (terms[2] + terms[3])) + (terms[4] + terms[5])
	require.Equal(t, float32(3), want)
	assert.Equal(t, []float32{want}, values[float32](t, total["x"]))
}

func TestAReplicaThatReturnsNothingTakesNoPart(t *testing.T) {
	total := totalOf(t, 5, func(c *replica.Context) error {
		if c.ID%2 == 1 {
			c.Min("least", tensor.Scalar(int32(c.ID)))
			c.Max("most", tensor.Scalar(int32(-c.ID)))
		}
		return nil
	})
	assert.Len(t, total, 2)
	assert.Equal(t, []int32{1}, values[int32](t, total["least"]))
	assert.Equal(t, []int32{-1}, values[int32](t, total["most"]))
}

func TestAnAccumulatorGivesTheBitsOfSum(t *testing.T) {
	total := totalOf(t, 7, func(c *replica.Context) error {
		x := tensor.Scalar(float32(c.Rand().Normal()))
		c.Sum("copied", x)
		acc, add, err := c.Accumulator("borrowed", tensor.Float32)
		switch {
		case err != nil:
			return err
		case add:
			return tensor.AddInto(acc, acc, x)
		default:
			return tensor.Copy(acc, x)
		}
	})
	assert.Equal(t, total["copied"].Bytes(), total["borrowed"].Bytes())
}

func TestRandomNumbersDependOnSeedStepRoundAndReplicaAlone(t *testing.T) {
	draw := func(seed uint64) (drawn []uint64) {
		_, err := simulate(t, replica.Program{
			Compute: func(c *replica.Context) error {
				drawn = append(drawn, c.Rand().Uint64())
				return nil
			},
			Apply: func(c *replica.Context, _ replica.Tensors) error {
				if drawn = append(drawn, c.Rand().Uint64()); c.Round == 0 {
					c.NextRound()
				}
				return nil
			},
		}, store.Job{Seed: seed, Replicas: 3, Steps: 2})
		require.NoError(t, err)
		return drawn
	}
	first := draw(1)
	assert.Equal(t, first, draw(1))
	distinct := map[uint64]bool{}
	for _, n := range append(first, draw(2)...) {
		distinct[n] = true
	}
	assert.Len(t, distinct, 2*2*2*(3+1))
}

func TestOnlyReplicaZeroAndApplyEmitSummaries(t *testing.T) {
	end, err := simulate(t, replica.Program{
		Compute: func(c *replica.Context) error {
			c.Summary.In("compute").Scalar("id", float64(c.ID))
			return nil
		},
		Apply: func(c *replica.Context, _ replica.Tensors) error {
			c.Summary.Scalar("step", float64(c.Step))
			if c.Step == 2 {
				c.Stop()
			}
			return nil
		},
	}, store.Job{Replicas: 4, Steps: 100})
	require.NoError(t, err)
	var got []string
	for _, p := range end.Points {
		got = append(got, p.Tag+"="+p.Value.String())
	}
	assert.Equal(t, []string{"compute/id=0", "step=1", "compute/id=0", "step=2"}, got)
}

func TestAProgramsMistakeNamesTheStepAndTheReplica(t *testing.T) {
	one := tensor.Scalar(float32(1))
	cases := map[string]func(*replica.Context) error{
		"out of tea": func(*replica.Context) error { return errors.New("out of tea") },
		"panic: no":  func(*replica.Context) error { panic("no") },
		`"x" is not finite`: func(c *replica.Context) error {
			c.Sum("x", tensor.Scalar(float32(math.NaN())))
			return nil
		},
		"has returned that name already": func(c *replica.Context) error {
			c.Sum("x", one)
			c.Sum("x", one)
			return nil
		},
		"float64 [] does not fit the float32 []": func(c *replica.Context) error {
			c.Sum("x", tensor.Scalar(1.0))
			return nil
		},
		"only Apply may call Stop": func(c *replica.Context) error {
			c.Stop()
			return nil
		},
	}
	for want, mistake := range cases {
		_, err := simulate(t, replica.Program{Compute: func(c *replica.Context) error {
			if c.Step == 2 && c.ID == 3 {
				return mistake(c)
			}
			c.Sum("x", one)
			return nil
		}}, store.Job{Replicas: 5, Steps: 3})
		assert.ErrorContains(t, err, "step 2: replica 3: ")
		assert.ErrorContains(t, err, want)
	}
}

func TestApplyMustChangeTheStateInPlace(t *testing.T) {
	state := replica.Tensors{"w": tensor.Scalar(1.0)}
	_, err := simulate(t, replica.Program{
		State:   state,
		Compute: func(*replica.Context) error { return nil },
		Apply: func(*replica.Context, replica.Tensors) error {
			state["w"] = tensor.Scalar(2.0)
			return nil
		},
	}, store.Job{Replicas: 1, Steps: 1})
	assert.ErrorContains(t, err, `step 1: Apply: it replaced "w" in State`)
}

func TestAnUnfitProgramIsRefused(t *testing.T) {
	idle := func(*replica.Context) error { return nil }
	for want, program := range map[string]replica.Program{
		"no Compute":                     {},
		`"w" is not a contiguous tensor`: {Compute: idle, State: replica.Tensors{"w": {}}},
		`Weights name "w"`:               {Compute: idle, Weights: []string{"w"}},
	} {
		_, err := simulate(t, program, store.Job{Replicas: 1, Steps: 1})
		assert.ErrorContains(t, err, want)
	}
}

func TestApplyKeepsASummaryWhicheverReplicasItAsksFor(t *testing.T) {
	end, err := simulate(t, replica.Program{
		Compute: func(*replica.Context) error { return nil },
		Apply: func(c *replica.Context, _ replica.Tensors) error {
			c.Summary.Scalar("first", float64(c.Replicas))
			c.Summary.Scalar("last", 2, summary.LastReplica())
			c.Summary.Scalar("sum", 3, summary.Sum())
			c.Summary.Scalar("mean", 4, summary.Mean())
			return nil
		},
	}, store.Job{Replicas: 5, Steps: 1})
	require.NoError(t, err)
	assert.Equal(t, map[string]float64{"first": 5, "last": 2, "sum": 3, "mean": 4}, end.Metrics)
}
