// Package discovery lets workers find a run's coordinator through any member of its cluster, or hear that the run is finished.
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
	"net/netip"
	"slices"
	"strings"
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
	// Standby is set by a coordinator that brings no job of its own, so that its start does not revive a finished run.
	Standby bool
	// OnUnreached, if set, is called once, when a worker says that it has found this coordinator but cannot reach its port.
	OnUnreached func()
}

// Coordinator is a member that serves a run, or stands by to.
type Coordinator struct {
	Name    string // differs with each start
	Run     string
	Address string // of gRPC
	Gossip  string
	// Detour, if set, may lead to gRPC where Address does not. It has the host at which we
	// joined, and is for a coordinator on every interface that was not told which to advertise.
	Detour string

	meta meta
}

// Reach connects to a coordinator's address, or else to its detour. The error is that of the address.
func Reach[T any](c Coordinator, connect func(address string) (T, error)) (T, error) {
	connection, err := connect(c.Address)
	if err != nil && c.Detour != "" {
		if connection, detourErr := connect(c.Detour); detourErr == nil {
			return connection, nil
		}
	}
	return connection, err
}

// Unreached tells one who looks for a coordinator why this one is of no use.
func (c Coordinator) Unreached(cause error) error {
	return fmt.Errorf("cannot reach it at %s, which it advertises: %w", c.Address, cause)
}

// NoneAt tells one who looks for a coordinator that the members which it has joined know of none.
func NoneAt(joined []string) error {
	return fmt.Errorf("none is among the members at %s", strings.Join(joined, ", "))
}

// meta is a coordinator's metadata, far below the 512 bytes at which memberlist panics.
type meta struct {
	Run     string `json:"run"`
	Port    uint16 `json:"port"`
	Started int64  `json:"started"`
	Guessed bool   `json:"guessed"` // as in Place
}

// Member is this process's place in a cluster.
type Member struct {
	list        *memberlist.Memberlist
	transport   *transport
	name        string
	address     string
	started     int64
	meta        []byte
	changed     chan struct{}
	onUnreached func()

	mu           sync.Mutex
	run          string                 // if set, members of other runs are kept out
	coordinators map[string]Coordinator // by name
	members      map[string]string      // the others' addresses, by name
	lastStarted  map[string]int64       // by run, of any coordinator that was seen
	finish       finish                 // the last that was heard
	attempts     map[string]*attempt    // by address
	entrance     netip.AddrPort         // where a join last worked
	unreached    string                 // as in SetUnreached
}

// Start listens for gossip.
func Start(config Config) (*Member, error) {
	m := &Member{
		name: rand.Text(), started: time.Now().UnixNano(), run: config.Run, changed: make(chan struct{}, 1),
		coordinators: map[string]Coordinator{}, members: map[string]string{}, lastStarted: map[string]int64{}, attempts: map[string]*attempt{},
	}
	if config.OnUnreached != nil {
		m.onUnreached = sync.OnceFunc(config.OnUnreached)
	}
	c := memberlist.DefaultLANConfig()
	c.Name = m.name // memberlist ignores a second member of one name, without an error
	c.TCPTimeout = joinTimeout
	c.EnableCompression = false // the state is tiny, and each compressor is not
	c.LogOutput = io.Discard
	if config.Listen.Addr().IsLoopback() {
		// On one machine a dead member's port refuses at once, and probes only keep the list from growing.
		// They are rare here, as each costs the workers' cores, and one of a dead member outlives Shutdown.
		c.ProbeInterval, c.AwarenessMaxMultiplier = time.Minute, 1
	}
	c.Delegate, c.Events, c.Merge, c.Alive = delegate{m}, delegate{m}, delegate{m}, delegate{m}

	var err error
	if config.Run != "" {
		own := meta{Run: config.Run, Port: config.Port, Started: m.started, Guessed: config.Guessed}
		if config.Standby {
			own.Started = 0
		}
		if m.meta, err = json.Marshal(own); err != nil {
			return nil, err
		}
	}
	if len(config.Secret) > 0 {
		if c.SecretKey, err = hkdf.Key(sha256.New, config.Secret, nil, "lockstep gossip", 32); err != nil {
			return nil, err
		}
	}
	if m.transport, err = newTransport(config.Listen); err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", config.Listen, err)
	}
	c.Transport, c.BindPort = m.transport, m.transport.GetAutoBindPort()
	c.AdvertiseAddr, c.AdvertisePort = config.Advertise.String(), c.BindPort
	if m.list, err = memberlist.Create(c); err != nil {
		return nil, chain(fmt.Errorf("cannot advertise %s: %w", config.Advertise, err), m.transport.Shutdown())
	}
	m.address = m.list.LocalNode().Address()
	return m, nil
}

// Name is unique to this start of this member.
func (m *Member) Name() string { return m.name }

// Address is where others can join.
func (m *Member) Address() string { return m.address }

// Changed receives after a coordinator has come or gone, or the run has finished.
func (m *Member) Changed() <-chan struct{} { return m.changed }

// Follow keeps to one run from now on, though its ports may pass to another.
func (m *Member) Follow(run string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.run = run
}

// SetUnreached has later joins tell the coordinator of that name that its port cannot be reached. An empty name ends that.
func (m *Member) SetUnreached(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unreached = name
}

// Coordinators are those not yet known to be dead, the latest first and standbys last.
func (m *Member) Coordinators() []Coordinator {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := slices.SortedFunc(maps.Values(m.coordinators), func(a, b Coordinator) int { return cmp.Compare(b.meta.Started, a.meta.Started) })
	for i, c := range found {
		// memberlist does not say whom a join reached, but another port rules the coordinator out.
		if c.meta.Guessed && m.entrance.String() != c.Gossip && strings.HasSuffix(c.Gossip, fmt.Sprint(":", m.entrance.Port())) {
			found[i].Detour = netip.AddrPortFrom(m.entrance.Addr(), c.meta.Port).String()
		}
	}
	return slices.DeleteFunc(found, func(c Coordinator) bool { return m.run != "" && c.Run != m.run })
}

// Close stops at once. Saying goodbye would take a round of gossip, and nobody waits for it.
func (m *Member) Close() error { return m.list.Shutdown() }
