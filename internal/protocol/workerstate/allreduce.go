package workerstate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
)

// An allReduce is a round whose total the workers add up among themselves.
//
// As soon as a tensor of a node is final, each of its shards goes to that shard's owner: the reduce-scatter.
// As soon as an owner has a shard's terms for all replicas, it adds them and sends the sum to everyone: the all-gather.
// A replica may return nothing under a name, so the last shards are known to be complete only when every node is done.
type allReduce struct {
	machine *Machine
	group   peerGroup
	stamp   protocol.Stamp
	order   protocol.Assign

	partials []protocol.Message // of the order's nodes that are done; they stay unchanged, for a fallback

	waiting      map[protocol.Shard][]protocol.PeerMessage // terms of this worker's shards, until they are added
	adding       int                                       // Adds that are not answered yet
	replicasDone int                                       // by the NodeDones of all workers
	ownersDone   int

	sent, received []int // messages, by rank

	total        protocol.Payload // once it is assembled
	saidComputed bool
	reported     bool // the coordinator has heard of the total, or of a failure
}

func (m *Machine) startAllReduce(stamp protocol.Stamp, order protocol.Assign) {
	if m.group.rank < 0 || m.group.rank >= len(m.group.addresses) {
		m.fail(stamp, fmt.Sprintf("the coordinator gave this worker rank %d among %d", m.group.rank, len(m.group.addresses)))
		return
	}
	if len(m.group.owners) == 0 {
		m.fail(stamp, "the coordinator gave the shards no owners")
		return
	}
	m.endAllReduce()
	m.allReduce = &allReduce{
		machine: m, group: m.group, stamp: stamp, order: order, waiting: map[protocol.Shard][]protocol.PeerMessage{},
		sent: make([]int, len(m.group.addresses)), received: make([]int, len(m.group.addresses)),
	}
	early := m.early
	m.early = nil
	for _, message := range early {
		m.receive(message)
	}
}

func (m *Machine) receive(message protocol.PeerMessage) {
	if a := m.allReduce; a == nil || message.Stamp != a.stamp {
		m.early = append(m.early, message)
	} else {
		a.receive(message)
	}
}

func (m *Machine) endAllReduce() {
	if m.allReduce != nil {
		m.do(Release{Partials: m.allReduce.partials})
		m.allReduce = nil
	}
}

// fallBack sends the partials to the coordinator after all, which comes to the same bits.
func (m *Machine) fallBack() {
	if m.allReduce != nil && m.commits == 0 {
		for _, partial := range m.allReduce.partials {
			m.tasks = append(m.tasks, Run{Message: partial})
		}
	}
	m.do(Release{Disconnect: true})
	m.allReduce = nil
}

func (a *allReduce) handle(event Event) {
	switch e := event.(type) {
	case Final:
		a.scatter(e)
	case Added:
		if e.Payload != nil {
			a.sendToOthers(protocol.PeerMessage{Kind: protocol.Gather, Shard: e.Shard, Payload: e.Payload})
		}
		a.adding--
		a.finishOwnShards()
	case Assembled:
		a.total, a.reported = e.Total, true
		a.machine.send(a.stamp, protocol.Reduced{Bytes: e.Total.Bytes()}, e.Summaries)
		if a.order.SelfCommit {
			a.machine.enqueue(protocol.Message{Stamp: a.stamp, Body: protocol.Commit{AllReduced: true, Summaries: e.Encoded}})
		}
	case Tick: // a quick all-reduce is over before one, and spares the coordinator this message
		if len(a.partials) == len(a.order.Nodes) && !a.saidComputed {
			a.saidComputed = true
			a.machine.send(a.stamp, protocol.Computed{}, nil)
		}
	case Trouble:
		if e.Address == "" || slices.Contains(a.group.addresses, e.Address) {
			a.fail(e.Reason)
		}
	}
}

