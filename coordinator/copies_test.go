package coordinator_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/runoptions"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

// heavyBytes of state dwarf a step's traffic. A connection that has moved midCopy of them is in the middle of a copy.
const (
	heavyBytes = 4 << 20
	midCopy    = heavyBytes / 4
)

// heavyWalk has a state that every step changes at both ends, and an Apply that spoils its total.
func heavyWalk(replica.Spec) (replica.Program, error) {
	trail := make([]float32, heavyBytes/4)
	state, err := tensor.FromSlice(trail)
	return replica.Program{
		State: replica.Tensors{"trail": state},
		Compute: func(c *replica.Context) error {
			c.Sum("move", tensor.Scalar(float32(c.Rand().Float64())-trail[0]/8))
			return nil
		},
		Apply: func(_ *replica.Context, total replica.Tensors) error {
			move, err := tensor.Data[float32](total["move"])
			trail[0], trail[len(trail)-1], move[0] = trail[0]+move[0], trail[len(trail)-1]+trail[0], 0
			return err
		},
	}, err
}

// A watchedRun goes on until it is stopped. Its test starts the workers, and waits for its events.
type watchedRun struct {
	*coordinator.Coordinator
	config  coordinator.Config
	ended   chan error
	running sync.WaitGroup

	mu      sync.Mutex
	events  []coordinator.Event
	changed chan struct{}
}

func heavyConfig(t *testing.T, workers int, checkpointEvery time.Duration) coordinator.Config {
	t.Helper()
	return coordinator.Config{
		Dir: t.TempDir(), MinWorkers: workers, Secret: []byte("the secret of this test"), ShareSecret: true,
		Job: store.Job{Program: "heavy", Replicas: 4, Steps: 1 << 40, CheckpointEvery: checkpointEvery},
	}
}

// everyWorkerWorks keeps the planner from deciding that a worker is no gain.
var everyWorkerWorks = runoptions.Options{InProcess: true}

func startWatched(t *testing.T, config coordinator.Config, options runoptions.Options) *watchedRun {
	t.Helper()
	r := &watchedRun{config: config, ended: make(chan error, 1), changed: make(chan struct{}, 1)}
	config.OnEvent = func(e coordinator.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
		select {
		case r.changed <- struct{}{}:
		default:
		}
	}
	var err error
	r.Coordinator, err = coordinator.Open(config)
	require.NoError(t, err)
	t.Cleanup(r.running.Wait)
	r.running.Go(func() {
		_, err := r.Run(runoptions.With(t.Context(), options))
		r.ended <- err
	})
	return r
}

func (r *watchedRun) worker(name string) replica.WorkerConfig {
	return replica.WorkerConfig{Join: []string{r.Address()}, Name: name, Threads: 1, Secret: r.config.Secret}
}

func (r *watchedRun) work(ctx context.Context, name string, dialers transport.Dialers) {
	config := r.worker(name)
	r.running.Go(func() { _ = replica.Work(transport.WithDialers(ctx, dialers), config, heavyWalk) }) // it ends with the test
}

func (r *watchedRun) eventsOf(kind coordinator.EventKind) (events []coordinator.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.events {
		if e.Kind == kind {
			events = append(events, e)
		}
	}
	return events
}

// await returns the first event that matches, which may have come already.
func (r *watchedRun) await(t *testing.T, matches func(coordinator.Event) bool) coordinator.Event {
	t.Helper()
	for seen := 0; ; {
		r.mu.Lock()
		events := r.events[seen:]
		r.mu.Unlock()
		if i := slices.IndexFunc(events, matches); i >= 0 {
			return events[i]
		}
		select {
		case <-r.changed:
			seen += len(events)
		case err := <-r.ended:
			require.FailNow(t, "the run has ended", "%v", err)
		}
	}
}

func ofKind(kind coordinator.EventKind) func(coordinator.Event) bool {
	return func(e coordinator.Event) bool { return e.Kind == kind }
}

// awaitSteps waits for ten more steps, and then for one that so many workers have computed.
func (r *watchedRun) awaitSteps(t *testing.T, workers int) {
	t.Helper()
	from := int64(10)
	if steps := r.eventsOf(coordinator.Step); len(steps) > 0 {
		from += steps[len(steps)-1].Step
	}
	r.await(t, func(e coordinator.Event) bool {
		return e.Kind == coordinator.Step && e.Step >= from && e.Workers == workers
	})
}

// stop interrupts the run, and checks its checkpoint. The workers that are left have agreed on that.
func (r *watchedRun) stop(t *testing.T) {
	t.Helper()
	r.Interrupt()
	require.ErrorIs(t, <-r.ended, coordinator.ErrInterrupted)
	steps := r.eventsOf(coordinator.Step)
	assert.Equal(t, steps[len(steps)-1].Step, requireSimulatedCheckpoint(t, r.config))
}

