package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/wire"
)

const (
	defaultPatience   = 2 * time.Minute
	defaultCacheBytes = 16 << 30
)

// The ways in which [Work] ends without a finished run.
var (
	// ErrNoCoordinator means that the worker's patience ran out.
	ErrNoCoordinator = errors.New("no coordinator")
	// ErrCannotListen means that a port is taken, or would be open to strangers.
	ErrCannotListen = errors.New("the worker cannot start")
	// ErrRefused means that the coordinator will not use this worker.
	ErrRefused = errors.New("refused by the coordinator")
	// ErrRunFailed means that the run has ended with an error.
	ErrRunFailed = errors.New("the run failed")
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
	// GRPCPort is where other workers send their shares of a sum. The default is a free port.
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
	security, err := wire.NewSecurity(config.Secret)
	if err = cmp.Or(err, discovery.CheckSecret(config.Secret)); err != nil {
		return err
	}
	host, _ := os.Hostname() // a name is only for people
	config.Name = strings.ToValidUTF8(cmp.Or(config.Name, fmt.Sprintf("%s-%d", host, os.Getpid())), "?")
	config.Patience = cmp.Or(config.Patience, defaultPatience)
	threads, err := newThreads(cmp.Or(config.Threads, runtime.GOMAXPROCS(0)))
	if err != nil {
		return err
	}
	defer threads.close()
	w := &worker{
		config:   config,
		security: security,
		workshop: workshop{factory: factory, threads: threads, buffers: &pool.Buffers{Allocate: kernel.Allocate[byte]}, logger: cmp.Or(config.Logger, slog.Default())},
	}
	w.cache = newBlockCache(config.CacheDir, cmp.Or(config.CacheBytes, defaultCacheBytes), w.logger)
	defer w.close()
	return w.run(ctx)
}

// worker outlives its streams, and keeps its program from one to the next.
type worker struct {
	workshop
	config   WorkerConfig
	security wire.Security
	place    discovery.Place
	member   *discovery.Member
	peers    *peers
	known    []string // gossip addresses beyond config.Join, as of the last stream
	// unreached is why the last coordinator gave no stream. Gossip forgets one that it cannot reach, so this outlasts a search.
	unreached error

	current atomic.Pointer[session] // the latest
	cache   *blockCache

	job    *job
	runner *runner
}

func (w *worker) run(ctx context.Context) error {
	var place discovery.Place
	err := w.persist(ctx, func() (err error) {
		place, err = w.locate(ctx, w.config.Join)
		return err
	})
	if err != nil {
		return err
	}
	if err := w.listen(ctx, place); err != nil {
		return err
	}
	for {
		var s *session
		err = w.persist(ctx, func() (err error) {
			if s, err = w.search(ctx); err != nil && !endsSearch(err) {
				w.member.Join(slices.Concat(w.config.Join, w.known))
			}
			return err
		})
		if errors.Is(err, errFinished) {
			w.logger.Info("the run has finished meanwhile", "worker", w.config.Name)
			return nil
		} else if err != nil {
			return err
		}
		w.current.Store(s)
		if ended := s.serve(); s.final {
			return ended
		} else if ctx.Err() == nil {
			w.logger.Info("lost the coordinator", "worker", w.config.Name, "reason", ended)
		}
	}
}

func (w *worker) close() {
	w.closePorts()
	w.job.close()
}
