package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
	"github.com/lockstep/lockstep/internal/worker/reduce"
)

// eventRoom lets the program go on while the loop is busy with a shard.
const eventRoom = 64

// A session is one connection to a coordinator. It has three goroutines: one receives orders, one
// runs the program's tasks, and the loop between them feeds the state machine and does what it says.
// Copies of the state and measurements of links have goroutines of their own, in the background.
type session struct {
	worker *worker
	client *transport.Client
	answer protocol.Message // to the greeting
	events chan workerstate.Event
	tasks  chan task

	background sync.WaitGroup
	copies     *copies      // the loop replaces them when they are dropped
	copied     atomic.Int64 // bytes that have arrived on copies
	exchange   exchange

	cancelled atomic.Bool       // the running Compute is to stop
	farewell  protocol.Farewell // set by the receiver
	isSpare   bool              // the receiver has said so in the log
	failure   error             // as the program returned it
	reported  error             // the failure that the loop has sent
}

func (w *worker) hello(coordinator string) protocol.Hello {
	return protocol.Hello{
		Protocol: protocol.Version, Arithmetic: kernel.ArithmeticVersion, Coordinator: coordinator,
		Name: w.config.Name, Kernel: w.config.Kernel, PID: os.Getpid(), Threads: w.config.Threads,
		GossipAddress: w.member.Address(), PeerAddress: w.peers.Address(), Term: w.job.journal.Term(),
	}
}

// attach connects to a coordinator, and returns once that has answered the greeting.
func (w *worker) attach(ctx context.Context, address string, hello protocol.Hello) (*session, error) {
	client, err := transport.Connect(ctx, address, w.credentials, w.config.Buffers)
	if err != nil {
		return nil, err
	}
	client.Link.Send(protocol.Message{Body: hello})
	s := &session{worker: w, client: client, events: make(chan workerstate.Event, eventRoom), tasks: make(chan task, 1)}
	s.copies = s.newCopies()
	if s.answer, err = client.Link.Receive(); err != nil {
		client.Close()
		return nil, err
	}
	return s, nil
}

// serve follows the coordinator's orders until the link ends. It returns nil if the link was only lost.
func (s *session) serve() error {
	var others sync.WaitGroup
	others.Go(s.loop)
	others.Go(func() {
		for order, err := s.answer, error(nil); err == nil; order, err = s.client.Link.Receive() {
			s.receive(order)
		}
	})
	defer s.client.Close()
	for task := range s.tasks {
		if s.client.Link.Context().Err() == nil {
			s.post(workerstate.Done{Report: s.runTask(task)})
		}
	}
	others.Wait()
	s.background.Wait()
	switch failure := cmp.Or(s.failure, s.reported); {
	case s.farewell.Cause == protocol.RunFinished:
		return errFinished
	case failure != nil:
		return failure
	case s.farewell.Cause == protocol.WorkerRefused:
		return fmt.Errorf("%w: %s", ErrRefused, s.farewell.Reason)
	case s.farewell.Cause != 0:
		return fmt.Errorf("%w: %s", ErrRunFailed, s.farewell.Reason)
	default:
		return nil
	}
}

func (s *session) receive(order protocol.Message) {
	if farewell, ok := order.Body.(protocol.Farewell); ok {
		s.farewell = farewell
		s.client.Link.End(io.EOF)
		return
	}
	s.logRole(order)
	s.post(workerstate.Order{Message: order})
}

func (s *session) logRole(order protocol.Message) {
	if spare, _ := order.Body.(protocol.Spare); spare.Reason != "" {
		s.isSpare = true
		s.worker.logger.Info("this worker is a spare: " + spare.Reason)
	} else if _, loads := order.Body.(protocol.Load); loads && s.isSpare && order.Stamp != protocol.NoStamp { // a trial's has none
		s.isSpare = false
		s.worker.logger.Info("this worker is tried again")
	}
}

func (s *session) post(event workerstate.Event) {
	select {
	case s.events <- event:
	case <-s.client.Link.Context().Done():
	}
}

// loop never waits for the program or for the network, so an all-reduce moves while a replica computes.
func (s *session) loop() {
	link, peers, machine := s.client.Link, s.worker.peers, workerstate.New(workerstate.ShardBytes)
	sums, ticks := allReduce{buffers: s.worker.config.Buffers}, time.Tick(protocol.ProgressEvery)
	defer close(s.tasks)
	defer peers.EndAllReduce(true)
	for events := []workerstate.Event(nil); ; events = events[:0] {
		select {
		case <-link.Context().Done():
			return
		case event := <-s.events:
			events = append(events, event)
		case event := <-peers.Arrivals():
			events = append(events, event)
		case <-ticks:
			fromCoordinator, fromPeers, onCopies := link.Receiving(), peers.Receiving(), s.copied.Swap(0) > 0
			events = append(events, workerstate.Tick{Receiving: fromCoordinator || fromPeers || onCopies})
		}
		for i := 0; i < len(events); i++ { // an action's answer comes before any other event
			for _, action := range machine.Handle(events[i]) {
				if answer := s.perform(action, &sums); answer != nil {
					events = append(events, answer)
				}
			}
		}
		clear(events)
	}
}

// perform does one of the state machine's actions, and returns the event that answers it, if any.
func (s *session) perform(action workerstate.Action, sums *allReduce) workerstate.Event {
	switch a := action.(type) {
	case workerstate.Run:
		if welcome, ok := a.Message.Body.(protocol.Welcome); ok {
			sums.replicas, sums.total = welcome.Replicas, reduce.NewTotal(welcome.Replicas, sums.buffers)
		}
		s.tasks <- task{a, s.copies}
	case workerstate.Compute:
		s.cancelled.Store(false)
		s.tasks <- task{a, s.copies}
	case workerstate.Cancel:
		s.cancelled.Store(true)
	case workerstate.Send:
		if failed, ok := a.Message.Body.(protocol.Failed); ok {
			s.reported = errors.New(failed.Reason)
		}
		s.client.Link.Send(a.Message)
	case workerstate.SendToPeer:
		s.exchange.begin()
		return s.worker.peers.Send(a.Address, a.Message)
	case workerstate.Add:
		return eventOrTrouble(sums.add(a.Terms))
	case workerstate.Store:
		return eventOrTrouble(nil, sums.store(a.Gather))
	case workerstate.Assemble:
		s.exchange.end()
		return eventOrTrouble(sums.assemble(a))
	case workerstate.Release:
		s.exchange.end()
		s.worker.endAllReduce(a.Disconnect)
		sums.release(a.Partials)
	case workerstate.MeasureLink:
		s.background.Go(func() { s.measureLink(a.Order) })
	case workerstate.EndFeed:
		s.copies.endFeed(a.Order)
	case workerstate.DropCopies:
		s.copies.drop()
		s.copies = s.newCopies()
	}
	return nil
}
