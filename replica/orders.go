package replica

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker/reduce"
)

// obey carries out one order, and tells the coordinator if the program fails.
func (s *session) obey(order wire.Packet) {
	err := s.dispatch(order)
	if err == nil || errors.Is(err, errOvertaken) || s.ctx.Err() != nil {
		return
	}
	s.failure = err
	s.reply(order, wire.Packet{Message: &pb.Message{Body: &pb.Message_Failed{Failed: &pb.Failed{Reason: wire.Reason(err)}}}})
}

func (s *session) dispatch(order wire.Packet) error {
	if welcome := order.GetWelcome(); welcome != nil {
		return s.getReady(order, welcome)
	}
	if unsent := order.GetFailed(); unsent != nil {
		return errors.New(unsent.GetReason())
	}
	if s.runner == nil {
		return errors.New("the coordinator gave an order before the job")
	}
	switch body := order.GetBody().(type) {
	case *pb.Message_Load:
		return s.load(order, body.Load.GetStep())
	case *pb.Message_Assign:
		return s.compute(order, body.Assign.GetNodes(), body.Assign.GetCircle())
	case *pb.Message_Total:
		return s.step(order, body.Total)
	case *pb.Message_Relay:
		return s.relay(order)
	case *pb.Message_Audit:
		return s.audit(order, int(body.Audit.GetReplica()))
	case *pb.Message_RequestState:
		return s.reportState(order, body.RequestState.GetUpload())
	case *pb.Message_Probe:
		s.reply(order, wire.Packet{Message: &pb.Message{Body: &pb.Message_Alive{Alive: &pb.Alive{}}}})
	}
	return nil
}

// step is a worker's side of a step: apply one total, and compute towards the next.
func (s *session) step(order wire.Packet, next *pb.Total) error {
	total, err := s.totalOf(order)
	if err != nil {
		return err
	}
	s.peers.lender.Recall() // Apply may change the total
	began, computing := time.Now(), s.runner.computing
	s.runner.computing = 0
	done, err := s.runner.apply(total)
	if err != nil {
		return err
	}
	s.endExchange()
	s.reply(order, wire.Packet{Summaries: done.summaries, Message: &pb.Message{Body: &pb.Message_Applied{Applied: &pb.Applied{
		Step: done.step, EndsStep: done.endsStep, Last: done.last, Stopped: done.stop, Samples: int64(done.samples),
		ComputingNanos: int64(computing), ApplyingNanos: int64(time.Since(began)),
	}}}})
	order.Turn++
	return s.compute(order, next.GetNext(), next.GetCircle())
}

func (s *session) compute(order wire.Packet, assigned []*pb.Node, circle *pb.Circle) error {
	if len(circle.GetPeers()) > 0 {
		s.circle = circle
	}
	if s.dropLateMail(order); s.runner.over || len(assigned) == 0 {
		return nil
	}
	nodes := make([]tree.Range, len(assigned))
	for i, node := range assigned {
		if nodes[i] = wire.Range(node); !tree.IsNode(s.runner.spec.Replicas, nodes[i]) {
			return fmt.Errorf("the coordinator assigned %v, which is no subtree", nodes[i])
		}
	}
	if circle != nil {
		return s.exchangeNodes(order, nodes, s.errand(order))
	}
	for _, node := range nodes {
		res, err := s.runner.compute(node, s.errand(order))
		if err != nil {
			return err
		}
		s.sendPartial(order, node, res)
	}
	return nil
}

func (s *session) errand(order wire.Packet) errand {
	return errand{
		overtaken: func() bool { return s.later.Load() > 0 || s.ctx.Err() != nil },
		output: func(replica int, outputs reduce.Partial) {
			s.reply(order, wire.Packet{
				Message: &pb.Message{Body: &pb.Message_Output{Output: &pb.Output{Replica: int64(replica)}}},
				Tensors: outputs.Tensors, Lease: outputs.Lease,
			})
		},
	}
}

func (s *session) sendPartial(order wire.Packet, node tree.Range, res result) {
	s.reply(order, wire.Packet{
		Message: &pb.Message{Body: &pb.Message_Partial{Partial: &pb.Partial{Node: wire.Nodes(node)[0]}}},
		Tensors: res.Tensors, Lease: res.Lease, Summaries: res.summaries,
	})
}

func (s *session) getReady(order wire.Packet, welcome *pb.Welcome) error {
	if err := s.prepare(welcome.GetJob()); err != nil {
		return err
	}
	s.logger.Info("joined", "worker", s.config.Name, "threads", s.threads.Threads(), "kernel", s.threads.Kernel())
	ready := &pb.Ready{StateBytes: int64(s.runner.stateBytes)}
	s.reply(order, wire.Packet{Message: &pb.Message{Body: &pb.Message_Ready{Ready: ready}}})
	return nil
}

func (s *session) load(order wire.Packet, step int64) (err error) {
	s.endExchange()
	switch {
	case step > 0:
		err = s.runner.load(step, order.Tensors)
	case !s.runner.pristine:
		err = s.build()
	}
	if err != nil {
		return err
	}
	s.reply(order, wire.Packet{Message: &pb.Message{Body: &pb.Message_Loaded{Loaded: &pb.Loaded{Step: step, Last: s.runner.over}}}})
	return nil
}

func (s *session) audit(order wire.Packet, id int) error {
	if s.runner.over {
		return nil
	}
	digest, err := s.runner.digestReplica(id)
	if err != nil {
		return err
	}
	s.reply(order, wire.Packet{Message: &pb.Message{Body: &pb.Message_Audited{Audited: &pb.Audited{Step: s.runner.step, Digest: digest}}}})
	return nil
}

func (s *session) reportState(order wire.Packet, upload bool) (err error) {
	state := &pb.State{Step: s.runner.step - 1, Digest: digestTensors(s.runner.program.State), Uploaded: upload}
	report := wire.Packet{Message: &pb.Message{Body: &pb.Message_State{State: state}}}
	if upload {
		state.Weights, report.Lease = s.runner.program.weights(), s.buffers.Lease()
		// The next Apply may come before the state has been sent.
		if report.Tensors, err = s.runner.program.State.copyInto(report.Lease); err != nil {
			return err
		}
		state.Metrics, err = s.runner.metrics()
		if err = cmp.Or(err, checkMetricNames(state.Metrics)); err != nil {
			return fmt.Errorf("step %d: Metrics: %w", state.GetStep(), err)
		}
	}
	s.reply(order, report)
	return nil
}

// reply sends a report under the stamp of the order that it answers.
func (s *session) reply(order, report wire.Packet) {
	report.Incarnation, report.Turn = order.GetIncarnation(), order.GetTurn()
	s.link.Send(report)
}
