package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/discovery"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/pool"
	"github.com/lockstep/lockstep/tensor"
)

// DefaultPatience is how long a worker goes on looking for a coordinator.
const DefaultPatience = 2 * time.Minute

// DefaultCacheBytes is how much of fetched inputs is kept on disk.
const DefaultCacheBytes = 16 << 30

// The pause between searches doubles from the first to the last of these.
const (
	firstRetry = 10 * time.Millisecond
	lastRetry  = 500 * time.Millisecond
)

// The ways in which [Work] ends without a finished run.
var (
	// ErrNoCoordinator means that the worker's patience ran out.
	ErrNoCoordinator = errors.New("no coordinator")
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
	// Secret must be the coordinator's.
	Secret []byte
	// Patience is how long to look for a coordinator, at first or after losing it. The default is [DefaultPatience].
	Patience time.Duration
	// FetchInputs has the worker fetch the job's files from the coordinator even where it has them itself.
	FetchInputs bool
	// CacheDir keeps what was fetched, for later workers too. The default is lockstep/inputs in the user's cache folder.
	CacheDir string
	// CacheBytes bounds CacheDir, from which the least recently used goes first. The default is [DefaultCacheBytes].
	CacheBytes int64
	// Logger defaults to slog's.
	Logger *slog.Logger
}

// Work hosts replicas for a coordinator until its run is finished, and then
// returns nil. It may start before the coordinator or in the middle of a run,
// and finds a coordinator that has restarted. Cancelling ctx leaves the run at
// once; Work returns when the program's current call has.
func Work(ctx context.Context, config WorkerConfig, factory Factory) error {
	if len(config.Join) == 0 {
		return errors.New("a worker needs an address to join")
	}
	host, _ := os.Hostname() // a name is only for people
	config.Name = strings.ToValidUTF8(cmp.Or(config.Name, fmt.Sprintf("%s-%d", host, os.Getpid())), "?")
	config.Patience = cmp.Or(config.Patience, DefaultPatience)
	engine, err := tensor.NewEngine(cmp.Or(config.Threads, runtime.GOMAXPROCS(0)))
	if err != nil {
		return err
	}
	defer engine.Close()
	w := &worker{
		config:   config,
		workshop: workshop{factory: factory, engine: engine, buffers: &pool.Buffers{Allocate: kernel.Allocate[byte]}, logger: cmp.Or(config.Logger, slog.Default())},
	}
	w.cache = newBlockCache(config.CacheDir, cmp.Or(config.CacheBytes, DefaultCacheBytes), w.logger)
	defer w.close()
	return w.run(ctx)
}

// worker outlives its streams, and keeps its program from one to the next.
type worker struct {
	workshop
	config WorkerConfig
	member *discovery.Member
	peers  *peers
	known  []string // gossip addresses beyond config.Join, as of the last stream

	current atomic.Pointer[session] // the latest
	cache   *blockCache

	job    *job
	runner *runner
}

func (w *worker) run(ctx context.Context) error {
	retry, giveUp := firstRetry, time.Now().Add(w.config.Patience)
	for {
		s, err := w.search(ctx)
		if s != nil {
			w.current.Store(s)
			if err = s.serve(); s.final {
				return err
			}
			if ctx.Err() == nil {
				w.logger.Info("lost the coordinator", "worker", w.config.Name, "reason", err)
			}
			retry, giveUp = firstRetry, time.Now().Add(w.config.Patience)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if time.Now().After(giveUp) {
			return fmt.Errorf("%w for %v: %w", ErrNoCoordinator, w.config.Patience, err)
		}
		var changed <-chan struct{}
		if w.member != nil {
			w.member.Join(slices.Concat(w.config.Join, w.known))
			changed = w.member.Changed()
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(retry):
			retry = min(2*retry, lastRetry)
		}
	}
}

// search tries each coordinator that gossip knows of, and says why none answered.
func (w *worker) search(ctx context.Context) (*session, error) {
	if w.member == nil {
		local, err := discovery.Toward(w.config.Join)
		if err != nil {
			return nil, err
		}
		if w.peers == nil {
			if w.peers, err = listenForPeers(ctx, netip.AddrPortFrom(local, 0), w.buffers); err != nil {
				return nil, err
			}
		}
		if w.member, err = discovery.Start(discovery.Config{Listen: netip.AddrPortFrom(local, 0), Secret: w.config.Secret}); err != nil {
			return nil, err
		}
	}
	failure := cmp.Or(w.member.JoinError(), fmt.Errorf("none is among the members at %s", strings.Join(w.config.Join, ", ")))
	for _, coordinator := range w.member.Coordinators() {
		s, err := w.attach(ctx, coordinator)
		if err == nil {
			w.member.Follow(coordinator.Run)
			w.known = []string{coordinator.Gossip}
			return s, nil
		}
		failure = fmt.Errorf("%s: %w", coordinator.Address, err)
	}
	return nil, failure
}

func (w *worker) close() {
	if w.member != nil {
		_ = w.member.Close() // it only ever logs
	}
	if w.peers != nil {
		w.peers.close()
	}
	w.job.close()
}
