// Package coordinator serves the steps of one run to its workers.
//
// Use it to put a coordinator inside a program of your own: call [Open] and then [Coordinator.Run], and start
// workers with Work of package replica. Package cluster does both in one process, and lockstep.Main from a command line.
//
// The coordinator hands out replicas, has their results added up in a fixed order, and keeps summaries and
// checkpoints in the run's folder. It knows nothing of the program. Workers may die, freeze and join, and the
// coordinator itself may be killed and opened again, or replaced by a standby, without changing a bit of the result.
package coordinator

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/liverun"
	"github.com/lockstep/lockstep/internal/network/mirror"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
)

// ErrInterrupted is the error of a run that [Coordinator.Interrupt] stopped. It can be resumed.
var ErrInterrupted = errors.New("the run was interrupted")

// Config configures a [Coordinator]. Dir and Job are needed.
type Config struct {
	// Dir is the run's folder. If it holds a run of the same job, that run resumes.
	Dir string
	Job store.Job
	// Restart makes a run that is already in Dir begin again from its first step, as when its outputs are needed again.
	Restart bool
	// Listen is the HOST:PORT that workers join. The default is a free port on loopback.
	Listen string
	// Advertise is the host under which workers reach this one. The default is that
	// of Listen or, if that is every interface, this host's first address.
	Advertise string
	// GRPCPort is the port of the workers' streams. The default is a free one.
	GRPCPort uint16
	// Secret has 16 bytes or more, and keeps out all who lack it. Listening beyond loopback needs one.
	Secret []byte
	// ShareSecret leaves the secret in the run's folder while the run is served, for this user's readers. That suits a secret
	// that was made for this run alone. Readers otherwise need LOCKSTEP_SECRET or LOCKSTEP_SECRET_FILE.
	ShareSecret bool
	// MinWorkers holds the first step back until so many workers are ready.
	MinWorkers int
	// OnEvent is called for each event, in order. The run waits for it.
	OnEvent func(Event)
	// OnOutput receives what replicas return by Output, each once, in the order
	// of step, round, replica and name. The run waits for it, and ends on its
	// error. With it, a coordinator that resumes a run or takes it over begins after the checkpoint.
	OnOutput func(Output) error
	// Logger defaults to slog's.
	Logger *slog.Logger
}

// Coordinator holds a run from [Open] or [OpenStandby] until [Coordinator.Run] returns.
type Coordinator struct {
	config      Config
	job         atomic.Pointer[store.Job] // a standby's follows its leader's
	join        []string                  // nil unless it was opened as a standby
	run         *store.Writer
	reader      *store.Reader
	folder      runfolder.Mirror
	runID       string
	start       checkpointfile.File // the newest whole checkpoint, until the first incarnation takes it; empty at step 0
	result      *store.Result       // of a run that was finished already
	inputs      transport.Inputs
	outputs     outputs
	credentials transport.Credentials
	place       discovery.Place
	listener    net.Listener
	address     netip.AddrPort // of the listener, as others reach it
	member      *discovery.Member
	server      *transport.Server
	buffers     *pool.Buffers

	pastCoordinators []string      // the gossip addresses of those that the run's history names
	pastStepTime     time.Duration // as the folder had it
	source           *mirror.Source

	readers   *liverun.Server
	unpublish func() // set once the run's folder points readers here
	status    atomic.Pointer[store.Status]
	moved     atomic.Pointer[time.Time] // when a round last ended, or a standby last heard of a new step

	interrupt   func()
	interrupted chan struct{}
}

