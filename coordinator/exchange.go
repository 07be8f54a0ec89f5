package coordinator

import (
	"slices"

	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol/planner"
)

// warnAtTroubles is past what one worker's death causes.
const warnAtTroubles = 3

// describe lists a circle only when it is new to the worker, or a step's messages would grow with the square of the workers.
func (l *loop) describe(circle *planner.Circle, to *peer) *pb.Circle {
	if circle == nil {
		return nil
	}
	described := &pb.Circle{}
	if to.circle != circle {
		to.circle, described.Self = circle, int64(slices.Index(circle.Workers, to.id))
		for _, id := range circle.Workers {
			described.Peers = append(described.Peers, l.peers[id].hello.GetPeer())
		}
	}
	return described
}

func (l *loop) relay(a planner.Relay) {
	if a.Troubles >= warnAtTroubles && a.Troubles > l.troublesTold {
		l.config.Logger.Warn("the workers' direct exchange keeps failing, so sums go through the coordinator", "reason", a.Reason)
		l.troublesTold = 2 * a.Troubles
	}
	l.config.Logger.Debug("gave up a direct exchange", "reason", a.Reason)
	for _, id := range a.Workers {
		l.order(id, a.Stamp, &pb.Message{Body: &pb.Message_Relay{Relay: &pb.Relay{}}})
	}
}
