package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// Place is where a member listens, and the address under which others know it. Ports are the same on both.
type Place struct {
	Listen    netip.AddrPort
	Advertise netip.Addr
	// Guessed means that Listen is every interface, and nobody said which to advertise.
	Guessed bool

	host string // from which Advertise was resolved, if any
}

// Locate resolves HOST:PORT to listen on, and the host to advertise. Without
// that host, a member on every interface advertises what choose returns.
func Locate(listen, advertise string, choose func() (netip.Addr, error)) (p Place, err error) {
	if p.Listen, err = Resolve(listen); err != nil {
		return Place{}, fmt.Errorf("cannot listen on %s: %w", listen, err)
	}
	p.host, _, _ = net.SplitHostPort(listen) // Resolve has accepted it.
	p.host = cmp.Or(advertise, p.host)
	switch p.Advertise = p.Listen.Addr(); {
	case advertise != "":
		resolved, err := resolveHost(advertise)
		if p.Advertise = resolved.Addr(); err == nil && p.Advertise.IsUnspecified() {
			err = errors.New("others cannot connect to that")
		}
		if err != nil {
			return Place{}, fmt.Errorf("cannot advertise %s: %w", advertise, err)
		}
	case p.Advertise.IsUnspecified():
		p.Guessed = true
		p.Advertise, err = choose()
	}
	return p, err
}

// LocateToward is Locate for a member that joins others. By default it listens on a free port of the host to advertise,
// or of the interface that leads to them. If it needs that route, it fails until one of their addresses resolves.
func LocateToward(ctx context.Context, listen, advertise string, join []string) (Place, error) {
	toward := func() (netip.Addr, error) { return Toward(ctx, join) }
	if listen == "" {
		local, ours := OwnAddress(advertise)
		if !ours {
			var err error
			if local, err = toward(); err != nil {
				return Place{}, err
			}
		}
		listen = net.JoinHostPort(local.String(), "0")
	}
	return Locate(listen, advertise, toward)
}

// LoopbackName returns the name that the place was given, if that has become a loopback address
// without saying so. Debian, for one, resolves a machine's own name to 127.0.1.1.
func (p Place) LoopbackName() (string, bool) {
	_, notAnAddress := netip.ParseAddr(strings.Trim(p.host, "[]"))
	return p.host, p.Advertise.IsLoopback() && notAnAddress != nil && p.host != "" && !strings.Contains(strings.ToLower(p.host), "localhost")
}

func resolveHost(host string) (netip.AddrPort, error) {
	return Resolve(net.JoinHostPort(strings.Trim(host, "[]"), "0"))
}

// OwnAddress returns a host's address, if that is one of this machine's and not, say, a gateway's that forwards to it.
func OwnAddress(host string) (netip.Addr, bool) {
	resolved, err := resolveHost(host)
	if err != nil || resolved.Addr().IsUnspecified() {
		return netip.Addr{}, false
	}
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(resolved))
	return resolved.Addr(), err == nil && conn.Close() == nil
}

// FirstAddress returns the first address of this host that is not loopback or link-local, IPv4 before IPv6.
func FirstAddress() (netip.Addr, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return netip.Addr{}, err
	}
	first := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	for _, address := range addresses {
		prefix, err := netip.ParsePrefix(address.String())
		if ip := prefix.Addr(); err == nil && ip.IsGlobalUnicast() && (first.IsLoopback() || first.Is6() && ip.Is4()) {
			first = ip
		}
	}
	return first, nil
}

// Check refuses a place that strangers could reach without a secret, or that cannot be listened on.
func (p Place) Check(secret []byte) error {
	if len(secret) == 0 && !p.Listen.Addr().IsLoopback() {
		return fmt.Errorf("listening on %s, beyond loopback, needs a secret: set %s to what \"lockstep secret\" prints", p.Listen.Addr(), SecretVariable)
	}
	if p.Listen.Addr().Zone() != "" || p.Advertise.Zone() != "" { // memberlist would listen on every interface
		return fmt.Errorf("cannot listen on %s as %s: gossip cannot carry the zone of a link-local address", p.Listen.Addr(), p.Advertise)
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(p.Listen))
	if err != nil {
		return fmt.Errorf("cannot listen on %s: %w", p.Listen, err)
	}
	return errors.Join(listener.Close(), CheckSecret(secret))
}

// ListenTCP listens on another port of the place, or any for 0, and returns where others reach that.
func (p Place) ListenTCP(port uint16) (net.Listener, netip.AddrPort, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(p.Listen.Addr(), port)))
	if err != nil {
		return nil, netip.AddrPort{}, err
	}
	bound, _ := listener.Addr().(*net.TCPAddr)
	return listener, netip.AddrPortFrom(p.Advertise, bound.AddrPort().Port()), nil
}
