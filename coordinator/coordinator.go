// Package coordinator serves the steps of one run to its workers.
//
// It hands out replicas, adds up their results along the fixed tree, sends the
// total back, and keeps summaries and checkpoints in the run's folder. It knows
// nothing of the program. Workers may die, freeze and join, and the coordinator
// itself may be killed and opened again, without changing a bit of the result.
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

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/liverun"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/store"
)

// ErrInterrupted is the error of a run that [Coordinator.Interrupt] stopped. It can be resumed.
var ErrInterrupted = errors.New("the run was interrupted")

// Config configures a [Coordinator]. Dir and Job are needed.
type Config struct {
	// Dir is the run's folder. If it holds a run of the same job, that run resumes.
	Dir string
	Job store.Job
	// Restart has such a run forget its steps and begin again, as when its outputs are needed anew.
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
	// ShareSecret leaves it in the run's folder while the run is served, for this user's readers. That suits one
	// that was made for this run alone. Readers otherwise need LOCKSTEP_SECRET or LOCKSTEP_SECRET_FILE.
	ShareSecret bool
	// MinWorkers holds the first step back until so many workers are ready.
	MinWorkers int
	// OnEvent is called for each event, in order. The run waits for it.
	OnEvent func(Event)
	// OnOutput receives what replicas return by Output, each once, in the order
	// of step, round, replica and name. The run waits for it, and ends on its
	// error. A coordinator that resumes a run begins after the checkpoint.
	OnOutput func(Output) error
	// Logger defaults to slog's.
	Logger *slog.Logger
}

// Coordinator holds a run from [Open] until [Coordinator.Run] returns.
type Coordinator struct {
	config      Config
	run         *store.Writer
	runID       string
	start       checkpointfile.File // the newest whole checkpoint, until the first incarnation takes it; empty at step 0
	result      *store.Result       // of a run that was finished already
	inputs      transport.Inputs
	credentials transport.Credentials
	place       discovery.Place
	listener    net.Listener
	address     netip.AddrPort // of the listener, as others reach it
	member      *discovery.Member

	readers   *liverun.Server
	unpublish func() // set once the run's folder points readers here
	status    atomic.Pointer[store.Status]

	interrupt   func()
	interrupted chan struct{}
}

// Open takes the run's folder and listens for workers. Call [Coordinator.Run] next,
// which releases both. A folder that is refused gives one of package store's errors.
func Open(config Config) (*Coordinator, error) {
	if err := protocol.CheckJobSize(config.Job.Replicas, config.Job.Steps); err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	c := &Coordinator{config: config, interrupted: make(chan struct{})}
	c.interrupt = sync.OnceFunc(func() { close(c.interrupted) })
	if err := c.open(); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *Coordinator) open() (err error) {
	if c.place, err = discovery.Locate(cmp.Or(c.config.Listen, "127.0.0.1:0"), c.config.Advertise, discovery.FirstAddress); err != nil {
		return err
	}
	// Gossip needs the run's ID, but a bad address must show before the run's folder is made.
	if err := c.place.Check(c.config.Secret); err != nil {
		return err
	}
	if c.credentials, err = transport.NewCredentials(c.config.Secret); err != nil {
		return err
	}
	if c.listener, c.address, err = c.place.ListenTCP(c.config.GRPCPort); err != nil {
		return err
	}
	if c.run, err = store.Open(c.config.Dir, c.config.Job); err != nil {
		return err
	}
	reader, err := c.run.Reader()
	if err != nil {
		return err
	}
	run, err := reader.Describe()
	if err != nil {
		return err
	}
	c.runID = run.ID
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
	if c.inputs, err = transport.OpenInputs(c.config.Job.Inputs); err != nil {
		return err
	}
	if name, misleads := c.place.LoopbackName(); misleads {
		c.config.Logger.Warn("this host's name is a loopback address here, so workers on other machines cannot join; listen on 0.0.0.0 for them",
			"name", name, "address", c.place.Advertise)
	}
	c.member, err = discovery.Start(discovery.Config{Place: c.place, Secret: c.config.Secret, Run: c.runID, Port: c.address.Port(), OnUnreached: func() {
		c.config.Logger.Warn("a worker cannot reach the address that this coordinator advertises", "address", c.address)
	}})
	if err != nil {
		return err
	}
	return c.serveReaders(reader)
}

func (c *Coordinator) serveReaders(reader *store.Reader) (err error) {
	endpoint := liverun.Endpoint{Address: c.address.String(), Token: c.member.Name(), Secured: len(c.config.Secret) > 0}
	if c.config.ShareSecret {
		endpoint.Secret = base64.StdEncoding.EncodeToString(c.config.Secret)
	}
	c.readers = liverun.NewServer(endpoint.Token, reader, c.Status)
	c.unpublish, err = endpoint.Publish(c.config.Dir)
	return err
}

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
// [ErrInterrupted]. Workers go on looking for the run's next coordinator.
func (c *Coordinator) Interrupt() { c.interrupt() }

// Run serves the run until it ends. Call it once. Cancelling ctx stops it at
// once, as a kill would, and the run can resume from its last checkpoint.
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

func (c *Coordinator) close() error {
	if c.member != nil {
		_ = c.member.Close() // it only ever logs
	}
	if c.listener != nil {
		_ = c.listener.Close() // gRPC has closed it already, if it served
	}
	c.inputs.Close()
	_ = c.start.Close() // it was only read, and may be none
	if c.run == nil {
		return nil
	}
	if c.unpublish != nil {
		c.unpublish()
	}
	return c.run.Close()
}
