package coordinator

import (
	"slices"
	"time"
)

const (
	// searchTime is how long a coordinator looks for the workers of the one before it.
	searchTime = 5 * time.Minute
	// maxDeparted bounds the lost workers that are told of the run's end.
	maxDeparted = 1024
)

func (l *loop) gossipAddresses() (addresses []string) {
	for _, p := range l.peers {
		addresses = append(addresses, p.hello.GetGossip())
	}
	slices.Sort(addresses)
	return addresses
}

func (l *loop) noteDeparture(p *peer) {
	address := p.hello.GetGossip()
	l.departed = append(slices.DeleteFunc(l.departed, func(other string) bool { return other == address }), address)
	l.departed = l.departed[max(len(l.departed)-maxDeparted, 0):]
}

// saveMembers lets the run's next coordinator find its workers, wherever it listens.
func (l *loop) saveMembers() error {
	members := l.gossipAddresses()
	l.missing = slices.DeleteFunc(l.missing, func(address string) bool { return slices.Contains(members, address) })
	return l.run.SetMembers(slices.Concat(members, l.missing))
}

// syncMember returns once p's address is on disk. One sync serves all that have
// greeted so far, or a crowd of workers would keep the loop waiting for the disk.
func (l *loop) syncMember(p *peer) error {
	if err := l.saveMembers(); err != nil || p.synced {
		return err
	}
	for _, other := range l.peers {
		other.synced = true
	}
	return l.run.Flush()
}

func (l *loop) searchForMembers() {
	if time.Since(l.epoch) > searchTime {
		l.missing = nil
	}
	l.member.Join(l.missing)
}
