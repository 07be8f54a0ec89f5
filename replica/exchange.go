package replica

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// warnAtRelays is past what one worker's death causes.
const warnAtRelays = 3

// exchange is a turn whose total the workers make among themselves. It lasts until
// the coordinator commits it, or has the partials relayed through itself after all.
type exchange struct {
	*reduce.Exchange
	order  wire.Packet // for its stamp
	circle *pb.Circle

	nodes    []tree.Range // ours
	partials []result     // of those computed so far
	total    Tensors
	reported bool // the total, or trouble
}

// exchangeNodes computes nodes, and sends each one's shares while it computes the next.
func (s *session) exchangeNodes(order wire.Packet, nodes []tree.Range, e errand) error {
	owners, self := s.circle.GetPeers(), int(s.circle.GetSelf())
	sums, err := reduce.NewExchange(s.runner.spec.Replicas, len(owners), self, s.buffers)
	if err != nil {
		return err
	}
	x := &exchange{Exchange: sums, circle: s.circle, nodes: nodes}
	x.order.Message = &pb.Message{Incarnation: order.GetIncarnation(), Turn: order.GetTurn()}
	s.endExchange()
	s.exchange = x
	if err := s.peers.unanswered(owners); err != nil {
		s.report(nil, err)
	}
	for _, node := range nodes {
		res, err := s.runner.subtree(node, e)
		if err != nil {
			return err
		}
		if x.partials = append(x.partials, res); len(owners) > 1 && !x.reported {
			s.advance(s.sendShares(node, res.Partial))
		}
	}
	if len(owners) == 1 { // the one partial is the total
		s.report(x.partials[0].Total(s.runner.spec.Replicas))
		return nil
	}
	s.reply(order, wire.Packet{Message: &pb.Message{Body: &pb.Message_Computed{Computed: &pb.Computed{}}}})
	early := s.early
	s.early = nil
	for _, packet := range early {
		s.open(mail{packet: packet})
	}
	return nil
}

func (s *session) sendShares(node tree.Range, partial reduce.Partial) error {
	x := s.exchange
	for _, owner := range x.others() {
		share, err := x.ShareOf(partial, owner)
		if err != nil {
			return err
		}
		s.sendShare(owner, &pb.Share{Node: wire.Nodes(node)[0]}, share)
	}
	ours, err := x.ShareOf(partial, int(x.circle.GetSelf()))
	if err != nil {
		return err
	}
	return s.addShare(node, ours)
}

func (s *session) addShare(node tree.Range, share reduce.Share) error {
	x := s.exchange
	ours, complete, err := x.AddShare(node, share)
	if !complete {
		return err
	}
	for _, owner := range x.others() {
		ours.Lease.Retain()
		s.sendShare(owner, &pb.Share{Owner: x.circle.GetSelf()}, ours)
	}
	return nil
}

// others begins after ourselves, so that not all send to the same owner first.
func (x *exchange) others() []int {
	owners := make([]int, len(x.circle.GetPeers())-1)
	for i := range owners {
		owners[i] = (int(x.circle.GetSelf()) + 1 + i) % (len(owners) + 1)
	}
	return owners
}

func (s *session) sendShare(owner int, header *pb.Share, share reduce.Share) {
	x := s.exchange
	header.Wholes = wire.Shapes(share.Dims)
	s.peers.send(x.circle.GetPeers()[owner], wire.Packet{
		Message: &pb.Message{Incarnation: x.order.GetIncarnation(), Turn: x.order.GetTurn(), Body: &pb.Message_Share{Share: header}},
		Tensors: share.Slices, Lease: share.Lease,
	})
}

// open takes what the mailbox has.
func (s *session) open(m mail) {
	x, packet := s.exchange, m.packet
	if m.err != nil {
		if delete(s.peers.links, m.address); x != nil && slices.Contains(x.circle.GetPeers(), m.address) {
			s.advance(fmt.Errorf("cannot reach %s: %w", m.address, m.err))
		}
		return
	}
	if x == nil || packet.GetIncarnation() != x.order.GetIncarnation() || packet.GetTurn() != x.order.GetTurn() {
		s.early = append(s.early, packet) // a peer may hear of a turn before we do
		return
	}
	if unsent := packet.GetFailed(); unsent != nil {
		s.advance(errors.New(unsent.GetReason()))
	}
	if x.reported || packet.GetShare() == nil {
		packet.Lease.Release()
		return
	}
	s.advance(s.takeShare(packet))
}

