// Package discovery lets workers find a run's coordinator through any member of its cluster.
//
// Members gossip with memberlist, and a coordinator's metadata holds its gRPC
// port. Gossip notices a death only after seconds, so nothing here judges
// whether a member is alive: the streams do that.
package discovery

import (
	"cmp"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// joinTimeout bounds one attempt on a member that is frozen or cut off.
const joinTimeout = 3 * time.Second

// Config describes a member.
type Config struct {
	// Place has IP addresses, as memberlist would bind a host name to every interface.
	Place
	// Secret, if set, encrypts gossip and keeps out those who lack it.
	Secret []byte
	// Run and Port are set by a coordinator alone.
	Run  string
	Port uint16
}

// Coordinator is a member that serves a run.
type Coordinator struct {
	Name    string // differs with each start
	Run     string
	Address string // of gRPC
	Gossip  string
	started int64
}

// meta is a coordinator's metadata, far below the 512 bytes at which memberlist panics.
type meta struct {
	Run     string `json:"run"`
	Port    uint16 `json:"port"`
	Started int64  `json:"started"`
}

// Member is this process's place in a cluster.
type Member struct {
	list    *memberlist.Memberlist
	name    string
	address string
	meta    []byte
	changed chan struct{}

	mu           sync.Mutex
	run          string                 // if set, members of other runs are kept out
	others       map[string]string      // gossip addresses by name
	coordinators map[string]Coordinator // by name
	joining      map[string]bool        // addresses with an attempt under way
	joinErr      error                  // of the last attempt
}

// Start listens for gossip.
func Start(config Config) (*Member, error) {
	m := &Member{
		name: rand.Text(), run: config.Run, changed: make(chan struct{}, 1),
		others: map[string]string{}, coordinators: map[string]Coordinator{}, joining: map[string]bool{},
	}
	c := memberlist.DefaultLANConfig()
	c.Name = m.name // memberlist ignores a second member of one name, without an error
	c.BindAddr, c.BindPort = config.Listen.Addr().String(), int(config.Listen.Port())
	c.AdvertiseAddr, c.AdvertisePort = config.Advertise.String(), c.BindPort
	c.TCPTimeout = joinTimeout
	c.EnableCompression = false // the state is tiny, and each compressor is not
	c.LogOutput = io.Discard
	if config.Listen.Addr().IsLoopback() {
		// A probe of a dead member outlives Shutdown by seconds, and a test would see it as a leak.
		// On one machine nothing needs it: a dead member's port refuses at once.
		c.ProbeInterval = 0
	}
	c.Delegate, c.Events, c.Merge, c.Alive = delegate{m}, delegate{m}, delegate{m}, delegate{m}

	var err error
	if config.Run != "" {
		if m.meta, err = json.Marshal(meta{Run: config.Run, Port: config.Port, Started: time.Now().UnixNano()}); err != nil {
			return nil, err
		}
	}
	if len(config.Secret) > 0 {
		if c.SecretKey, err = hkdf.Key(sha256.New, config.Secret, nil, "lockstep gossip", 32); err != nil {
			return nil, err
		}
	}
	if m.list, err = memberlist.Create(c); err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", config.Listen, err)
	}
	m.address = m.list.LocalNode().Address()
	return m, nil
}

// Name is unique to this start of this member.
func (m *Member) Name() string { return m.name }

// Address is where others can join.
func (m *Member) Address() string { return m.address }

// Changed receives after a member has come or gone.
func (m *Member) Changed() <-chan struct{} { return m.changed }

// Join tries each address once, in the background. Call it again on a timer:
// memberlist neither retries a join nor heals a long partition.
func (m *Member) Join(addresses []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, address := range addresses {
		if m.joining[address] || address == m.address {
			continue
		}
		m.joining[address] = true
		go func() {
			err := m.join(address)
			m.mu.Lock()
			defer m.mu.Unlock()
			delete(m.joining, address)
			m.joinErr = err
		}()
	}
}

// JoinError is why the last attempt to join failed, if it did.
func (m *Member) JoinError() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.joinErr
}

// Follow keeps to one run from now on, though its ports may pass to another.
func (m *Member) Follow(run string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.run = run
}

// Coordinators are those not yet known to be dead, the latest first.
func (m *Member) Coordinators() []Coordinator {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := slices.SortedFunc(maps.Values(m.coordinators), func(a, b Coordinator) int { return cmp.Compare(b.started, a.started) })
	return slices.DeleteFunc(found, func(c Coordinator) bool { return m.run != "" && c.Run != m.run })
}

// Others are the gossip addresses of the other members, sorted.
func (m *Member) Others() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Compact(slices.Sorted(maps.Values(m.others)))
}

// Close stops at once. Saying goodbye would take a round of gossip, and nobody waits for it.
func (m *Member) Close() error { return m.list.Shutdown() }
