package mirror

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
)

// updateEvery is the pause of a standby that is up to date. The leader writes its batches no more often.
const updateEvery = 200 * time.Millisecond

// A Copier keeps a standby's folder up to date with one leader's.
type Copier struct {
	Leader Remote
	Writer *store.Writer
	// Job is the folder's. The Copier takes over the leader's changes to it, unless it KeepsJob.
	Job          store.Job
	KeepsJob     bool
	TakesOutputs bool // the standby's caller does, as the leader's may

	// OnJob is called when the folder has taken over the leader's job.
	OnJob func(store.Job)
	// OnUpdate follows each update. If that has brought the folder up to date, asOf is when it was asked for.
	OnUpdate func(status store.Status, asOf time.Time)
	// OnRetry tells why a connection is made again.
	OnRetry func(error)
}

// Run returns nil once the folder holds the complete run. It outlasts broken connections, until ctx ends.
func (c *Copier) Run(ctx context.Context) error {
	for {
		err := c.copyRun(ctx)
		if _, broken := errors.AsType[brokenError](err); !broken || ctx.Err() != nil {
			return err
		}
		c.OnRetry(err)
		select {
		case <-ctx.Done():
		case <-time.After(updateEvery):
		}
	}
}

func (c *Copier) copyRun(ctx context.Context) error {
	run, err := c.Leader.Describe(ctx)
	if err != nil {
		return brokenError{err} // a leader whose folder fails is about to end
	}
	if err := c.adoptJob(run); err != nil {
		return err
	}
	for _, input := range c.Job.Inputs {
		if !LacksInput(input) {
			continue
		}
		if err := c.copyInput(ctx, input); err != nil {
			return fmt.Errorf("copying the job's %s: %w", input.Name, err)
		}
	}
	from, err := c.Leader.connect(ctx)
	if err != nil {
		return err
	}
	defer from.close()
	return c.copyUpdates(ctx, from)
}

// copyUpdates fetches checkpoints in the background, so that the summaries keep up during a long copy.
func (c *Copier) copyUpdates(ctx context.Context, from *connection) error {
	folder, download := runfolder.MirrorOf(c.Writer), download{}
	defer download.drop()
	next := request{Subject: aboutUpdate, Step: folder.Extent().Step}
	for firstCheckpoint := int64(-1); ; {
		asOf := time.Now()
		answer, err := from.ask(next)
		if err != nil {
			return brokenError{err}
		}
		u := answer.Update
		if err := c.store(u, next.Events); err != nil {
			return err
		}
		if err := download.publish(c.Writer, u); err != nil {
			return err
		}
		next.Step, next.Events = u.Step, next.Events+int64(len(u.Events))
		if firstCheckpoint < 0 {
			firstCheckpoint = u.Checkpoint
		}
		_, finished := c.Writer.Result()
		checkpoint, more := folder.Extent().Checkpoint, u.MorePoints || u.MoreEvents
		if more || checkpoint < firstCheckpoint {
			asOf = time.Time{}
		}
		if c.OnUpdate(u.Status, asOf); finished && u.Final && !more {
			return nil
		}
		if u.Checkpoint > checkpoint || u.Result != nil && !finished {
			download.start(ctx, c.stageCheckpoint)
		}
		if !more {
			if err := download.wait(ctx, updateEvery); err != nil {
				return err
			}
		}
	}
}

// store appends all of an update's points in one call, so that the disk never has a part of a step.
func (c *Copier) store(u update, firstEvent int64) error {
	c.Writer.SetStatus(u.Status)
	if err := errors.Join(c.Writer.Append(u.Points...), c.Writer.SetMembers(u.Members)); err != nil {
		return err
	}
	return runfolder.MirrorOf(c.Writer).SetEvents(firstEvent, u.Events, u.MoreEvents)
}

func (c *Copier) stageCheckpoint(ctx context.Context) (checkpointfile.Staged, error) {
	from, err := c.Leader.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer from.close()
	if _, err := from.ask(request{Subject: aboutCheckpoint}); err != nil {
		return nil, brokenError{err} // the leader may have rolled back since it listed one
	}
	return checkpointfile.OfWriter(c.Writer).Stage(from)
}
