package coordinator

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/succession"
)

const (
	// The pause before a coordinator is watched again doubles from the first to the last of these. Gossip remembers a dead one for a while.
	firstRewatch = 20 * time.Millisecond
	lastRewatch  = 2 * time.Second
	// maxAddresses of other coordinators are remembered, and tried for as long as the run lasts.
	maxAddresses = 16
	// finishedWait is how long a coordinator looks for a leader once it knows that the run is finished.
	finishedWait = 3 * time.Second
)

// others are the run's other coordinators. Each one watches all the rest, on links like a worker's.
type others struct {
	watched   map[string]discovery.Coordinator // by name
	addresses []string                         // for gossip, of the living and the dead; the latest last
	abandoned time.Time                        // since when the run is known to be finished, with nobody to go on with
}

func rememberAddress(addresses []string, address string) []string {
	addresses = append(slices.DeleteFunc(addresses, func(other string) bool { return other == address }), address)
	return addresses[max(len(addresses)-maxAddresses, 0):]
}

func (r *role) followGossip() {
	for {
		r.tell(r.ctx, r.watchNewOnes)
		select {
		case <-r.ctx.Done():
			return
		case <-r.coordinator.member.Changed():
		}
	}
}

func (r *role) watchNewOnes() error {
	for _, other := range r.coordinator.member.Coordinators() {
		if _, watched := r.others.watched[other.Name]; !watched {
			r.others.watched[other.Name], r.others.addresses = other, rememberAddress(r.others.addresses, other.Gossip)
			r.watching.Go(func() { r.watch(other.Name) })
		}
	}
	return nil
}

// find returns a coordinator that gossip does not know to be dead.
func (r *role) find(name string) (discovery.Coordinator, bool) {
	all := r.coordinator.member.Coordinators()
	if i := slices.IndexFunc(all, func(c discovery.Coordinator) bool { return c.Name == name }); i >= 0 {
		return all[i], true
	}
	return discovery.Coordinator{}, false
}

// watch passes on a coordinator's standings, for as long as gossip knows of it.
func (r *role) watch(name string) {
	defer r.tell(r.ctx, func() error {
		delete(r.others.watched, name)
		return r.watchNewOnes() // it may be back already
	})
	pause := firstRewatch
	for other, known := r.find(name); known; other, known = r.find(name) {
		if r.listenTo(other) {
			pause = firstRewatch
			r.tell(r.ctx, func() error { return r.handle(succession.Unheard{Name: name}) })
		}
		select {
		case <-r.ctx.Done():
			return
		case <-time.After(pause):
			pause = min(2*pause, lastRewatch)
		}
	}
}

func (r *role) listenTo(other discovery.Coordinator) (heard bool) {
	client, err := discovery.Reach(other, func(address string) (*transport.Client, error) {
		return transport.Connect(r.ctx, address, r.coordinator.credentials, &pool.Buffers{})
	})
	if err != nil {
		return false
	}
	defer client.Close()
	client.Link.Send(protocol.Message{Body: protocol.Hello{Protocol: protocol.Version, Coordinator: other.Name, Name: r.coordinator.member.Name(), Watches: true}})
	for {
		m, _ := client.Link.Receive()
		if farewell, _ := m.Body.(protocol.Farewell); farewell.Cause == protocol.WorkerRefused {
			r.coordinator.config.Logger.Warn("another coordinator has refused this one", "address", other.Gossip, "reason", farewell.Reason)
			<-r.ctx.Done() // its next start has another name
		}
		standing, ok := m.Body.(protocol.Standing)
		if !ok || standing.Name != other.Name {
			return heard
		}
		heard = true
		r.tell(r.ctx, func() error {
			r.others.watched[other.Name] = other
			return r.handle(succession.Heard{Standing: standing})
		})
	}
}

// unacquainted returns the gossip addresses of the coordinators that are not heard, or do not hear this one.
// Joining them again and again is what brings two sides together after a partition.
func (r *role) unacquainted() []string {
	return slices.DeleteFunc(slices.Clone(r.others.addresses), func(address string) bool {
		return slices.ContainsFunc(r.machine.Others(), func(other protocol.Standing) bool { return other.Address == address && r.isHeardBy(other) })
	})
}

func (r *role) isHeardBy(other protocol.Standing) bool {
	return slices.Contains(other.Hears, r.machine.Standing().Name)
}

// isAbandoned reports whether the run has been finished for a while, and neither a leader nor a worker is left.
func (r *role) isAbandoned(finished bool) bool {
	if !finished || r.leader != "" || r.machine.Standing().Workers > 0 {
		r.others.abandoned = time.Time{}
	} else if r.others.abandoned.IsZero() {
		r.others.abandoned = time.Now()
	}
	return !r.others.abandoned.IsZero() && time.Since(r.others.abandoned) >= finishedWait
}

// checkAbandoned ends a coordinator that has missed the end of its run, as by being frozen.
func (r *role) checkAbandoned() error {
	if c := r.coordinator; r.isAbandoned(c.member.Finished()) {
		return fmt.Errorf("the run has finished under another coordinator, whose folder has all of it; %s has it only up to step %d", c.config.Dir, c.folder.Extent().Step)
	}
	return nil
}
