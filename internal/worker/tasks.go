package worker

import (
	"errors"
	"io"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/tensor"
)

// ErrCancelled ends the computing of a node that is no longer needed.
var ErrCancelled = errors.New("the round is over")

// Program is a user's program, as a worker calls it: one method at a time. Package replica implements it.
type Program interface {
	StateBytes() int
	// Compute does the next round for the replicas of a node, and returns its partial.
	Compute(node tree.Range, hooks ComputeHooks) (wire.Payload, error)
	// CheckFinite names the replica that makes a partial's total not finite, if one does.
	CheckFinite(node tree.Range, partial wire.Payload) error
	// Apply ends the round with its total, and returns the summaries of that.
	Apply(total map[string]tensor.Tensor) (protocol.Applied, wire.Payload, error)
	// Load reads the state after a step from a checkpoint's file. Its error is a [*checkpointfile.StreamError] if the file is at fault.
	Load(step int64, file io.Reader) (protocol.Loaded, error)
	Digest() protocol.State
	Snapshot() (Snapshot, error)
	// Metrics are those of a run that is over, and otherwise nil.
	Metrics() (map[string]float64, error)
	Audit(replica int) (protocol.Audited, error)
}

// ComputeHooks are called during Compute, from several lanes at once. Any may be nil.
type ComputeHooks struct {
	Cancelled func() bool                             // is asked before each replica
	Output    func(replica int, outputs wire.Payload) // takes over a replica's outputs
	Final     func(key string, term reduce.Term)      // sees each tensor of the partial as soon as it is complete

	Interleave int // how many of the node's last replicas should be under way at once
}

// AllowPauses takes a *replica.Context, and lets its MarkFinal pause the call while other replicas use its engine.
// A program must ask for that, as one that held a lock there would never go on. Package replica sets it.
var AllowPauses func(context any)

// A task is a Run or a Compute, with the copies as they were when it was ordered.
type task struct {
	action workerstate.Action
	copies *copies
}

// runTask calls the program, and returns the report for the coordinator.
func (s *session) runTask(task task) (report protocol.Message) {
	var err error
	switch t := task.action.(type) {
	case workerstate.Compute:
		s.worker.job.journal.Hosts()
		report = protocol.Message{Stamp: t.Stamp, Body: protocol.Partial{Node: t.Node}}
		report.Payload, err = s.compute(t)
	case workerstate.Run:
		report.Stamp = t.Message.Stamp
		report.Body, report.Payload, err = s.run(t, task.copies)
	}
	if err == nil {
		return report
	} else if errors.Is(err, ErrCancelled) || s.client.Link.Context().Err() != nil {
		return protocol.Message{}
	} else if broken, ok := errors.AsType[copyError](err); ok {
		return protocol.Message{Stamp: report.Stamp, Body: broken.report()}
	}
	s.failure = err
	return protocol.Message{Stamp: report.Stamp, Body: protocol.Failed{Reason: wire.Reason(err)}}
}

func (s *session) compute(task workerstate.Compute) (wire.Payload, error) {
	program, hooks := s.worker.job.program, ComputeHooks{
		Cancelled: func() bool { return s.cancelled.Load() || s.client.Link.Context().Err() != nil },
		Output: func(replica int, outputs wire.Payload) {
			s.client.Link.Send(protocol.Message{Stamp: task.Stamp, Body: protocol.Output{Replica: replica}, Payload: outputs})
		},
	}
	if task.AllReduce {
		hooks.Interleave = task.Interleave
		hooks.Final = func(key string, term reduce.Term) {
			s.post(workerstate.Final{Key: key, Concat: reduce.IsConcat(key), Payload: viewOf(term)})
			s.worker.poller.yield()
		}
	}
	partial, err := program.Compute(task.Node, hooks)
	if err == nil && !task.AllReduce {
		err = program.CheckFinite(task.Node, partial)
	}
	return partial, err
}

func (s *session) run(task workerstate.Run, copies *copies) (report protocol.Body, payload wire.Payload, err error) {
	job, given := &s.worker.job, wire.PayloadOf(task.Message)
	switch o := task.Message.Body.(type) {
	case protocol.Partial:
		return o, given, job.program.CheckFinite(o.Node, given)
	case protocol.Commit:
		if given, err = copies.takeTotal(task); err == nil {
			report, payload, err = job.apply(o, given.Tensors)
		}
	case protocol.Stored:
		job.journal.Trim(o)
	case protocol.Recall:
		report, payload, err = job.recall(o)
	case protocol.Audit:
		report, err = job.program.Audit(o.Replica)
	case protocol.RequestState:
		if o.Upload == 0 {
			report = job.program.Digest()
		} else {
			report, err = copies.startUpload(o.Upload, job.program)
		}
	case protocol.Feed:
		err = copies.startFeed(o, job.program)
	case protocol.Load:
		report, err = job.load(o, copies)
	case protocol.Welcome:
		if err = job.prepare(o.Job); err == nil {
			s.worker.logger.Info("joined", "threads", s.worker.config.Threads, "kernel", s.worker.config.Kernel)
			report = protocol.Ready{
				StateBytes: job.program.StateBytes(), Local: s.worker.config.SocketDir != "" && s.client.SameHost, From: s.client.Link.WorkerAddress, Held: job.journal.Held(),
			}
		}
	}
	given.Lease.Release()
	return report, payload, err
}
