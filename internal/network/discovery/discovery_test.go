package discovery

import (
	"errors"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience outlasts memberlist's full exchange of state, which repairs lost gossip.
const patience = 90 * time.Second

func start(t *testing.T, config Config) *Member {
	t.Helper()
	if !config.Listen.IsValid() {
		config.Listen = netip.MustParseAddrPort("127.0.0.1:0")
	}
	config.Advertise = config.Listen.Addr()
	m, err := Start(config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, m.Close()) })
	return m
}

func await(t *testing.T, m *Member, done func() bool) {
	t.Helper()
	timeout := time.After(patience)
	for !done() {
		select {
		case <-m.Changed():
		case <-timeout:
			t.Fatalf("%s still knows only %v", m.Address(), m.Coordinators())
		}
	}
}

// others are the names of the other members.
func others(m *Member) (names []string) {
	for _, node := range m.list.Members() {
		if node.Name != m.Name() {
			names = append(names, node.Name)
		}
	}
	return names
}

func awaitMember(t *testing.T, m, other *Member) {
	t.Helper()
	require.Eventually(t, func() bool { return slices.Contains(others(m), other.Name()) }, patience, time.Millisecond)
}

func awaitCoordinator(t *testing.T, m *Member) Coordinator {
	t.Helper()
	await(t, m, func() bool { return len(m.Coordinators()) > 0 })
	return m.Coordinators()[0]
}

func TestCoordinatorIsFoundThroughAnyMember(t *testing.T) {
	secret := []byte("of any length")
	coordinator := start(t, Config{Run: "run", Port: 7001, Secret: secret})
	previous := coordinator
	for range 3 {
		worker := start(t, Config{Secret: secret})
		worker.Join([]string{"no port", worker.Address(), previous.Address()})
		found := awaitCoordinator(t, worker)
		found.meta = meta{}
		assert.Equal(t, Coordinator{Name: coordinator.Name(), Run: "run", Address: "127.0.0.1:7001", Gossip: coordinator.Address()}, found)
		previous = worker
	}
}

func TestWorkersMayStartBeforeTheCoordinator(t *testing.T) {
	first, second := start(t, Config{}), start(t, Config{})
	require.NoError(t, second.join(first.Address()))
	assert.Empty(t, second.Coordinators())

	coordinator := start(t, Config{Run: "run"})
	coordinator.Join([]string{first.Address()})
	assert.Equal(t, coordinator.Name(), awaitCoordinator(t, first).Name)
	assert.Equal(t, coordinator.Name(), awaitCoordinator(t, second).Name)
}

func TestJoinCanBeTriedAgain(t *testing.T) {
	worker, gone := start(t, Config{}), start(t, Config{})
	require.NoError(t, gone.Close())
	worker.Join([]string{gone.Address()})
	require.Eventually(t, func() bool { return !errors.Is(worker.JoinError(), errNoAnswer) }, patience, time.Millisecond)
	assert.ErrorContains(t, worker.JoinError(), gone.Address())
	assert.NotContains(t, worker.JoinError().Error(), "\n")

	coordinator := start(t, Config{Run: "run", Place: Place{Listen: netip.MustParseAddrPort(gone.Address())}})
	worker.Join([]string{gone.Address()})
	assert.Equal(t, coordinator.Name(), awaitCoordinator(t, worker).Name)
	require.Eventually(t, func() bool { return worker.JoinError() == nil }, patience, time.Millisecond)
}

func TestRestartedCoordinatorComesFirst(t *testing.T) {
	worker, old := start(t, Config{}), start(t, Config{Run: "run"})
	require.NoError(t, worker.join(old.Address()))
	require.NoError(t, old.Close())

	restarted := start(t, Config{Run: "run"})
	restarted.Join([]string{worker.Address()})
	await(t, worker, func() bool {
		return slices.ContainsFunc(worker.Coordinators(), func(c Coordinator) bool { return c.Name == restarted.Name() })
	})
	assert.Equal(t, restarted.Name(), worker.Coordinators()[0].Name)
}

func TestWrongSecretIsKeptOut(t *testing.T) {
	for _, secrets := range [][2]string{{"right", "wrong"}, {"right", ""}, {"", "needless"}} {
		coordinator := start(t, Config{Run: "run", Secret: []byte(secrets[0])})
		worker := start(t, Config{Secret: []byte(secrets[1])})
		err := worker.join(coordinator.Address())
		assert.EqualError(t, err, coordinator.Address()+": the two sides do not have the same secret", secrets)
		assert.Empty(t, worker.Coordinators(), secrets)
		assert.Empty(t, others(coordinator), secrets)
	}
}

