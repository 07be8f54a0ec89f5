package worker

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/transport"
)

// locate chooses the worker's addresses. If that takes the route to an address to join, it fails until one of those resolves.
func (w *worker) locate(ctx context.Context, join []string) (discovery.Place, error) {
	toward := func() (netip.Addr, error) { return discovery.Toward(ctx, join) }
	listen := w.config.Listen
	if listen == "" {
		local, ours := discovery.OwnAddress(w.config.Advertise)
		if !ours {
			var err error
			if local, err = toward(); err != nil {
				return discovery.Place{}, err
			}
		}
		listen = net.JoinHostPort(local.String(), "0")
	}
	return discovery.Locate(listen, w.config.Advertise, toward)
}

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
func (w *worker) leaveLoopback(ctx context.Context, coordinator discovery.Coordinator) error {
	if !w.place.Advertise.IsLoopback() || len(w.config.Secret) == 0 || w.client.Load() != nil {
		return nil
	}
	if place, err := w.locate(ctx, []string{coordinator.Gossip}); err == nil && !place.Advertise.IsLoopback() {
		if err := w.listen(ctx, place); err != nil {
			return err
		}
		w.member.Join(w.config.Join)
	}
	return nil
}

func (w *worker) closePorts() {
	if w.member != nil {
		_ = w.member.Close() // it only ever logs
	}
	if w.peers != nil {
		w.peers.Close()
	}
}