// Open takes the run's folder and listens for workers. Call [Coordinator.Run] next,
// which releases both. A folder that is refused gives one of package store's errors.
func Open(config Config) (*Coordinator, error) {
	if err := protocol.CheckJobSize(config.Job.Replicas, config.Job.Steps); err != nil {
		return nil, err
	}
	c := newCoordinator(config)
	if err := c.open(); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func newCoordinator(config Config) *Coordinator {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	c := &Coordinator{config: config, outputs: outputs{receive: config.OnOutput}, buffers: &pool.Buffers{}, interrupted: make(chan struct{})}
	c.interrupt = sync.OnceFunc(func() { close(c.interrupted) })
	c.job.Store(&config.Job)
	return c
}

func (c *Coordinator) open() (err error) {
	if c.place, err = discovery.Locate(cmp.Or(c.config.Listen, "127.0.0.1:0"), c.config.Advertise, discovery.FirstAddress); err != nil {
		return err
	}
	if err := c.listen(); err != nil {
		return err
	}
	if c.run, err = store.Open(c.config.Dir, c.config.Job); err != nil {
		return err
	}
	if err := c.readRun(); err != nil {
		return err
	}
	if c.config.Restart {
		if err := c.run.Rewind(0); err != nil {
			return err
		}
	}
	if c.start, _, err = checkpointfile.OfWriter(c.run).OpenNewest(); err != nil {
		return err
	}
	// With a damaged last checkpoint the run is not finished: it is made again from the one before.
	if result, finished := c.run.Result(); finished && result.Step == c.start.Step {
		c.result = &result
		return nil
	}
	if err := c.inputs.Open(c.config.Job.Inputs); err != nil {
		return err
	}
	return c.startGossip()
}

// listen comes before the run's folder is made, so that a bad address costs nothing. Gossip must wait for the run's ID.
func (c *Coordinator) listen() (err error) {
	if err := c.place.Check(c.config.Secret); err != nil {
		return err
	}
	if c.credentials, err = transport.NewCredentials(c.config.Secret); err != nil {
		return err
	}
	c.listener, c.address, err = c.place.ListenTCP(c.config.GRPCPort)
	return err
}

func (c *Coordinator) readRun() (err error) {
	if c.reader, err = c.run.Reader(); err != nil {
		return err
	}
	run, err := c.reader.Describe()
	if err != nil {
		return err
	}
	if job := c.config.Job; runfolder.Fitted(job.Program, job.Metadata) != "" {
		job.Metadata = run.Job.Metadata // The run keeps what was fitted when it began.
		c.config.Job = job
		c.job.Store(&job)
	}
	events, err := c.reader.Events()
	c.runID, c.folder, c.pastCoordinators, c.pastStepTime = run.ID, runfolder.MirrorOf(c.run), coordinatorsIn(events), run.Status.StepTime
	return err
}

func (c *Coordinator) startGossip() (err error) {
	if name, misleads := c.place.LoopbackName(); misleads {
		c.config.Logger.Warn("this host's name is a loopback address here, so workers on other machines cannot join; listen on 0.0.0.0 for them",
			"name", name, "address", c.place.Advertise)
	}
	c.member, err = discovery.Start(discovery.Config{
		Place: c.place, Secret: c.config.Secret, Run: c.runID, Port: c.address.Port(), Standby: c.join != nil,
		OnUnreached: func() {
			c.config.Logger.Warn("a worker cannot reach the address that this coordinator advertises", "address", c.address)
		},
	})
	if err != nil {
		return err
	}
	endpoint := liverun.Endpoint{Address: c.address.String(), Token: c.member.Name(), Secured: len(c.config.Secret) > 0}
	if c.config.ShareSecret {
		endpoint.Secret = base64.StdEncoding.EncodeToString(c.config.Secret)
	}
	c.moved.Store(new(time.Now()))
	c.readers = liverun.NewServer(endpoint.Token, c.reader, c.statusForReaders)
	c.unpublish, err = endpoint.Publish(c.config.Dir)
	return err
}

// Job returns the run's job. For a standby that is its leader's job, with the paths of the standby's own copies of the inputs.
func (c *Coordinator) Job() store.Job { return *c.job.Load() }

// Address is the HOST:PORT that workers join. A finished run has none.
func (c *Coordinator) Address() string {
	if c.member == nil {
		return ""
	}
	return c.member.Address()
}

// Finished reports whether the run was finished already. It then needs no
// workers: Run tells any that look for it so, and returns the stored result.
func (c *Coordinator) Finished() bool { return c.result != nil }

// Interrupt has Run save a checkpoint after the current step, and return
// [ErrInterrupted]. Workers go on looking for the run's next coordinator, which a standby becomes.
func (c *Coordinator) Interrupt() { c.interrupt() }

// Run serves the run until it ends. Call it once. Cancelling ctx stops it at
// once, as a kill would, and the run can resume: from the step that its workers still hold, or else from
// its last checkpoint. If it finds that another coordinator leads the run, it stands by for that one.
//
// The error of a run that fails is stored as [store.Status.Failure]. So is a cause that ctx was cancelled with.
func (c *Coordinator) Run(ctx context.Context) (result store.Result, err error) {
	if c.Finished() {
		result = *c.result
		c.repeatFinish(ctx)
	} else {
		result, err = c.serve(ctx)
	}
	if err = cmp.Or(err, c.close()); err != nil {
		return store.Result{}, err
	}
	c.announce(Event{Kind: Done, Step: result.Step, Result: result})
	return result, nil
}

// serve leads and stands by in turn, as the succession decides.
func (c *Coordinator) serve(ctx context.Context) (result store.Result, err error) {
	c.source = &mirror.Source{Writer: c.run, Reader: c.reader, Inputs: &c.inputs, Status: c.Status, Outputs: c.config.OnOutput != nil}
	c.server = transport.Serve(transport.WrapListener(ctx, c.listener), transport.ServerConfig{
		Name: c.member.Name(), Credentials: c.credentials, Inputs: &c.inputs, Mirror: c.source.Serve, Readers: c.readers, Buffers: c.buffers,
	})
	defer c.server.Stop()
	r := newRole(ctx, c)
	defer r.close()
	for err = errRoleChanged; errors.Is(err, errRoleChanged); {
		if r.leads() {
			result, err = c.lead(ctx, r)
		} else {
			result, err = c.standBy(ctx, r)
		}
	}
	return result, err
}

func (c *Coordinator) releaseStart() {
	_ = c.start.Close() // it was only read, and may be none
	c.start = checkpointfile.File{}
}

func (c *Coordinator) close() error {
	if c.member != nil {
		_ = c.member.Close() // it only ever logs
	}
	if c.listener != nil {
		_ = c.listener.Close() // gRPC has closed it already, if it served
	}
	c.inputs.Close()
	c.releaseStart()
	if c.run == nil {
		return nil
	}
	if c.unpublish != nil {
		c.unpublish()
	}
	return c.run.Close()
}
