package coordinator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/runoptions"
	"github.com/lockstep/lockstep/store"
)

// lead returns errRoleChanged when the coordinator is to stand by.
func (c *Coordinator) lead(ctx context.Context, r *role) (store.Result, error) {
	l, err := c.newLoop(ctx, r)
	if err != nil {
		return store.Result{}, err
	}
	defer l.copies.close()
	r.progress = l.progress
	l.publishStatus()
	c.announce(Event{Kind: Listening, Address: c.Address()})
	if err = l.runToEnd(ctx); errors.Is(err, errFinished) {
		l.finish(ctx)
		return l.checkpoints.result, nil
	} else if isFailure(err) {
		l.fail(ctx, err)
	}
	if ctx.Err() == nil && r.leads() && r.hasSuccessor() && r.machine.Standing().Failure == "" {
		l.logger.Warn("a standby goes on with the run; to stop the run, stop that too")
	}
	return store.Result{}, err
}

func (c *Coordinator) newLoop(ctx context.Context, r *role) (*loop, error) {
	config, options, addresses := c.config, runoptions.Of(ctx), c.run.Members()
	config.Job = c.Job()
	job, err := json.Marshal(config.Job)
	if err != nil {
		return nil, err
	}
	extent, absent := c.folder.Extent(), len(addresses)
	if r.tookOver {
		config.MinWorkers, config.Restart, options.RollBack = 0, false, false
		absent = max(absent, r.machine.LastWorkers(), 1) // its list of the workers may be a little old
	} else {
		extent.Checkpoint = c.start.Step // any later one is damaged
	}
	if config.ShareSecret && !r.tookOver { // which no earlier worker has
		absent = 0
	}
	return &loop{
		coordinator: c, role: r, config: config, options: options, logger: config.Logger, run: c.run, server: c.server, buffers: c.buffers,
		planner: planner.New(planner.Config{
			Replicas: config.Job.Replicas, Steps: config.Job.Steps, MinWorkers: config.MinWorkers, Audit: !config.Job.SkipAudit,
			CheckpointStep: extent.Checkpoint, StoredStep: extent.Step, CheckpointEvery: config.Job.CheckpointEvery,
			AbsentWorkers: absent, StepTime: cmp.Or(c.Status().StepTime, c.pastStepTime),
			RollBack: config.OnOutput != nil || config.Restart || options.RollBack,
			NoSpares: options.NoSpares, InProcess: options.InProcess, AwaitUploads: options.AwaitUploads,
			Seed: rand.Uint64(), //nolint:gosec // incarnations and copies need only differ
		}),
		welcome: protocol.Welcome{Job: job, Replicas: config.Job.Replicas}, epoch: time.Now(), interruption: c.interrupted,
		workers:     workers{byID: map[planner.WorkerID]*worker{}, byLink: map[*transport.Link]*worker{}},
		members:     members{run: c.run, missing: addresses, departed: slices.Clone(addresses)},
		step:        step{number: max(extent.Checkpoint, extent.Step) + 1},
		outputs:     &c.outputs,
		checkpoints: checkpoints{folder: checkpointfile.OfWriter(c.run), step: extent.Checkpoint, reopened: len(addresses) > 0 && !config.Restart},
		copies:      newCopies(ctx),
		waiting:     waiting{since: time.Now()},
	}, nil
}
