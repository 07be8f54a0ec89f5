package discovery

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

var errNoAnswer = errors.New("no answer")

// These are causes of a failed join that waiting does not cure.
var (
	ErrAnotherRun    = errors.New("it belongs to another run")
	ErrAnotherSecret = errors.New("the two sides do not have the same secret")
)

// attempt is the state of joining one HOST:PORT.
type attempt struct {
	underWay bool
	err      error // of the last that ended
}

// Join tries each address once, in the background. Call it again on a timer:
// memberlist neither retries a join nor heals a long partition.
func (m *Member) Join(addresses []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.attempts, func(address string, _ *attempt) bool { return !slices.Contains(addresses, address) })
	for _, address := range addresses {
		a := cmp.Or(m.attempts[address], &attempt{err: fmt.Errorf("%s: %w", address, errNoAnswer)})
		if a.underWay || address == m.address {
			continue
		}
		a.underWay, m.attempts[address] = true, a
		go func() {
			err := m.join(address)
			m.mu.Lock()
			defer m.mu.Unlock()
			*a = attempt{err: err}
		}()
	}
}

// JoinError says what is wrong with each address of the last [Member.Join], or with only some, unless one has answered.
func (m *Member) JoinError(only ...string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var failures error
	for _, address := range slices.Sorted(maps.Keys(m.attempts)) {
		if len(only) > 0 && !slices.Contains(only, address) {
			continue
		}
		if m.attempts[address].err == nil {
			return nil
		}
		failures = chain(failures, m.attempts[address].err)
	}
	return failures
}

// join tries all of a name's addresses at once. memberlist would wait for each dead one in turn, and ask DNS in a way of its own.
func (m *Member) join(address string) error {
	remotes, err := resolveAll(m.transport.ctx, address)
	if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	// Joining ourselves always works, and would hide why the others do not.
	remotes = slices.DeleteFunc(remotes, func(remote netip.AddrPort) bool { return remote.String() == m.address })
	if len(remotes) == 0 {
		return fmt.Errorf("%s: it is this process", address)
	}
	if _, err := firstToWork(remotes, m.joinAt); err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	return nil
}

func (m *Member) joinAt(remote netip.AddrPort) (struct{}, error) {
	_, err := m.list.Join([]string{remote.String()})
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.entrance = remote
		return struct{}{}, nil
	}
	// memberlist's errors are text alone, in a wrapper that spans several lines.
	cause := strings.TrimPrefix(cmp.Or(errors.Unwrap(err), err).Error(), fmt.Sprintf("failed to join %s: ", remote))
	switch {
	case strings.Contains(cause, "crypt"):
		return struct{}{}, ErrAnotherSecret
	case strings.Contains(cause, ErrAnotherRun.Error()):
		return struct{}{}, ErrAnotherRun
	default:
		return struct{}{}, errors.New(cause)
	}
}
