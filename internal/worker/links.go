package worker

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
)

// openStream connects to the peer at an address, or to the coordinator if that is empty.
func (s *session) openStream(ctx context.Context, peer string, opening wire.Opening, received *atomic.Int64) (*transport.Stream, error) {
	if peer == "" {
		return s.client.OpenStream(ctx, opening, received)
	}
	stream, err := s.worker.peers.OpenStream(ctx, peer, opening, received)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", peer, err)
	}
	return stream, nil
}

// measureLink runs in the background, and always answers.
func (s *session) measureLink(order protocol.MeasureLink) {
	var report protocol.LinkMeasured
	stream, err := s.openStream(s.client.Link.Context(), order.Peer, wire.Opening{Purpose: wire.Echo}, new(atomic.Int64))
	if err == nil {
		defer s.worker.addProcessor()()
		report.Link, err = stream.Measure(order.Bytes)
	}
	if err != nil {
		report.Failure = wire.Reason(err)
	}
	s.worker.logger.Debug("measured a link", "peer", order.Peer, "round_trip", report.Link.RoundTrip, "bytes_per_s", int64(report.Link.Rate), "failure", report.Failure)
	s.client.Link.Send(protocol.Message{Body: report})
}
