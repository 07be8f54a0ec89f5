//go:build testbeds && linux

// Package testbeds tests runs on hosts in network namespaces.
package testbeds

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// longSteps take over 90 s on throttled links, where a worker needs 0.3 s to send one gradient.
const longSteps = 320

func TestNetwork(t *testing.T) {
	testbed.NeedRoot(t, "ip", "tc", "nft", "unshare", "mount")
	binary := testbed.Build(t)
	short, long := newRecipe(t, binary, shortSteps, narrowWidth), newRecipe(t, binary, longSteps, narrowWidth)
	wide := newRecipe(t, binary, 2, 540) // one layer has 1.1 MiB

	// These only wait, so they need no place among the few tests that -parallel allows.
	var waiting sync.WaitGroup
	defer waiting.Wait()
	for name, test := range map[string]func(*testing.T){
		"WorkerIsCutOff":                    func(t *testing.T) { partition(long.on(t, 5), 3, 1) },
		"CoordinatorIsCutOff":               func(t *testing.T) { partition(long.on(t, 5), 1, 4) },
		"LinksAreSlow":                      func(t *testing.T) { linksAreSlow(wide.on(t, 3)) },
		"PacketsAreLost":                    func(t *testing.T) { packetsAreLost(short.on(t, 5)) },
		"CoordinatorAdvertisesADeadAddress": func(t *testing.T) { coordinatorAdvertisesInVain(short.on(t, 2)) },
	} {
		waiting.Go(func() { t.Run(name, test) })
	}

	for _, test := range []struct {
		name  string
		hosts int
		run   func(*cluster)
	}{
		{"WorkersStartBeforeTheCoordinatorAndItsName", 3, workersStartFirst},
		{"NameHasDeadAddressesFirst", 3, deadAddressesFirst},
		{"NameIsLoopbackOnItsOwnHost", 2, loopbackName},
		{"IPv6Alone", 4, ipv6Alone},
		{"IPv6WorkersJoinACoordinatorWithBothKinds", 3, bothKinds},
		{"TwoInterfaces", 3, twoInterfaces},
		{"FirewallAllowsFixedPortsAlone", 4, firewall},
		{"WorkerAdvertisesADeadAddress", 3, workerAdvertisesInVain},
		{"JoinAddressIsDead", 2, joinInVain},
		{"WorkersCannotReachEachOther", 5, workersApart},
		{"WorkerOnAThinLinkIsASpare", 3, thinLink},
		{"WorkerFetchesTheData", 2, workerFetches},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(short.on(t, test.hosts)) })
	}
	t.Run("SpareIsToldOfADeadAddress", func(t *testing.T) { spareOutOfReach(wide.on(t, 3)) })
}

func (c *cluster) startFourWorkers() {
	address := c.coordinate(4, "--listen", "0.0.0.0:7946")
	require.Equal(c.T, "10.77.0.1:7946", address)
	for host := 2; host <= 5; host++ {
		c.work(host, address)
	}
}

// partition drops all packets of a host for a minute, which costs the run some workers until it heals.
func partition(c *cluster, cutOff, lost int) {
	for host := 2; host <= 5; host++ {
		c.in(c.Namespace(host), "tc qdisc add dev eth0 root tbf rate 4mbit burst 64kb latency 500ms")
	}
	c.startFourWorkers()
	c.awaitStepOn(4)

	c.filter(fmt.Sprintf("iifname p%d drop", cutOff), fmt.Sprintf("oifname p%d drop", cutOff))
	minute := time.After(time.Minute)
	for range lost {
		c.coordinator.Next("worker_left")
	}
	if lost < 4 {
		c.awaitStepOn(4 - lost)
	}
	<-minute
	c.filter()
	for range lost {
		c.coordinator.Next("worker_joined")
	}
	c.awaitStepOn(4)

	for host := 2; host <= 5; host++ {
		c.in(c.Namespace(host), "tc qdisc del dev eth0 root")
	}
	c.finish()
}

