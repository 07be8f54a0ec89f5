package coordinator_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

// endlessRun has one worker and an input, and goes on until the test ends.
type endlessRun struct {
	*coordinator.Coordinator
	input store.Input
	steps chan struct{} // a step that nobody awaits is not told
	left  chan coordinator.Event
	ended chan error
}

func startEndless(t *testing.T) endlessRun {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(path, make([]byte, 2*transport.BlockBytes), 0o600))
	input, err := store.Fingerprint("data", path)
	require.NoError(t, err)
	r := endlessRun{input: input, steps: make(chan struct{}), left: make(chan coordinator.Event, 16), ended: make(chan error, 1)}
	job := walkJob
	job.Steps, job.Inputs = 1<<40, []store.Input{input}
	// With no audit, a joiner is trusted at once, and its first failure would be the run's.
	job.SkipAudit = true
	r.Coordinator, err = coordinator.Open(coordinator.Config{Dir: t.TempDir(), Job: job, OnEvent: func(e coordinator.Event) {
		switch e.Kind {
		case coordinator.WorkerLeft:
			r.left <- e
		case coordinator.Step:
			select {
			case r.steps <- struct{}{}:
			default:
			}
		}
	}})
	require.NoError(t, err)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		_, err := r.Run(t.Context())
		r.ended <- err
	})
	running.Go(func() { _ = replica.Work(t.Context(), r.worker(), walk) })
	r.requireSteps(t)
	return r
}

func (r endlessRun) worker() replica.WorkerConfig {
	return replica.WorkerConfig{Join: []string{r.Address()}, Threads: 1}
}

func (r endlessRun) requireSteps(t *testing.T) {
	t.Helper()
	for range 10 {
		select {
		case <-r.steps:
		case err := <-r.ended:
			require.FailNow(t, "the run has ended", "%v", err)
		}
	}
}

func (r endlessRun) client(t *testing.T) pb.CoordinatorClient {
	t.Helper()
	conn, err := transport.NewGRPCClient(r.GRPCAddress(), transport.Credentials{}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return pb.NewCoordinatorClient(conn)
}

func TestAnotherVersionIsRefusedWithTheReasonAndTheRunGoesOn(t *testing.T) {
	r := startEndless(t)
	for want, hello := range map[string]*pb.Hello{
		"the worker speaks protocol 99":        {Protocol: 99, Arithmetic: kernel.ArithmeticVersion},
		"the worker has arithmetic version 99": {Protocol: protocol.Version, Arithmetic: 99},
	} {
		hello.Coordinator = r.GossipName()
		stream, err := r.client(t).Attach(t.Context())
		require.NoError(t, err)
		require.NoError(t, stream.Send(&pb.Message{Hello: hello}))
		var answer *pb.Message
		for answer.GetFarewell() == nil {
			answer, err = stream.Recv()
			require.NoError(t, err)
		}
		assert.EqualValues(t, protocol.WorkerRefused, answer.GetFarewell().GetCause())
		assert.Contains(t, answer.GetFarewell().GetReason(), want)
		assert.Contains(t, (<-r.left).Reason, "refused: "+want)
		r.requireSteps(t)
	}
}

func TestAWorkerThatConnectsAgainEndsItsEarlierLink(t *testing.T) {
	r := startEndless(t)
	attach := func(term int64) pb.Coordinator_AttachClient {
		stream, err := r.client(t).Attach(t.Context())
		require.NoError(t, err)
		hello := &pb.Hello{Protocol: protocol.Version, Arithmetic: kernel.ArithmeticVersion, Coordinator: r.GossipName(), Name: "twice", Pid: 7, Term: term}
		require.NoError(t, stream.Send(&pb.Message{Hello: hello}))
		for answer := new(pb.Message); len(answer.GetFrame()) == 0; {
			answer, err = stream.Recv()
			require.NoError(t, err)
		}
		return stream
	}
	earlier := attach(0)
	attach(1)
	var err error
	for err == nil {
		_, err = earlier.Recv()
	}
	assert.ErrorContains(t, err, "it has connected again")
	r.requireSteps(t)
}

func TestAnotherProgramIsRefusedWithTheReasonAndTheRunGoesOn(t *testing.T) {
	r := startEndless(t)
	for want, factory := range map[string]replica.Factory{
		"no such program": func(replica.Spec) (replica.Program, error) { return replica.Program{}, errors.New("no such program") },
		"its state has 12 bytes, and the run's 20000": func(spec replica.Spec) (replica.Program, error) {
			program, _ := walk(spec)
			position, err := tensor.Zeros(tensor.Float32, 3)
			program.State["position"] = position
			return program, err
		},
	} {
		assert.ErrorContains(t, replica.Work(t.Context(), r.worker(), factory), want)
		assert.Regexp(t, "^refused: .*"+want, (<-r.left).Reason)
		r.requireSteps(t)
	}
}

// stallingConn stops reading in the middle of the first block.
type stallingConn struct {
	net.Conn
	read  *atomic.Int64
	stall func()
}

func (c stallingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.read.Add(int64(n)) > transport.BlockBytes/2 {
		c.stall()
	}
	return n, err
}

func TestTrainingGoesOnWhileAJoinerFetches(t *testing.T) {
	r := startEndless(t)
	stalled, resume, fetched := make(chan struct{}), make(chan struct{}), make(chan int64, 1)
	stall := sync.OnceFunc(func() {
		close(stalled)
		select {
		case <-resume:
		case <-t.Context().Done():
		}
	})
	ctx := transport.WithDialers(t.Context(), transport.Dialers{Coordinator: func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return stallingConn{conn, new(atomic.Int64), stall}, err
	}})
	config := r.worker()
	config.FetchInputs, config.CacheDir = true, t.TempDir()
	var joiner sync.WaitGroup
	t.Cleanup(joiner.Wait)
	joiner.Go(func() {
		_ = replica.Work(ctx, config, func(spec replica.Spec) (replica.Program, error) {
			n, err := io.Copy(io.Discard, spec.Inputs["data"])
			if err != nil {
				return replica.Program{}, err
			}
			fetched <- n
			return walk(spec)
		})
	})
	<-stalled
	r.requireSteps(t)
	assert.Empty(t, fetched)
	close(resume)
	assert.Equal(t, r.input.Size, <-fetched)
}

func TestAWorkerCanFetchTheJobsDataAndNoOtherFile(t *testing.T) {
	r := startEndless(t)
	client := r.client(t)
	block, err := client.Fetch(t.Context(), &pb.FetchRequest{Sha256: r.input.SHA256, Block: 1})
	require.NoError(t, err)
	assert.Len(t, block.GetData(), transport.BlockBytes)

	require.NoError(t, os.WriteFile(r.input.Path+".other", []byte("private"), 0o600))
	other, err := store.Fingerprint("other", r.input.Path+".other")
	require.NoError(t, err)
	for _, request := range []*pb.FetchRequest{
		{}, {Sha256: other.SHA256}, {Sha256: other.Path}, {Sha256: r.input.Path},
		{Sha256: r.input.SHA256, Block: 2}, {Sha256: r.input.SHA256, Block: -1}, {Sha256: r.input.SHA256, Block: 1 << 62},
	} {
		_, err := client.Fetch(t.Context(), request)
		assert.Equal(t, codes.NotFound, status.Code(err), "%v", request)
	}
}
