package discovery

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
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

// resolveAll returns every address of HOST:PORT.
func resolveAll(ctx context.Context, address string) ([]netip.AddrPort, error) {
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := net.DefaultResolver.LookupPort(ctx, "tcp", service)
	if err != nil {
		return nil, err
	}
	ips := []net.IPAddr{{IP: net.IPv4zero}}
	if host != "" {
		ips, err = net.DefaultResolver.LookupIPAddr(ctx, host)
	}
	var all []netip.AddrPort
	for _, ip := range ips {
		resolved := (&net.TCPAddr{IP: ip.IP, Zone: ip.Zone, Port: port}).AddrPort()
		all = append(all, netip.AddrPortFrom(resolved.Addr().Unmap(), resolved.Port()))
	}
	return all, err
}

// Toward returns this host's address on the route to addresses, which is where their members can
// reach us. If the routes differ it takes one on which a member answers, and fails while none does.
func Toward(ctx context.Context, addresses []string) (netip.Addr, error) {
	if len(addresses) == 0 {
		return netip.Addr{}, errors.New("no address to join")
	}
	var (
		routed   []netip.AddrPort
		locals   []netip.Addr
		failures error
	)
	for _, address := range addresses {
		remotes, err := resolveAll(ctx, address)
		failures = chain(failures, err)
		for _, remote := range remotes {
			local, err := localEnd(ctx, "udp", remote) // this picks a route, and sends nothing
			if failures = chain(failures, err); err == nil {
				routed, locals = append(routed, remote), append(locals, local)
			}
		}
	}
	switch len(slices.Compact(locals)) {
	case 0:
		return netip.Addr{}, failures
	case 1:
		return locals[0], nil
	}
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	return firstToWork(routed, func(remote netip.AddrPort) (netip.Addr, error) { return localEnd(ctx, "tcp", remote) })
}

func localEnd(ctx context.Context, network string, remote netip.AddrPort) (netip.Addr, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, remote.String())
	if err != nil {
		return netip.Addr{}, err
	}
	local, err := netip.ParseAddrPort(conn.LocalAddr().String())
	return local.Addr(), errors.Join(err, conn.Close())
}

// firstToWork tries all addresses at once, and does not wait for the rest when one has worked.
func firstToWork[T any](remotes []netip.AddrPort, try func(netip.AddrPort) (T, error)) (none T, failures error) {
	type outcome struct {
		value T
		err   error
	}
	outcomes := make(chan outcome, len(remotes))
	for _, remote := range remotes {
		go func() {
			value, err := try(remote)
			outcomes <- outcome{value, err}
		}()
	}
	for range remotes {
		o := <-outcomes
		if o.err == nil {
			return o.value, nil
		}
		failures = chain(failures, o.err)
	}
	return none, failures
}

// chain is [errors.Join] on one line.
func chain(first, second error) error {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	default:
		return fmt.Errorf("%w; %w", first, second)
	}
}
