package mirror_test

import (
	"context"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/mirror"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// A leader is a run's folder behind a real port.
type leader struct {
	*mirror.Source
	remote mirror.Remote
	job    store.Job
}

func startLeader(t *testing.T, steps int64) leader {
	path := filepath.Join(t.TempDir(), "rows.csv")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("1,2\n", 100_000)), 0o600))
	input, err := store.Fingerprint("rows", path)
	require.NoError(t, err)
	l := leader{Source: &mirror.Source{Inputs: &transport.Inputs{}}, job: store.Job{Program: "test", Replicas: 1, Steps: steps, Inputs: []store.Input{input}}}
	l.Status = func() store.Status { return store.Status{} }
	require.NoError(t, l.Inputs.Open(l.job.Inputs))
	t.Cleanup(l.Inputs.Close)
	l.Writer, err = store.Open(t.TempDir(), l.job)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.Writer.Close()) })
	l.Reader, err = l.Writer.Reader()
	require.NoError(t, err)
	run, err := l.Reader.Describe()
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(transport.Serve(listener, transport.ServerConfig{Mirror: l.Serve, Readers: pb.UnimplementedReaderServer{}}).Stop)
	l.remote.Coordinator = discovery.Coordinator{Run: run.ID, Address: listener.Addr().String()}
	return l
}

func (l leader) newCopier(t *testing.T) *mirror.Copier {
	w, job, err := mirror.Open(t.TempDir(), l.remote.Coordinator.Run, l.job, false)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return &mirror.Copier{
		Leader: l.remote, Writer: w, Job: job, OnJob: func(store.Job) {}, OnUpdate: func(store.Status, time.Time) {},
		OnRetry: func(err error) { t.Log(err) },
	}
}

// write stores a scalar at each step, and a long text at every tenth.
func write(t *testing.T, w *store.Writer, from, to int64, textBytes int) {
	for step := from; step <= to; step++ {
		require.NoError(t, w.Record(step, func(s summary.Scope) {
			s.Scalar("loss", 1/float64(step))
			if step%10 == 0 {
				s.Text("sample", strings.Repeat("x", textBytes))
			}
		}))
	}
	require.NoError(t, w.Flush())
}

func (l leader) finish(t *testing.T) {
	weights, err := tensor.Zeros(tensor.Float32, 100_000)
	require.NoError(t, err)
	result := store.Result{Step: l.job.Steps, WeightsSHA256: "abc", Metrics: map[string]float64{"loss": 2}}
	require.NoError(t, l.Writer.SaveCheckpoint(store.Checkpoint{Step: result.Step, State: map[string]tensor.Tensor{"w": weights}}, &result))
	l.Finish()
}

type contents struct {
	store.Description
	events []store.Event
	points []summary.Point
}

func contentsOf(t *testing.T, w *store.Writer) (c contents) {
	r, err := w.Reader()
	require.NoError(t, err)
	c.Description, err = r.Describe()
	require.NoError(t, err)
	for i, input := range c.Job.Inputs {
		assert.True(t, input.IsAt(input.Path))
		c.Job.Inputs[i].Path = filepath.Base(input.Path)
	}
	c.events, err = r.Events()
	require.NoError(t, err)
	for _, tag := range []string{"loss", "sample"} {
		for point, err := range r.Points(tag, 0, math.MaxInt64) {
			require.NoError(t, err)
			c.points = append(c.points, point)
		}
	}
	return c
}

func TestALargeRunComesInPagesOfWholeSteps(t *testing.T) {
	l := startLeader(t, 300)
	write(t, l.Writer, 1, 300, 400_000)
	for step := range int64(2500) {
		require.NoError(t, l.Writer.AddEvent(store.Event{Kind: "hosts", Step: step}))
	}
	l.finish(t)
	c, partial := l.newCopier(t), 0
	c.OnUpdate = func(store.Status, time.Time) {
		r, err := c.Writer.Reader()
		require.NoError(t, err)
		tags, err := r.Tags()
		require.NoError(t, err)
		assert.Equal(t, tags[0].LastStep/10*10, tags[1].LastStep)
		if tags[0].LastStep < 300 {
			partial++
		}
	}
	require.NoError(t, c.Run(t.Context()))
	assert.Positive(t, partial)
	assert.Equal(t, contentsOf(t, l.Writer), contentsOf(t, c.Writer))
}

func TestAnOldLeaderKeepsItsPointsAndTakesTheNewLeadersEvents(t *testing.T) {
	l := startLeader(t, 40)
	write(t, l.Writer, 1, 10, 5)
	require.NoError(t, l.Writer.AddEvent(store.Event{Kind: "leader"}))
	require.NoError(t, l.Writer.Flush())
	c := l.newCopier(t)
	for range 3 {
		require.NoError(t, c.Writer.AddEvent(store.Event{Kind: "worker_left"}))
	}
	write(t, c.Writer, 1, 25, 5)
	c.OnUpdate = func(store.Status, time.Time) {
		if _, finished := l.Writer.Result(); !finished {
			assert.EqualValues(t, 25, runfolder.MirrorOf(c.Writer).Extent().Step)
			require.NoError(t, l.Writer.Rewind(0))
			write(t, l.Writer, 1, 40, 5)
			l.finish(t)
		}
	}
	require.NoError(t, c.Run(t.Context()))
	assert.Equal(t, contentsOf(t, l.Writer), contentsOf(t, c.Writer))
}

func TestAStandbyIsNotUpToDateWithoutTheCheckpoint(t *testing.T) {
	l := startLeader(t, 40)
	write(t, l.Writer, 1, 20, 5)
	require.NoError(t, l.Writer.SaveCheckpoint(store.Checkpoint{Step: 15}, nil))
	ctx, stop := context.WithCancel(t.Context())
	c := l.newCopier(t)
	c.OnUpdate = func(_ store.Status, asOf time.Time) {
		if !asOf.IsZero() {
			stop()
		}
	}
	require.ErrorIs(t, c.Run(ctx), context.Canceled)
	assert.Equal(t, runfolder.Extent{Step: 20, Checkpoint: 15}, runfolder.MirrorOf(c.Writer).Extent())
}

func TestAnInputThatWasEditedIsNotCopied(t *testing.T) {
	l := startLeader(t, 40)
	require.NoError(t, os.WriteFile(l.job.Inputs[0].Path, []byte(strings.Repeat("3,4\n", 100_000)), 0o600))
	c := l.newCopier(t)
	err := c.Run(t.Context())
	assert.ErrorContains(t, err, "copying the job's rows: the leader says: ")
	assert.ErrorContains(t, err, "rows.csv")
	assert.True(t, mirror.LacksInput(c.Job.Inputs[0]))
}

func TestACoordinatorWithAJobOfItsOwnRefusesAnotherLength(t *testing.T) {
	c := startLeader(t, 40).newCopier(t)
	c.KeepsJob, c.Job.Steps = true, 50
	assert.ErrorContains(t, c.Run(t.Context()), "with 40 steps in place of 50")
}
