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

func (l *loop) searchForMembers() {
	if time.Since(l.epoch) > searchTime {
		l.missing = nil
	}
	l.member.Join(l.missing)
}
