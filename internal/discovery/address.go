package discovery

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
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
	if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	if _, err = m.list.Join([]string{remote.String()}); err == nil {
		return nil
	}
	// memberlist's errors are text alone, in a wrapper that spans several lines.
	cause := strings.TrimPrefix(cmp.Or(errors.Unwrap(err), err).Error(), fmt.Sprintf("failed to join %s: ", remote))
	if strings.Contains(cause, "crypt") {
		cause = "the two sides do not have the same secret"
	}
	return fmt.Errorf("%s: %s", address, cause)
}
