// Package worker finds a coordinator, and carries out the actions of the worker's state machine.
package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/worker/inputs"
	"github.com/lockstep/lockstep/store"
)

// The ways in which [Run] ends without a finished run. Package replica explains them.
var (
	ErrNoCoordinator = errors.New("no coordinator")
	ErrCannotListen  = errors.New("the worker cannot start")
	ErrRefused       = errors.New("refused by the coordinator")
	ErrRunFailed     = errors.New("the run failed")
)

// Config is replica.WorkerConfig with its defaults filled in, and the way to the program.
type Config struct {
	Join              []string
	Name, Kernel      string
	Threads           int
	Secret            []byte
	Listen, Advertise string
	PeerPort          uint16
	SocketDir         string
	Patience          time.Duration
	FetchInputs       bool
	Cache             *inputs.Cache
	Logger            *slog.Logger
	Buffers           *pool.Buffers
	Build             func(job store.Job, inputs map[string]io.ReaderAt) (Program, error)
}

// A worker outlives its connections to coordinators, and keeps its program from one to the next.
type worker struct {
	config      Config
	logger      *slog.Logger
	credentials transport.Credentials
	place       discovery.Place
	member      *discovery.Member
	peers       *transport.Peers
	client      atomic.Pointer[transport.Client] // the latest
	known       []string                         // gossip addresses beyond config.Join, as of the last connection
	unreached   error                            // why the last coordinator gave no stream; gossip soon forgets such a one
	fallbacks   int                              // all-reduces that were given up
	job         job
	poller      *poller
}

// Run hosts replicas until the run is finished. It calls the program on the caller's goroutine.
func Run(ctx context.Context, config Config) error {
	credentials, err := transport.NewCredentials(config.Secret)
	if err = cmp.Or(err, discovery.CheckSecret(config.Secret)); err != nil {
		return err
	}
	w := &worker{config: config, logger: config.Logger.With("worker", config.Name), credentials: credentials}
	w.job = job{build: config.Build, source: inputs.Source{
		AlwaysFetch: config.FetchInputs, Cache: config.Cache, Logger: w.logger,
		Fetch: func(sha256 string, block int64) ([]byte, error) { return w.client.Load().Fetch(sha256, block) },
	}}
	defer w.job.source.Close()
	if w.poller, err = newPoller(); err != nil {
		return err
	}
	var polling sync.WaitGroup
	polling.Go(w.poller.serve)
	defer polling.Wait()
	defer w.poller.close()
	defer w.closePorts()
	var place discovery.Place
	err = w.retry(ctx, nil, func() (err error) {
		place, err = discovery.LocateToward(ctx, config.Listen, config.Advertise, config.Join)
		return err
	})
	if err == nil {
		err = w.listen(ctx, place)
	}
	for err == nil {
		err = w.serveOneCoordinator(ctx)
	}
	if errors.Is(err, errFinished) {
		return nil
	}
	return err
}

// serveOneCoordinator returns nil if the worker is to look for the next.
func (w *worker) serveOneCoordinator(ctx context.Context) error {
	var s *session
	search := w.newSearch()
	err := w.retry(ctx, search.answered, func() (err error) {
		if s, err = search.next(ctx); err != nil && !endsSearch(err) {
			w.member.Join(slices.Concat(w.config.Join, w.known))
		}
		return err
	})
	if search.close(); errors.Is(err, errFinished) {
		w.logger.Info("the run has finished meanwhile")
	}
	if err != nil {
		return err
	}
	w.client.Store(s.client)
	if err = s.serve(); err == nil && ctx.Err() == nil {
		w.logger.Info("lost the coordinator", "reason", context.Cause(s.client.Link.Context()))
	}
	return err
}