func (a *allReduce) scatter(final Final) {
	term := protocol.PeerMessage{Kind: protocol.Scatter, Node: a.order.Nodes[len(a.partials)], Payload: final.Payload}
	if final.Concat {
		term.Kind, term.Shard = protocol.Broadcast, protocol.Shard{Key: final.Key, To: final.Payload.Bytes()}
		a.sendToAll(term)
		return
	}
	for shard, owner := range a.group.shards(final.Key, final.Payload.Bytes()) {
		term.Shard = shard
		a.send(owner, term)
	}
}

func (a *allReduce) finishNode(partial protocol.Message) {
	node := a.order.Nodes[len(a.partials)]
	if a.partials = append(a.partials, partial); !a.reported {
		a.sendToAll(protocol.PeerMessage{Kind: protocol.NodeDone, Node: node})
	}
}

// receive takes a message from a peer, or from this worker itself.
func (a *allReduce) receive(message protocol.PeerMessage) {
	if a.reported {
		return
	}
	if from := message.Sender; from < 0 || from >= len(a.received) || message.Sequence != a.received[from] {
		a.fail(fmt.Sprintf("a message from rank %d was lost", from))
		return
	}
	a.received[message.Sender]++
	switch message.Kind {
	case protocol.Scatter:
		a.addTerm(message.Shard, message)
	case protocol.Broadcast: // the terms of a Concat differ in size
		a.addTerm(protocol.Shard{Key: message.Shard.Key}, message)
	case protocol.NodeDone:
		if a.replicasDone += message.Node.Len(); a.replicasDone == a.group.replicas {
			for _, shard := range slices.SortedFunc(maps.Keys(a.waiting), compareShards) {
				a.add(shard)
			}
			a.finishOwnShards()
		}
	case protocol.Gather:
		a.machine.do(Store{Gather: message})
	case protocol.OwnerDone:
		if a.ownersDone++; a.ownersDone == len(a.group.addresses) {
			a.machine.do(Assemble{Partials: a.partials, Encode: a.order.SelfCommit})
		}
	}
}

func (a *allReduce) addTerm(shard protocol.Shard, term protocol.PeerMessage) {
	a.waiting[shard] = append(a.waiting[shard], term)
	replicas := 0
	for _, term := range a.waiting[shard] {
		replicas += term.Node.Len()
	}
	if replicas == a.group.replicas {
		a.add(shard)
	}
}

func (a *allReduce) add(shard protocol.Shard) {
	a.machine.do(Add{Terms: a.waiting[shard]})
	a.adding++
	delete(a.waiting, shard)
}

func (a *allReduce) finishOwnShards() {
	if a.replicasDone == a.group.replicas && a.adding == 0 {
		a.sendToAll(protocol.PeerMessage{Kind: protocol.OwnerDone})
	}
}

// fail leaves it to the path through the coordinator to say what is wrong with a total, in the usual words.
func (a *allReduce) fail(reason string) {
	a.reported = true
	a.machine.send(a.stamp, protocol.AllReduceFailed{Reason: reason}, nil)
}

func (a *allReduce) sendToAll(message protocol.PeerMessage) {
	a.sendToOthers(message)
	a.send(a.group.rank, message)
}

// sendToOthers begins with the next rank, so that the workers do not all send to the same peer first.
func (a *allReduce) sendToOthers(message protocol.PeerMessage) {
	for i := 1; i < len(a.group.addresses); i++ {
		a.send((a.group.rank+i)%len(a.group.addresses), message)
	}
}

func (a *allReduce) send(rank int, message protocol.PeerMessage) {
	message.Stamp, message.Sender, message.Sequence = a.stamp, a.group.rank, a.sent[rank]
	if a.sent[rank]++; rank == a.group.rank {
		a.receive(message)
	} else {
		a.machine.do(SendToPeer{Address: a.group.addresses[rank], Message: message})
	}
}

func compareShards(a, b protocol.Shard) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
}
