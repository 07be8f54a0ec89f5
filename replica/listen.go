package replica

import (
	"context"
	"net"
	"net/netip"

	"github.com/lockstep/lockstep/internal/discovery"
)

// locate fails for as long as no address to join resolves, if the route to one has to choose the interface.
func (w *worker) locate() (discovery.Place, error) {
	toward := func() (netip.Addr, error) { return discovery.Toward(w.config.Join) }
	listen := w.config.Listen
	if listen == "" {
		local, err := toward()
		if err != nil {
			return discovery.Place{}, err
		}
		listen = net.JoinHostPort(local.String(), "0")
	}
	return discovery.Locate(listen, w.config.Advertise, toward)
}

// listen opens the worker's ports: one for gossip, and one for its peers.
func (w *worker) listen(ctx context.Context, place discovery.Place) (err error) {
	if err := place.Check(w.config.Secret); err != nil {
		return err
	}
	if w.member, err = discovery.Start(discovery.Config{Place: place, Secret: w.config.Secret}); err != nil {
		return err
	}
	w.peers = newPeers(ctx, w.security, w.buffers)
	return w.peers.listen(place, w.config.GRPCPort, w.config.SocketDir)
}
