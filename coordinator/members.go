package coordinator

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/store"
)

const (
	// searchTime is how long a coordinator looks for the workers of the coordinator before it.
	searchTime = 5 * time.Minute
	// maxDeparted bounds the lost workers that are told of the run's end.
	maxDeparted = 1024
)

// members keeps the workers' gossip addresses in the run, so that its next coordinator finds them wherever it listens.
type members struct {
	run      *store.Writer
	missing  []string // those of an earlier coordinator, which have not connected to this one
	departed []string // the latest whose workers have lost their link, and may yet return
}

func (all *workers) gossipAddresses() (addresses []string) {
	for _, w := range all.byID {
		addresses = append(addresses, w.hello.GossipAddress)
	}
	slices.Sort(addresses)
	return addresses
}

func (m *members) noteDeparture(address string) {
	m.departed = append(slices.DeleteFunc(m.departed, func(other string) bool { return other == address }), address)
	m.departed = m.departed[max(len(m.departed)-maxDeparted, 0):]
}

func (m *members) save(connected *workers) error {
	addresses := connected.gossipAddresses()
	m.missing = slices.DeleteFunc(m.missing, func(address string) bool { return slices.Contains(addresses, address) })
	return m.run.SetMembers(slices.Concat(addresses, m.missing))
}

// sync returns once w's address is on disk. One write serves all that have said
// hello so far, or a crowd of workers would keep the loop waiting for the disk.
func (m *members) sync(connected *workers, w *worker) error {
	if err := m.save(connected); err != nil || w.stored {
		return err
	}
	for _, other := range connected.byID {
		other.stored = true
	}
	return m.run.Flush()
}

func (m *members) stillMissing(searched time.Duration) []string {
	if searched > searchTime {
		m.missing = nil
	}
	return m.missing
}
