package coordinator

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/succession"
)

// farewellTime is how long a worker has to read its farewell and hang up. A frozen one never does.
// It is also above the pause between a worker's searches for a coordinator.
const farewellTime = time.Second

// finish tells the workers that the run is finished: on their links, and by gossip for those that have none just now.
func (l *loop) finish(ctx context.Context) {
	l.awaitStandbys(ctx)
	var gossip sync.WaitGroup
	defer gossip.Wait()
	addresses := slices.Concat(l.workers.gossipAddresses(), l.members.departed, l.role.others.addresses)
	gossip.Go(func() { l.coordinator.tellFinished(ctx, addresses) })
	l.dismissAll(ctx, protocol.Farewell{Cause: protocol.RunFinished})
}

func (c *Coordinator) tellFinished(ctx context.Context, addresses []string) {
	ctx, cancel := context.WithTimeout(ctx, farewellTime)
	defer cancel()
	c.member.Finish(ctx, c.runID, addresses)
}

// fail stores the error that has ended the run. It ends the workers and the standbys too, unless those can go on.
func (l *loop) fail(ctx context.Context, err error) {
	reason := wire.Reason(err)
	l.publishStatus()
	if l.coordinator.recordFailure(reason); ctx.Err() == nil && !l.leavesToStandby(err) {
		_ = l.role.handle(succession.Ended{Failure: reason}) // only a standby gets an error from its role
		l.dismissAll(ctx, protocol.Farewell{Cause: protocol.RunFailed, Reason: reason})
	}
}

// sendAway refuses the other end of a link.
func sendAway(link *transport.Link, reason string) {
	link.Send(protocol.Message{Body: protocol.Farewell{Cause: protocol.WorkerRefused, Reason: reason}})
	time.AfterFunc(farewellTime, func() { link.End(errors.New(reason)) })
}

// dismissAll waits for workers and standbys to hang up, so that none misses the news and looks for another leader.
func (l *loop) dismissAll(ctx context.Context, farewell protocol.Farewell) {
	links := map[*transport.Link]bool{}
	dismiss := func(link *transport.Link, hello protocol.Hello) {
		if hello.Term <= l.role.term() || farewell.Cause == protocol.RunFinished { // a later leader's workers may do better
			links[link] = true
			link.Send(protocol.Message{Body: farewell})
		}
	}
	for link, w := range l.workers.byLink {
		dismiss(link, w.hello)
	}
	for _, c := range slices.AppendSeq(l.role.admitted, maps.Values(l.role.callers)) {
		dismiss(c.link, c.hello)
	}
	for link := range l.role.watchers {
		dismiss(link, protocol.Hello{})
	}
	ctx, cancel := context.WithTimeout(ctx, farewellTime)
	defer cancel()
	for len(links) > 0 {
		select {
		case a := <-l.server.Arrivals():
			if a.Err != nil {
				delete(links, a.Link)
			} else if hello, greets := a.Message.Body.(protocol.Hello); greets {
				dismiss(a.Link, hello)
			}
		case <-ctx.Done():
			return
		}
	}
}

// repeatFinish is for a run that was finished already. Its workers may still be looking for a coordinator
// that was killed before it could tell them, and new ones may have been started for the same address.
func (c *Coordinator) repeatFinish(ctx context.Context) {
	if c.config.ShareSecret { // which no earlier worker has
		return
	}
	member, err := discovery.Start(discovery.Config{Place: c.place, Secret: c.config.Secret})
	if err != nil {
		c.config.Logger.Warn("cannot tell workers that the run is finished", "reason", err)
		return
	}
	defer func() { _ = member.Close() }() // it only ever logs
	ctx, cancel := context.WithTimeout(ctx, farewellTime)
	defer cancel()
	member.Finish(ctx, c.runID, c.run.Members())
	if c.place.Listen.Port() != 0 {
		<-ctx.Done()
	}
}
