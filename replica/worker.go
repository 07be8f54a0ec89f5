package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/worker"
	"github.com/lockstep/lockstep/internal/worker/inputs"
	"github.com/lockstep/lockstep/store"
)

const (
	defaultPatience   = 2 * time.Minute
	defaultCacheBytes = 16 << 30
)

// The ways in which [Work] ends without a finished run.
var (
	// ErrNoCoordinator means that the worker's patience ran out.
	ErrNoCoordinator = worker.ErrNoCoordinator
	// ErrCannotListen means that a port is taken, or would be open to strangers.
	ErrCannotListen = worker.ErrCannotListen
	// ErrRefused means that the coordinator will not use this worker.
	ErrRefused = worker.ErrRefused
	// ErrRunFailed means that the run has ended with an error.
	ErrRunFailed = worker.ErrRunFailed
)

// WorkerConfig configures [Work]. Only Join is needed.
type WorkerConfig struct {
	// Join holds the HOST:PORT of the coordinator, or of any other member of its cluster.
	Join []string
	// Name is the worker's in events and messages. The default is the host's name and the process ID.
	Name string
	// Threads to compute on. The default is GOMAXPROCS.
	Threads int
	// Secret must be the coordinator's. Listening beyond loopback needs one.
	Secret []byte
	// Listen is the HOST:PORT for gossip. The default is a free port of Advertise, if that is
	// this machine's, or else of the interface that leads to Join.
	Listen string
	// Advertise is the host under which others reach this one. The default is that of Listen, or of that interface.
	Advertise string
	// GRPCPort is where other workers send their shards of a sum. The default is a free port.
	GRPCPort uint16
	// SocketDir is a folder that only this user can open. Workers that name the same one meet through
	// Unix sockets in it, and on Linux copy sums straight from each other's memory where they may.
	SocketDir string
	// Patience is how long to look for a coordinator, at first or after losing it. The default is 2 minutes.
	Patience time.Duration
	// FetchInputs has the worker fetch the job's files from the coordinator even where it has them itself.
	FetchInputs bool
	// CacheDir keeps what was fetched, for later workers too. The default is lockstep/inputs in the user's cache folder.
	CacheDir string
	// CacheBytes bounds CacheDir, from which the least recently used goes first. The default is 16 GiB.
	CacheBytes int64
	// Logger defaults to slog's.
	Logger *slog.Logger
}

// Work hosts replicas for a coordinator until its run is finished, and then
// returns nil. It may start before the coordinator or in the middle of a run,
// and finds a coordinator that has restarted. If it misses the run's end, any
// member that still knows of that can tell it. Cancelling ctx leaves the run at
// once; Work returns when the program's current call has.
func Work(ctx context.Context, config WorkerConfig, factory Factory) error {
	if len(config.Join) == 0 {
		return errors.New("a worker needs an address to join")
	}
	threads, err := newThreads(cmp.Or(config.Threads, runtime.GOMAXPROCS(0)))
	if err != nil {
		return err
	}
	defer threads.close()
	host, _ := os.Hostname() // a name is only for people
	logger, buffers := cmp.Or(config.Logger, slog.Default()), newBuffers()
	return worker.Run(ctx, worker.Config{
		Join: config.Join, Name: strings.ToValidUTF8(cmp.Or(config.Name, fmt.Sprintf("%s-%d", host, os.Getpid())), "?"),
		Kernel: threads.all.Kernel(), Threads: threads.all.Threads(), Secret: config.Secret,
		Listen: config.Listen, Advertise: config.Advertise, PeerPort: config.GRPCPort, SocketDir: config.SocketDir,
		Patience: cmp.Or(config.Patience, defaultPatience), Logger: logger, Buffers: buffers,
		FetchInputs: config.FetchInputs, Cache: inputs.NewCache(config.CacheDir, cmp.Or(config.CacheBytes, defaultCacheBytes), logger),
		Build: func(job store.Job, inputs map[string]io.ReaderAt) (worker.Program, error) {
			r := &runner{job: job, threads: threads, buffers: buffers, logger: logger, checksState: !job.SkipAudit}
			if err := r.build(factory, inputs); err != nil {
				return nil, err
			}
			return r, nil
		},
	})
}