func TestTwoRunsRefuseToMerge(t *testing.T) {
	ours, theirs := start(t, Config{Run: "ours"}), start(t, Config{Run: "theirs"})
	worker := start(t, Config{})
	require.NoError(t, worker.join(ours.Address()))
	worker.Follow("ours")

	assert.ErrorContains(t, ours.join(theirs.Address()), "another run")
	assert.ErrorContains(t, worker.join(theirs.Address()), "another run")
	assert.Equal(t, []string{ours.Name()}, others(worker))
	assert.Empty(t, others(theirs))
}

func TestWorkerThatKnowsTwoRunsDoesNotIntroduceThem(t *testing.T) {
	ours, theirs := start(t, Config{Run: "ours"}), start(t, Config{Run: "theirs"})
	bridge := start(t, Config{})
	require.NoError(t, bridge.join(ours.Address()))
	require.NoError(t, bridge.join(theirs.Address()))
	require.Len(t, bridge.Coordinators(), 2)
	bridge.Follow("ours")
	assert.Len(t, bridge.Coordinators(), 1)

	// The bridge gossips about the marker along with the other coordinator.
	marker := start(t, Config{})
	require.NoError(t, marker.join(bridge.Address()))
	awaitMember(t, ours, marker)
	assert.NotContains(t, others(ours), theirs.Name())

	follower := start(t, Config{})
	follower.Follow("ours")
	assert.NoError(t, follower.join(ours.Address()))
}

func TestBusyPortIsNamed(t *testing.T) {
	taken := start(t, Config{}).Address()
	_, err := Start(Config{Place: Place{Listen: netip.MustParseAddrPort(taken)}})
	assert.ErrorContains(t, err, "cannot listen on "+taken)
}

func TestResolve(t *testing.T) {
	for address, want := range map[string]string{"127.0.0.1:80": "127.0.0.1:80", ":80": "0.0.0.0:80", "[::1]:0": "[::1]:0"} {
		got, err := Resolve(address)
		require.NoError(t, err)
		assert.Equal(t, want, got.String())
	}
	for _, address := range []string{"127.0.0.1", "127.0.0.1:70000"} {
		_, err := Resolve(address)
		assert.Error(t, err, address)
	}
}

func TestTowardTakesTheFirstAddressWithARoute(t *testing.T) {
	local, err := Toward(t.Context(), []string{"no port", start(t, Config{}).Address()})
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1", local.String())

	_, err = Toward(t.Context(), []string{"no port"})
	assert.ErrorContains(t, err, "missing port")
	_, err = Toward(t.Context(), nil)
	assert.Error(t, err)
}

func TestJoinErrorNamesEveryAddressUntilOneAnswers(t *testing.T) {
	worker, other := start(t, Config{}), start(t, Config{})
	worker.Join([]string{"one", "two"})
	assert.Regexp(t, "^one: .*; two: ", worker.JoinError())

	worker.Join([]string{"one", other.Address()})
	require.Eventually(t, func() bool { return worker.JoinError() == nil }, patience, time.Millisecond)
}

func TestLinkLocalAddressIsRefused(t *testing.T) {
	place, err := Locate("[fe80::1%eth0]:0", "", nil)
	require.NoError(t, err)
	assert.ErrorContains(t, place.Check([]byte("of sixteen bytes")), "link-local")
}

func TestCoordinatorHearsThatItIsOutOfReach(t *testing.T) {
	heard := make(chan struct{})
	coordinator, worker := start(t, Config{Run: "run", OnUnreached: func() { close(heard) }}), start(t, Config{})
	worker.SetUnreached(coordinator.Name())
	require.NoError(t, worker.join(coordinator.Address()))
	require.NoError(t, worker.join(coordinator.Address()))
	select {
	case <-heard:
	case <-time.After(patience):
		t.Fatal("it has not")
	}
}

func TestOnlyANameThatHidesLoopbackMisleads(t *testing.T) {
	for host, want := range map[string]bool{"node1": true, "localhost": false, "ip6-localhost": false, "127.0.1.1": false, "[::1]": false, "": false} {
		_, misleads := Place{Advertise: netip.MustParseAddr("127.0.1.1"), host: host}.LoopbackName()
		assert.Equal(t, want, misleads, host)
	}
	_, misleads := Place{Advertise: netip.MustParseAddr("10.0.0.1"), host: "node1"}.LoopbackName()
	assert.False(t, misleads)
}
