package discovery

import (
	"encoding/json"
	"net"
	"strconv"

	"github.com/hashicorp/memberlist"
)

// delegate receives memberlist's callbacks. They come under its lock, so they call nothing of it.
type delegate struct{ *Member }

func (d delegate) NodeMeta(int) []byte      { return d.meta }
func (d delegate) NotifyMsg(message []byte) { d.hear(message, false) }

func (d delegate) GetBroadcasts(overhead, limit int) [][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.holds(d.finish) {
		return nil
	}
	news := d.finish.encode()
	if overhead+len(news) > limit {
		return nil
	}
	return [][]byte{news}
}

// LocalState travels on the connection that we open, which works where gossip to a wrong address does not.
func (d delegate) LocalState(bool) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.holds(d.finish) {
		return d.finish.encode()
	}
	return []byte(d.unreached)
}

func (d delegate) MergeRemoteState(state []byte, joined bool) {
	if string(state) == d.name && d.onUnreached != nil {
		d.onUnreached()
	}
	d.hear(state, joined)
}

func (d delegate) NotifyUpdate(node *memberlist.Node) { d.NotifyJoin(node) }

func (d delegate) NotifyJoin(node *memberlist.Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, isCoordinator := coordinatorOf(node)
	if isCoordinator {
		d.lastStarted[c.Run] = max(d.lastStarted[c.Run], c.meta.Started)
	}
	if node.Name == d.name {
		return
	}
	d.members[node.Name] = node.Address()
	if isCoordinator {
		d.coordinators[node.Name] = c
		d.signal()
	}
}

func (d delegate) NotifyLeave(node *memberlist.Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.members, node.Name)
	if _, ok := d.coordinators[node.Name]; ok {
		delete(d.coordinators, node.Name)
		d.signal()
	}
}

// NotifyMerge keeps two runs apart when one joins a port that has passed to the other.
func (d delegate) NotifyMerge(peers []*memberlist.Node) error {
	for _, peer := range peers {
		if err := d.NotifyAlive(peer); err != nil && peer.State != memberlist.StateDead {
			return err
		}
	}
	return nil
}

// NotifyAlive ignores gossip about another run's coordinator. Knowing one would make our own workers refuse to join us.
func (d delegate) NotifyAlive(peer *memberlist.Node) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c, ok := coordinatorOf(peer); ok && d.run != "" && c.Run != d.run {
		return ErrAnotherRun
	}
	return nil
}

func (m *Member) signal() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

func coordinatorOf(node *memberlist.Node) (Coordinator, bool) {
	var m meta
	if json.Unmarshal(node.Meta, &m) != nil || m.Run == "" {
		return Coordinator{}, false
	}
	return Coordinator{
		Name: node.Name, Run: m.Run, Gossip: node.Address(), meta: m,
		Address: net.JoinHostPort(node.Addr.String(), strconv.Itoa(int(m.Port))),
	}, true
}
