package discovery

import (
	"context"
	"encoding/json"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"github.com/hashicorp/memberlist"
)

// finish is the news that a run is finished. Every member that has heard it passes it on, in gossip and to those who join it.
type finish struct {
	Run string `json:"finished"`
	// Started is that of the latest coordinator that was known then. A later one means that the run has been made longer since.
	Started int64 `json:"started"`
}

func (f finish) encode() []byte {
	encoded, _ := json.Marshal(f) // It has only a string and a number.
	return encoded
}

// Finish tells the members, and whoever is at the addresses, that the run is finished. It returns once all
// have been told or ctx has ended. It waits for no answer: the system keeps the news for a frozen process.
func (m *Member) Finish(ctx context.Context, run string, addresses []string) {
	m.mu.Lock()
	news := finish{run, max(m.started, m.lastStarted[run])}
	m.run, m.finish = run, news
	m.mu.Unlock()
	addresses = slices.Concat(addresses, m.memberAddresses())
	slices.Sort(addresses)
	var telling sync.WaitGroup
	for _, address := range slices.Compact(addresses) {
		if to, err := netip.ParseAddrPort(address); err == nil && address != m.address {
			// Most who cannot be reached have ended.
			telling.Go(func() {
				_ = m.list.SendReliable(&memberlist.Node{Addr: to.Addr().AsSlice(), Port: to.Port()}, news.encode())
			})
		}
	}
	told := make(chan struct{})
	go func() {
		telling.Wait() // Close ends those that are left.
		close(told)
	}()
	select {
	case <-told:
	case <-ctx.Done():
	}
}

// memberAddresses does not ask memberlist, whose Members are nodes that it goes on writing to.
func (m *Member) memberAddresses() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.members))
}

// Finished reports whether a member has said that this one's run is finished.
func (m *Member) Finished() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.holds(m.finish)
}

// holds needs the lock.
func (m *Member) holds(news finish) bool {
	return news.Run != "" && (m.run == "" || m.run == news.Run) && news.Started >= m.lastStarted[news.Run]
}

// hear takes a message that may be a finish. A worker that has no run yet may have the port of another run's
// worker, so it believes only a member that it has joined, or news of a coordinator that it has seen.
func (m *Member) hear(message []byte, joined bool) {
	var news finish
	if json.Unmarshal(message, &news) != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, seen := m.lastStarted[news.Run]; (seen || joined) && m.holds(news) {
		m.finish = news
		m.signal()
	}
}