func requireSimulatedCheckpoint(t *testing.T, config coordinator.Config) (step int64) {
	t.Helper()
	run, err := runview.Open(t.Context(), config.Dir)
	require.NoError(t, err)
	saved, found, err := run.Checkpoint(t.Context())
	require.NoError(t, errors.Join(err, run.Close()))
	require.True(t, found)
	config.Job.Steps = saved.Step
	want, err := replica.Simulate(t.Context(), replica.Simulation{Job: config.Job}, heavyWalk)
	require.NoError(t, err)
	require.Equal(t, store.Checkpoint{State: want.State}.WeightsSHA256(), saved.WeightsSHA256())
	return saved.Step
}

// A tap sees how many bytes a connection has moved one way, before they pass. Its error breaks the connection.
type tap func(moved, more int) error

type tappedConn struct {
	net.Conn
	onRead, onWrite tap
	read, written   int
}

func (c *tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.read += n; c.onRead != nil && err == nil {
		err = c.onRead(c.read, n)
	}
	return n, err
}

func (c *tappedConn) Write(p []byte) (int, error) {
	if c.written += len(p); c.onWrite != nil {
		if err := c.onWrite(c.written, len(p)); err != nil {
			return 0, errors.Join(err, c.Close())
		}
	}
	return c.Conn.Write(p)
}

func tapping(onRead, onWrite tap) transport.DialFunc {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		return &tappedConn{Conn: conn, onRead: onRead, onWrite: onWrite}, nil
	}
}

// tappingCopies leaves a worker's first connection to the coordinator alone, which is its link.
func tappingCopies(onRead, onWrite tap) transport.Dialers {
	var linked atomic.Bool
	return transport.Dialers{Coordinator: func(ctx context.Context, address string) (net.Conn, error) {
		if !linked.Swap(true) {
			return tapping(nil, nil)(ctx, address)
		}
		return tapping(onRead, onWrite)(ctx, address)
	}}
}

func countInto(bytes *atomic.Int64) tap {
	return func(_, more int) error {
		bytes.Add(int64(more))
		return nil
	}
}

// A holdUp stops the first copy that passes it, in the middle.
type holdUp struct {
	begun   chan struct{}
	outcome chan error // lets the copy go on, or breaks it
	used    atomic.Bool
}

func newHoldUp() *holdUp { return &holdUp{begun: make(chan struct{}), outcome: make(chan error, 1)} }