// At 150 KB/s a gradient, and each tensor of the state, takes longer than the limit on silence.
func linksAreSlow(c *cluster) {
	address := c.coordinate(2, "--listen", "0.0.0.0:7946")
	for host := 2; host <= 3; host++ {
		c.in(c.Namespace(host), "tc qdisc add dev eth0 root tbf rate 1200kbit burst 16kb latency 100ms")
		c.work(host, address)
	}
	outcome := c.finish()
	assert.Empty(c.T, outcome.Events("worker_left"))
	assert.NotContains(c.T, outcome.Stderr, gaveUp)
}

func packetsAreLost(c *cluster) {
	c.filter("numgen random mod 100 < 5 counter drop")
	c.startFourWorkers()
	c.awaitStepOn(4)
	c.finish()
	assert.Regexp(c.T, "counter packets [1-9]", c.Run("ip", "netns", "exec", c.Switch(), "nft", "list", "ruleset").Stdout())
}

func workersStartFirst(c *cluster) {
	byName, byAddress := c.work(2, "first:7946"), c.work(3, "10.77.0.1:7946")
	assert.Contains(c.T, byName.Says("still looking"), "lookup first")
	assert.Contains(c.T, byAddress.Says("still looking"), "10.77.0.1:7946")
	c.Write("hosts", "10.77.0.1 first\n")
	c.coordinate(2, "--listen", "first:7946")
	c.finishByAllReduce()
}

// One dead address is on the right network, and for host 2 the very first is on another.
func deadAddressesFirst(c *cluster) {
	c.addBridge()
	c.addInterface(2, "10.88.0.2/24")
	c.addDeadAddress(1)
	c.Write("hosts", "10.88.0.1 first\n10.77.0.9 first\n10.77.0.1 first\n")
	c.work(2, "first:7946")
	c.work(3, "first:7946")
	c.coordinate(2, "--listen", "10.77.0.1:7946")
	c.finishByAllReduce()
}

// Debian gives a host's own name the address 127.0.1.1.
func loopbackName(c *cluster) {
	c.Write("hosts", "127.0.1.1 first\n")
	address := c.coordinate(2, "--listen", "0.0.0.0:7946")
	c.work(1, "first:7946")
	c.work(2, address)
	c.finishByAllReduce()
}

func ipv6Alone(c *cluster) {
	for host := 1; host <= 4; host++ {
		c.removeIPv4(host)
		c.addIPv6(host)
	}
	c.Write("hosts", "10.77.0.1 first\nfd77::1 first\nfd77::4 fourth\n")
	require.Equal(c.T, "[fd77::1]:7946", c.coordinate(3, "--listen", "[::]:7946"))
	c.work(2, "[fd77::1]:7946", "--listen", "[::]:7946")
	c.work(3, "first:7946")
	c.work(4, "[fd77::2]:7946", "--listen", "[::]:0", "--advertise", "fourth")
	c.finishByAllReduce()
}

func bothKinds(c *cluster) {
	c.addIPv6(1)
	c.coordinate(2, "--listen", "[::]:7946")
	for host := 2; host <= 3; host++ {
		c.removeIPv4(host)
		c.addIPv6(host)
		c.work(host, "[fd77::1]:7946")
	}
	c.finishByAllReduce()
}

// The first network is only good for joining.
func twoInterfaces(c *cluster) {
	c.addBridge()
	for host := 1; host <= 3; host++ {
		c.addInterface(host, fmt.Sprintf("10.88.0.%d/24", host))
	}
	c.filter("ip daddr 10.77.0.1 tcp dport 7946 accept", "ip saddr 10.77.0.1 tcp sport 7946 accept", `iifname "p*" drop`)
	require.Equal(c.T, "10.88.0.1:7946", c.coordinate(2, "--listen", "0.0.0.0:7946", "--advertise", "10.88.0.1"))
	c.work(2, "10.77.0.1:7946", "--advertise", "10.88.0.2")
	c.work(3, "10.77.0.1:7946", "--advertise", "10.88.0.3", "--listen", "0.0.0.0:0")
	c.finishByAllReduce()
}

func firewall(c *cluster) {
	c.filter("tcp dport { 7946, 7947 } accept", "tcp sport { 7946, 7947 } accept", "udp sport 7946 udp dport 7946 accept", "ether type ip counter drop")
	ports := []string{"--listen", "0.0.0.0:7946", "--grpc-port", "7947"}
	c.coordinate(3, ports...)
	for host := 2; host <= 4; host++ {
		c.work(host, c.Address(host-1)+":7946", ports...)
	}
	c.finishByAllReduce()
	assert.Contains(c.T, c.Run("ip", "netns", "exec", c.Switch(), "nft", "list", "ruleset").Stdout(), "counter packets 0 ")
}