func (s *session) takeShare(packet wire.Packet) (err error) {
	header := packet.GetShare()
	owner, ofTotal := int(header.GetOwner()), header.GetNode() == nil
	share := reduce.Share{Slices: packet.Tensors, Dims: wire.Dims(header.GetWholes()), Lease: packet.Lease}
	if len(header.GetLent()) > 0 {
		share.Lease = s.buffers.Lease()
		share.Slices, err = wire.Borrow(header.GetPledge(), header.GetLent(), func(key string, dtype tensor.DType, dims []int) (tensor.Tensor, error) {
			if ofTotal {
				return s.exchange.Place(owner, key, dtype, dims, share.Dims[key])
			}
			return reduce.Empty(share.Lease, dtype, dims)
		})
	}
	switch {
	case err != nil:
		return err
	case ofTotal:
		return s.exchange.AddSlices(owner, share)
	default:
		return s.addShare(wire.Range(header.GetNode()), share)
	}
}

// dropLateMail forgets what peers sent for turns before the order's.
func (s *session) dropLateMail(order wire.Packet) {
	s.early = slices.DeleteFunc(s.early, func(packet wire.Packet) bool {
		late := packet.GetIncarnation() != order.GetIncarnation() || packet.GetTurn() < order.GetTurn()
		if late {
			packet.Lease.Release()
		}
		return late
	})
}

// advance tells the coordinator once the exchange has failed, or is complete.
func (s *session) advance(err error) {
	if err != nil {
		s.report(nil, err)
	} else if s.exchange.Complete() {
		s.report(s.exchange.Total())
	}
}

// report leaves it to the coordinator's path to say what is wrong with a total, in the usual words.
func (s *session) report(total Tensors, trouble error) {
	x := s.exchange
	if x.reported {
		return
	}
	if x.reported = true; trouble != nil {
		s.reply(x.order, wire.Packet{Message: &pb.Message{Body: &pb.Message_Trouble{Trouble: &pb.Trouble{Reason: wire.Reason(trouble)}}}})
		return
	}
	x.total = total
	var summaries []summary.Record
	for _, res := range x.partials {
		summaries = append(summaries, res.summaries...)
	}
	size := wire.Packet{Tensors: total}.Bytes()
	s.reply(x.order, wire.Packet{Summaries: summaries, Message: &pb.Message{Body: &pb.Message_Exchanged{Exchanged: &pb.Exchanged{Bytes: int64(size)}}}})
}

// relay sends the coordinator the partials of an exchange that it has given up.
func (s *session) relay(order wire.Packet) error {
	defer s.endExchange()
	x := s.exchange
	if s.peers.relays++; s.peers.relays == warnAtRelays && !s.peers.reached.Load() {
		s.logger.Warn("no other worker has reached this one at the address that it advertises, so sums go through the coordinator",
			"worker", s.config.Name, "address", s.peers.address)
	}
	if x == nil || s.later.Load() > 0 {
		return nil
	}
	for i, res := range x.partials {
		if err := s.runner.checkFinite(x.nodes[i], res); err != nil {
			return err
		}
		res.Lease.Retain()
		s.sendPartial(order, x.nodes[i], res)
	}
	return nil
}

// totalOf returns the total that an order commits.
func (s *session) totalOf(order wire.Packet) (Tensors, error) {
	switch {
	case !order.GetTotal().GetExchanged():
		return order.Tensors, nil
	case s.exchange == nil || s.exchange.total == nil:
		return nil, errors.New("the coordinator committed an exchange that this worker has not finished")
	default:
		return s.exchange.total, nil
	}
}

func (s *session) endExchange() {
	s.peers.lender.Recall()
	if x := s.exchange; x != nil {
		x.Release()
		for _, res := range x.partials {
			res.Lease.Release()
		}
	}
	s.exchange = nil
}