func (h *holdUp) tap(ctx context.Context) tap {
	return func(moved, _ int) error {
		if moved < midCopy || h.used.Swap(true) {
			return nil
		}
		close(h.begun)
		select {
		case err := <-h.outcome:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

var errCut = errors.New("the cable is cut")

// startWithHeldUpload returns once an upload is held up. Its workers are a and b, and kill kills the one that uploads.
func startWithHeldUpload(t *testing.T) (r *watchedRun, held *holdUp, kill func()) {
	t.Helper()
	r, held = startWatched(t, heavyConfig(t, 2, time.Nanosecond), everyWorkerWorks), newHoldUp()
	killUploader := make(chan func(), 2)
	for _, name := range []string{"a", "b"} {
		ctx, kill := context.WithCancel(t.Context())
		t.Cleanup(kill)
		markUploader := sync.OnceFunc(func() { killUploader <- kill })
		r.work(ctx, name, tappingCopies(nil, func(moved, more int) error {
			markUploader()
			return held.tap(ctx)(moved, more)
		}))
	}
	<-held.begun
	return r, held, <-killUploader
}

func TestStepsGoOnWhileAnUploadIsHeldUp(t *testing.T) {
	r, held, _ := startWithHeldUpload(t)
	r.awaitSteps(t, 2)
	assert.Empty(t, r.eventsOf(coordinator.Checkpoint))
	held.outcome <- nil
	assert.EqualValues(t, 1, r.await(t, ofKind(coordinator.Checkpoint)).Step)
	r.stop(t)
}

func TestACheckpointHasTheStateOfItsOwnStep(t *testing.T) {
	config, first, second := heavyConfig(t, 1, time.Nanosecond), newHoldUp(), newHoldUp()
	r := startWatched(t, config, everyWorkerWorks)
	r.work(t.Context(), "a", tappingCopies(nil, func(moved, more int) error {
		if moved == more && first.used.Load() { // the next upload has connected
			return second.tap(t.Context())(midCopy, more)
		}
		return first.tap(t.Context())(moved, more)
	}))
	<-first.begun
	r.awaitSteps(t, 1)
	first.outcome <- nil
	<-second.begun
	assert.EqualValues(t, 1, requireSimulatedCheckpoint(t, config))
}

func TestAnUploadThatBreaksIsTriedAgain(t *testing.T) {
	r, held, _ := startWithHeldUpload(t)
	held.outcome <- errCut
	assert.Greater(t, r.await(t, ofKind(coordinator.Checkpoint)).Step, int64(1))
	r.stop(t)
	assert.Empty(t, r.eventsOf(coordinator.WorkerLeft))
}

func TestTheUploaderDiesInTheMiddle(t *testing.T) {
	r, _, kill := startWithHeldUpload(t)
	kill()
	assert.Greater(t, r.await(t, ofKind(coordinator.Checkpoint)).Step, int64(1))
	r.awaitSteps(t, 1)
	r.stop(t)
	assert.Empty(t, r.eventsOf(coordinator.Resumed))
}

func TestAnInterruptDoesNotWaitForAnOlderUpload(t *testing.T) {
	r, _, _ := startWithHeldUpload(t)
	r.awaitSteps(t, 2)
	r.stop(t)
	assert.Len(t, r.eventsOf(coordinator.Checkpoint), 1)
}

func TestACheckpointIsOneCopyAndResumingOneForEachWorker(t *testing.T) {
	config := heavyConfig(t, 4, time.Hour)
	for _, fetched := range []int{0, 4 * heavyBytes} {
		var down, up atomic.Int64
		ctx, kill := context.WithCancel(t.Context())
		r := startWatched(t, config, everyWorkerWorks)
		for range 4 {
			r.work(ctx, "w", tappingCopies(countInto(&down), countInto(&up)))
		}
		r.awaitSteps(t, 4)
		r.stop(t)
		kill()
		r.running.Wait()
		assert.InDelta(t, heavyBytes, up.Load(), heavyBytes/10)
		assert.InDelta(t, fetched, down.Load(), heavyBytes/10)
	}
}

// startWithMembers returns a run whose members have joined in order, and a way to kill each.
func startWithMembers(t *testing.T, dialers func() transport.Dialers, names ...string) (*watchedRun, []func()) {
	t.Helper()
	r := startWatched(t, heavyConfig(t, len(names), time.Hour), everyWorkerWorks)
	var kills []func()
	for _, name := range names {
		ctx, kill := context.WithCancel(t.Context())
		t.Cleanup(kill)
		kills = append(kills, kill)
		r.work(ctx, name, dialers())
		r.await(t, func(e coordinator.Event) bool { return e.Kind == coordinator.WorkerJoined && e.Name == name })
	}
	r.awaitSteps(t, len(names))
	return r, kills
}

func untapped() transport.Dialers { return transport.Dialers{} }

func TestAJoinerTakesTheStateFromAPeerWhileStepsGoOn(t *testing.T) {
	var viaCoordinator atomic.Int64
	counted := func() transport.Dialers { return tappingCopies(countInto(&viaCoordinator), countInto(&viaCoordinator)) }
	r, _ := startWithMembers(t, counted, "a")
	held, dialers := newHoldUp(), counted()
	dialers.Peer = tapping(held.tap(t.Context()), nil)
	r.work(t.Context(), "joiner", dialers)
	<-held.begun
	r.awaitSteps(t, 1)
	held.outcome <- nil
	r.awaitSteps(t, 2)
	assert.Zero(t, viaCoordinator.Load())
	r.stop(t)
}

func TestAJoinerThatReachesNoPeerIsFedByWayOfTheCoordinator(t *testing.T) {
	r, _ := startWithMembers(t, untapped, "a")
	held := newHoldUp()
	dialers := tappingCopies(held.tap(t.Context()), nil)
	dialers.Peer = func(context.Context, string) (net.Conn, error) { return nil, errCut }
	r.work(t.Context(), "joiner", dialers)
	<-held.begun
	r.awaitSteps(t, 1)
	held.outcome <- nil
	r.awaitSteps(t, 2)
	r.stop(t)
}

func TestTheFeederDiesInTheMiddle(t *testing.T) {
	r, kills := startWithMembers(t, untapped, "a", "b")
	held := newHoldUp()
	r.work(t.Context(), "joiner", transport.Dialers{Peer: tapping(held.tap(t.Context()), nil)})
	<-held.begun
	kills[0]() // of equals, the oldest feeds
	r.await(t, ofKind(coordinator.WorkerLeft))
	held.outcome <- nil
	r.awaitSteps(t, 2)
	r.stop(t)
	assert.Empty(t, r.eventsOf(coordinator.Resumed))
}

func TestAMemberWhoseRestoreBreaksLoadsAgain(t *testing.T) {
	config := heavyConfig(t, 1, time.Hour)
	config.Secret, config.ShareSecret, config.Job.Steps = nil, false, 3
	require.NoError(t, serve(t, config, 1, heavyWalk).err)
	config.Job.Steps = 1 << 40
	r, held := startWatched(t, config, everyWorkerWorks), newHoldUp()
	held.outcome <- errCut
	r.work(t.Context(), "a", tappingCopies(held.tap(t.Context()), nil))
	r.awaitSteps(t, 1)
	r.stop(t)
	assert.True(t, held.used.Load())
}
