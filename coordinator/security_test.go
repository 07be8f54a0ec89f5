package coordinator_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
)

const ourSecret, otherSecret = "the secret of this test", "the secret of a stranger"

// waitingRun is a coordinator with a secret that has no worker yet.
type waitingRun struct {
	*coordinator.Coordinator
	dir, grpcAddress string
	ended            chan error
}

func startWaiting(t *testing.T, config coordinator.Config) waitingRun {
	t.Helper()
	r := waitingRun{dir: t.TempDir(), ended: make(chan error, 1)}
	config.Dir, config.Job, config.Secret = r.dir, walkJob, []byte(ourSecret)
	var err error
	r.Coordinator, err = coordinator.Open(config)
	require.NoError(t, err)
	r.grpcAddress = r.GRPCAddress()
	var running sync.WaitGroup
	running.Go(func() {
		_, err := r.Run(t.Context())
		r.ended <- err
	})
	t.Cleanup(running.Wait)
	return r
}

func (r waitingRun) work(ctx context.Context, secret string, patience time.Duration) error {
	return replica.Work(ctx, replica.WorkerConfig{Join: []string{r.Address()}, Secret: []byte(secret), Patience: patience, Threads: 1}, walk)
}

func (r waitingRun) finish(t *testing.T) {
	t.Helper()
	require.NoError(t, r.work(t.Context(), ourSecret, 0))
	require.NoError(t, <-r.ended)
}

func TestOnlyTheSecretOpensTheCoordinatorsPort(t *testing.T) {
	r := startWaiting(t, coordinator.Config{})
	// Being told that there is no such input is what it takes to be let in.
	for secret, want := range map[string]codes.Code{ourSecret: codes.NotFound, otherSecret: codes.Unavailable, "": codes.Unavailable} {
		credentials, err := transport.NewCredentials([]byte(secret))
		require.NoError(t, err)
		conn, err := transport.NewGRPCClient(r.grpcAddress, credentials, nil)
		require.NoError(t, err)
		_, err = pb.NewCoordinatorClient(conn).Fetch(t.Context(), &pb.FetchRequest{Sha256: filepath.Join(r.dir, "run.db")})
		assert.Equal(t, want, status.Code(err), "%q: %v", secret, err)
		require.NoError(t, conn.Close())
	}
	assert.ErrorIs(t, r.work(t.Context(), otherSecret, 100*time.Millisecond), replica.ErrNoCoordinator)
	r.finish(t)
}

func TestNoiseAndIdleConnectionsDoNotStopARun(t *testing.T) {
	r := startWaiting(t, coordinator.Config{})
	noise := rand.NewChaCha8([32]byte{})
	var oldest net.Conn
	for i := range 1000 {
		conn, err := net.Dial("tcp", []string{r.grpcAddress, r.Address()}[i%2])
		require.NoError(t, err)
		defer func() { _ = conn.Close() }()
		if i == 0 {
			oldest = conn
		} else if i%5 == 0 {
			_, _ = io.CopyN(conn, noise, 2000) // it may hang up at any point
		}
	}
	r.finish(t)
	_, err := oldest.Read(make([]byte, 1))
	assert.Error(t, err)
}

func TestAReaderNeedsTheSecretUnlessItIsShared(t *testing.T) {
	t.Setenv(discovery.SecretFileVariable, "")
	for _, shared := range []bool{true, false} {
		t.Setenv(discovery.SecretVariable, "")
		r := startWaiting(t, coordinator.Config{ShareSecret: shared})
		if !shared {
			_, err := runview.Open(t.Context(), r.dir)
			require.ErrorIs(t, err, store.ErrLocked)
			require.ErrorContains(t, err, "needs its secret, in LOCKSTEP_SECRET")
			t.Setenv(discovery.SecretVariable, ourSecret+"\n")
		}
		run, err := runview.Open(t.Context(), r.dir)
		require.NoError(t, err)
		require.NoError(t, run.Close())
		r.finish(t)

		require.NoError(t, fs.WalkDir(os.DirFS(r.dir), ".", func(path string, _ fs.DirEntry, err error) error {
			contents, _ := os.ReadFile(filepath.Join(r.dir, path)) // a folder has none
			assert.NotContains(t, string(contents), ourSecret, path)
			assert.NotEqual(t, "live.json", path)
			return err
		}))
	}
}

func TestAnOpenOrWeaklyKeptPortIsRefused(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	_, err := coordinator.Open(coordinator.Config{Dir: dir, Job: walkJob, Listen: "0.0.0.0:0"})
	assert.ErrorContains(t, err, "beyond loopback, needs a secret")
	_, err = coordinator.Open(coordinator.Config{Dir: dir, Job: walkJob, Secret: []byte("fifteen bytes..")})
	assert.ErrorContains(t, err, "has 15 bytes, and needs 16")
	assert.NoDirExists(t, dir)
	err = replica.Work(t.Context(), replica.WorkerConfig{Join: []string{"127.0.0.1:1"}, Listen: "0.0.0.0:0"}, walk)
	assert.ErrorContains(t, err, "beyond loopback, needs a secret")
}

func TestAnAddressThatCannotBeReachedIsNamed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux is all of 127/8 loopback")
	}
	r := startWaiting(t, coordinator.Config{Advertise: "127.0.0.2"})
	_, port, err := net.SplitHostPort(r.Address())
	require.NoError(t, err)
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	logger := slog.New(slog.NewTextHandler(logWatcher{"cannot reach it at 127.0.0.2:", cancel}, nil))
	err = replica.Work(ctx, replica.WorkerConfig{Join: []string{"127.0.0.1:" + port}, Secret: []byte(ourSecret), Logger: logger}, walk)
	assert.ErrorIs(t, err, errLogged)
}

var errLogged = errors.New("the awaited line was logged")

type logWatcher struct {
	awaited string
	cancel  context.CancelCauseFunc
}

func (w logWatcher) Write(line []byte) (int, error) {
	if strings.Contains(string(line), w.awaited) {
		w.cancel(errLogged)
	}
	return len(line), nil
}
