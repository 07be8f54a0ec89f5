package coordinator

import (
	"slices"
	"time"
)

// searchTime is how long a coordinator looks for the workers of the one before it.
const searchTime = 5 * time.Minute

// saveMembers lets the run's next coordinator find its workers, wherever it listens.
func (l *loop) saveMembers() error {
	var members []string
	for _, p := range l.peers {
		members = append(members, p.hello.GetGossip())
	}
	slices.Sort(members)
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
