package discovery

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
)

// Resolve turns HOST:PORT into an address to listen on. An empty host is every interface.
func Resolve(address string) (netip.AddrPort, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return netip.AddrPort{}, err
	}
	if resolved.IP == nil {
		resolved.IP = net.IPv4zero
	}
	return netip.AddrPortFrom(resolved.AddrPort().Addr().Unmap(), resolved.AddrPort().Port()), nil
}

// Toward returns this host's address on the route to the first of addresses
// that has one, which is where that member can reach us.
func Toward(addresses []string) (netip.Addr, error) {
	err := errors.New("no address to join")
	for _, address := range addresses {
		var remote netip.AddrPort
		if remote, err = Resolve(address); err != nil {
			continue
		}
		// Connecting a UDP socket picks a route, and sends nothing.
		var conn *net.UDPConn
		if conn, err = net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(remote)); err != nil {
			continue
		}
		local, parseErr := netip.ParseAddrPort(conn.LocalAddr().String())
		return local.Addr(), errors.Join(parseErr, conn.Close())
	}
	return netip.Addr{}, err
}

// join resolves names itself, so that they mean here what they meant to Toward.
func (m *Member) join(address string) error {
	remote, err := Resolve(address)
	if err == nil {
		_, err = m.list.Join([]string{remote.String()})
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // memberlist's own wrapper spans several lines
	}
	if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	return nil
}
