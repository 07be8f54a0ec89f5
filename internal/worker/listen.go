package worker

import (
	"context"
	"fmt"

	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/transport"
)

// listen opens the worker's ports, in place of any that it has: one for gossip, and one for its peers.
func (w *worker) listen(ctx context.Context, place discovery.Place) (err error) {
	w.closePorts()
	w.place = place
	if err = place.Check(w.config.Secret); err == nil {
		w.member, err = discovery.Start(discovery.Config{Place: place, Secret: w.config.Secret})
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCannotListen, err)
	}
	listener, address, err := place.ListenTCP(w.config.PeerPort)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCannotListen, err)
	}
	w.peers = transport.ListenForPeers(ctx, listener, transport.PeersConfig{
		Address: address.String(), SocketDir: w.config.SocketDir, Credentials: w.credentials, Buffers: w.config.Buffers, OnEcho: w.addProcessor,
	})
	return nil
}

// leaveLoopback moves a worker that has joined through loopback to where the coordinator's other workers
// can reach it. On many systems a host's own name is a loopback address, so users cannot tell.
func (w *worker) leaveLoopback(ctx context.Context, coordinator discovery.Coordinator) (moved bool, err error) {
	if !w.place.Advertise.IsLoopback() || len(w.config.Secret) == 0 || w.client.Load() != nil {
		return false, nil
	}
	place, err := discovery.LocateToward(ctx, w.config.Listen, w.config.Advertise, []string{coordinator.Gossip})
	if err != nil || place.Advertise.IsLoopback() {
		return false, nil //nolint:nilerr // the worker stays where it is
	}
	return true, w.listen(ctx, place)
}

func (w *worker) closePorts() {
	if w.member != nil {
		_ = w.member.Close() // it only ever logs
	}
	if w.peers != nil {
		w.peers.Close()
	}
}
