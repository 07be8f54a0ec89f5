package coordinator

import (
	"context"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/protocol"
)

// farewellTime is how long a worker has to read its farewell and hang up. A frozen one never does.
// It is also above the pause between a worker's searches for a coordinator.
const farewellTime = time.Second

// finish tells the workers that the run is finished: on their links, and by gossip for those that have none just now.
func (l *loop) finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, farewellTime)
	defer cancel()
	var gossip sync.WaitGroup
	defer gossip.Wait()
	addresses := append(l.workers.gossipAddresses(), l.members.departed...)
	gossip.Go(func() { l.coordinator.member.Finish(ctx, l.coordinator.runID, addresses) })
	l.dismissAll(ctx, protocol.Farewell{Cause: protocol.RunFinished})
}

// dismissAll waits for workers to hang up, so that none misses the news and looks for another coordinator.
func (l *loop) dismissAll(ctx context.Context, farewell protocol.Farewell) {
	links := l.workers.byLink
	for link := range links {
		link.Send(protocol.Message{Body: farewell})
	}
	ctx, cancel := context.WithTimeout(ctx, farewellTime)
	defer cancel()
	for len(links) > 0 {
		select {
		case a := <-l.server.Arrivals():
			if a.Err != nil {
				delete(links, a.Link)
			} else if _, greets := a.Message.Body.(protocol.Hello); greets {
				links[a.Link] = nil
				a.Link.Send(protocol.Message{Body: farewell})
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
