package coordinator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/mirror"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
)

// searchEvery is the pause between a new standby's tries to reach its run.
const searchEvery = 250 * time.Millisecond

// OpenStandby is [Open] for a coordinator that stands by. Its Run mirrors the run of the members at
// join into config.Dir, takes over if the leader is lost, and returns the result whoever leads at the end.
//
// The job comes from the leader, so config's Job, Restart and MinWorkers are not used. Listen defaults to a free port of the
// interface that leads to join. Unless the folder holds the run already, OpenStandby waits for a leader until ctx ends.
func OpenStandby(ctx context.Context, config Config, join ...string) (*Coordinator, error) {
	if len(join) == 0 {
		return nil, errors.New("a standby needs an address to join")
	}
	config.Restart, config.MinWorkers = false, 0
	c := newCoordinator(config)
	c.join = slices.Clone(join)
	if err := c.openStandby(ctx); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *Coordinator) openStandby(ctx context.Context) error {
	run, isOwn, err := storedRun(c.config.Dir)
	if err != nil {
		return err
	}
	if err := c.locateToward(ctx); err != nil {
		return err
	}
	if err := c.listen(); err != nil {
		return err
	}
	if !isOwn {
		if run, err = c.findRun(ctx); err != nil {
			return err
		}
	}
	if c.run, run.Job, err = mirror.Open(c.config.Dir, run.ID, run.Job, isOwn); err != nil {
		return err
	}
	c.job.Store(&run.Job)
	if err := c.readRun(); err != nil {
		return err
	}
	return c.startGossip()
}

// storedRun describes the run in dir, or else checks that one may be made there.
func storedRun(dir string) (run store.Description, found bool, err error) {
	if !runfolder.Is(dir) {
		return run, false, runfolder.CheckNew(dir)
	}
	reader, err := store.Read(dir)
	if err == nil {
		run, err = reader.Describe()
	}
	return run, true, err
}

// locateToward waits for an address to join to resolve, unless the standby was told where to listen.
func (c *Coordinator) locateToward(ctx context.Context) error {
	return c.keepTrying(ctx, nil, func() (err error) {
		if c.place, err = discovery.LocateToward(ctx, c.config.Listen, c.config.Advertise, c.join); c.config.Listen != "" {
			return asFatal(err)
		}
		return err
	})
}

// findRun asks a coordinator for the run's ID and job. It gossips on a port of its own, as no coordinator can gossip without that ID.
func (c *Coordinator) findRun(ctx context.Context) (run store.Description, err error) {
	place := c.place
	place.Listen = netip.AddrPortFrom(place.Listen.Addr(), 0)
	member, err := discovery.Start(discovery.Config{Place: place, Secret: c.config.Secret})
	if err != nil {
		return run, err
	}
	defer func() { _ = member.Close() }() // it only ever logs
	err = c.keepTrying(ctx, member.Changed(), func() (err error) {
		if member.Finished() {
			return fatalError{errors.New("the run is finished, so there is nothing to stand by for")}
		}
		for _, other := range member.Coordinators() {
			var found mirror.Run
			if found, err = (mirror.Remote{Coordinator: other, Credentials: c.credentials}).Describe(ctx); err == nil {
				run.ID = found.ID
				return asFatal(cmp.Or(found.Check(c.config.OnOutput != nil), json.Unmarshal(found.Job, &run.Job)))
			} else if _, refused := errors.AsType[mirror.RefusedError](err); refused {
				return fatalError{err}
			}
			err = other.Unreached(err)
		}
		member.Join(c.join)
		return cmp.Or(asFatal(refusalOf(member.JoinError(), c.config.Dir)), err, member.JoinError(), discovery.NoneAt(c.join))
	})
	return run, err
}

// refusalOf returns nil unless a join has failed for a cause that waiting does not cure.
func refusalOf(joinErr error, dir string) error {
	switch {
	case errors.Is(joinErr, discovery.ErrAnotherRun):
		return fmt.Errorf("%s: %w than the one at the address to join; give the standby a new folder", dir, runfolder.ErrAnotherRun)
	case errors.Is(joinErr, discovery.ErrAnotherSecret):
		return fmt.Errorf("%w; give the standby the run's, in %s or %s", joinErr, discovery.SecretVariable, discovery.SecretFileVariable)
	default:
		return nil
	}
}

// A fatalError ends keepTrying.
type fatalError struct{ error }

func asFatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// keepTrying says once what is in the way, if that lasts.
func (c *Coordinator) keepTrying(ctx context.Context, wake <-chan struct{}, try func() error) error {
	for warning := time.After(unheardAfter); ; {
		err := try()
		if fatal, ok := errors.AsType[fatalError](err); ok || err == nil {
			return fatal.error
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-warning:
			c.config.Logger.Warn("still looking for the coordinator", "reason", err)
		case <-wake:
		case <-time.After(searchEvery):
		}
	}
}