// addDeadAddress gives a host the address 10.77.0.9, and drops what is sent to it.
func (c *cluster) addDeadAddress(host int) {
	c.in(c.Namespace(host), "ip address add 10.77.0.9/24 dev eth0")
	c.filter("ip daddr 10.77.0.9 drop")
}

func coordinatorAdvertisesInVain(c *cluster) {
	c.addDeadAddress(1)
	c.coordinate(1, "--listen", "0.0.0.0:7946", "--advertise", "10.77.0.9", "--grpc-port", "7947")
	// This is long enough for gossip to take the coordinator for dead.
	w := c.work(2, "10.77.0.1:7946", "--patience", "12s")
	assert.Contains(c.T, w.Says("still looking"), "10.77.0.9:7947")
	assert.Contains(c.T, w.Says("no coordinator for"), "10.77.0.9:7947")
	w.end(1)
	require.NoError(c.T, c.coordinator.Cmd.Process.Kill())
	assert.Regexp(c.T, `a worker cannot reach.*10\.77\.0\.9:7947`, c.coordinator.Wait().Stderr)
}

func workerAdvertisesInVain(c *cluster) {
	c.addDeadAddress(3)
	address := c.coordinate(2, "--listen", "0.0.0.0:7946")
	c.work(2, address)
	w := c.work(3, address, "--advertise", "10.77.0.9", "--grpc-port", "7947")
	assert.Regexp(c.T, `keeps failing.*10\.77\.0\.9:7947`, c.finish().Stderr)
	assert.Regexp(c.T, `no other worker has reached.*10\.77\.0\.9:7947`, w.end(0))
}

func joinInVain(c *cluster) {
	c.addDeadAddress(1)
	log := c.work(2, "10.77.0.9:7946", "--patience", "1s").end(1)
	assert.Contains(c.T, log, "10.77.0.9:7946: no answer")
}

func workersApart(c *cluster) {
	c.filter("iifname != p1 oifname != p1 drop")
	c.startFourWorkers()
	c.awaitStepOn(4)
	log := c.finish().Stderr
	assert.Regexp(c.T, `keeps failing.*cannot reach 10\.77\.0\.[2-5]:`, log)
	assert.LessOrEqual(c.T, strings.Count(log, gaveUp), triesInVain, "few steps wait for an all-reduce:\n%s", log)
}

func thinLink(c *cluster) {
	c.in(c.Namespace(3), "tc qdisc add dev eth0 root tbf rate 10mbit burst 64kb latency 20ms")
	address := c.coordinate(2, "--listen", "0.0.0.0:7946", "--no-spares=false")
	c.work(2, address)
	assert.Regexp(c.T, `its link carries [\d.]+ Mbit/s`, c.work(3, address).Says("this worker is a spare"))
	for _, step := range c.finish().Events("step") {
		assert.Equal(c.T, 1, step.Workers)
	}
}

func spareOutOfReach(c *cluster) {
	c.addDeadAddress(3)
	c.in(c.Namespace(2), "ip route add unreachable 10.77.0.9")
	for host := 2; host <= 3; host++ { // so that the way through the coordinator is clearly a loss
		c.in(c.Namespace(host), "tc qdisc add dev eth0 root tbf rate 200mbit burst 256kb latency 20ms")
	}
	address := c.coordinate(2, "--listen", "0.0.0.0:7946", "--no-spares=false")
	c.work(2, address)
	c.work(3, address, "--advertise", "10.77.0.9", "--grpc-port", "7947")
	assert.Regexp(c.T, `cannot reach each other.*10\.77\.0\.9:7947`, c.finish().Stderr)
}

func workerFetches(c *cluster) {
	address := c.coordinate(1, "--listen", "0.0.0.0:7946")
	c.Folder = c.With("HIDE_DATA=1")
	c.work(2, address)
	c.finish()
	cached, err := filepath.Glob(filepath.Join(c.Path, "cache/lockstep/inputs/*"))
	require.NoError(c.T, err)
	assert.NotEmpty(c.T, cached)
}
