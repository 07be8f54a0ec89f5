//go:build testbeds && linux

package testbeds

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// job is light, but with layers of narrowWidth its gradient of 151 KiB is all-reduced on up to four workers.
const job = `
replicas = 4
batch = 16
steps = %d

[data]
train = "data/table.csv"
target = "class"

[model]
kind = "mlp"
hidden = [%[2]d, %[2]d]
`

// onHost gives a program the folder's hosts file as its only source of names, and hides the data if asked.
const onHost = `
mount --bind hosts /etc/hosts
mount --bind nsswitch.conf /etc/nsswitch.conf
if [ -n "${HIDE_DATA:-}" ]; then mount -t tmpfs none data; fi
if [ "$2" = worker ]; then exec "$@" 2>&1; fi
exec "$@"
`

const (
	// gaveUp is in the coordinator's log for each all-reduce that failed.
	gaveUp = "gave up an all-reduce"
	// triesInVain is how often an all-reduce is tried in shortSteps if it never works, as its backoff doubles.
	triesInVain = 6
	shortSteps  = 100
	narrowWidth = 192
)

// A recipe is a job's length, and the hash that it ends on when nothing goes wrong.
type recipe struct {
	binary       string
	steps, width int
	hash         string
}

func newRecipe(t *testing.T, binary string, steps, width int) recipe {
	t.Helper()
	r := recipe{binary: binary, steps: steps, width: width}
	r.hash = r.folder(t).Run(binary, "train", "job.toml", "--workers", "1", "--threads", "1", "--json").Done().Hash
	return r
}

func (r recipe) folder(t *testing.T) testbed.Folder {
	t.Helper()
	f := testbed.NewFolder(t)
	var table strings.Builder
	table.WriteString("a,b,class\n")
	random := rand.New(rand.NewPCG(1, 2))
	for range 256 {
		a, b := random.Float64(), random.Float64()
		fmt.Fprintf(&table, "%.4f,%.4f,%t\n", a, b, a > b)
	}
	f.Write("data/table.csv", table.String())
	f.Write("job.toml", fmt.Sprintf(job, r.steps, r.width))
	f.Write("hosts", "")
	f.Write("nsswitch.conf", "hosts: files\n")
	return f.With("LOCKSTEP_SECRET=known to every host of the test", "XDG_CACHE_HOME="+filepath.Join(f.Path, "cache"))
}

// A cluster runs a recipe, with the coordinator on host 1.
type cluster struct {
	testbed.Hosts
	recipe
	coordinator *testbed.Process
	workers     []*worker
}

func (r recipe) on(t *testing.T, hosts int) *cluster {
	t.Helper()
	return &cluster{Hosts: r.folder(t).NewHosts(hosts), recipe: r}
}

func (c *cluster) start(host int, args ...string) *testbed.Process {
	c.T.Helper()
	return c.On(host, "unshare", slices.Concat([]string{"--mount", "sh", "-ec", onHost, "sh", c.binary}, args)...)
}

// coordinate starts the coordinator, and returns the address that it tells workers to join.
// The job is too light to gain from a second host, so spares are off unless the flags say otherwise.
func (c *cluster) coordinate(workers int, flags ...string) string {
	c.T.Helper()
	c.coordinator = c.start(1, slices.Concat([]string{
		"coordinator", "job.toml", "--run", "run", "--json", "--log-level", "debug", "--min-workers", strconv.Itoa(workers), "--no-spares",
	}, flags)...)
	return c.coordinator.Next("listening").Address
}

// A worker's log comes on its standard output.
type worker struct {
	*testbed.Process
	t *testing.T
}

func (c *cluster) work(host int, join string, flags ...string) *worker {
	c.T.Helper()
	p := c.start(host, slices.Concat([]string{"worker", "--join", join, "--threads", "1", "--name", fmt.Sprint("host-", host)}, flags)...)
	w := &worker{Process: p, t: c.T}
	c.workers = append(c.workers, w)
	return w
}

// end waits for the worker to exit with a status, and returns its whole log.
func (w *worker) end(status int) string {
	w.t.Helper()
	o := w.Wait()
	require.Equal(w.t, status, o.Status, o.Stdout())
	return o.Stdout()
}

// awaitStepOn waits for a step that so many workers computed.
func (c *cluster) awaitStepOn(workers int) {
	c.T.Helper()
	c.coordinator.Until("step", func(e testbed.Event) bool { return e.Workers == workers })
}

// finish checks that all end well, on the calm hash.
func (c *cluster) finish() testbed.Outcome {
	c.T.Helper()
	outcome := c.coordinator.Succeed()
	assert.Equal(c.T, c.hash, outcome.Done().Hash)
	for _, w := range c.workers {
		w.end(0)
	}
	return outcome
}

// finishByAllReduce is finish for workers that all reach each other.
func (c *cluster) finishByAllReduce() {
	c.T.Helper()
	log := c.finish().Stderr
	// A busy machine may be late for a few. Where a worker is out of reach, every try fails.
	assert.Less(c.T, strings.Count(log, gaveUp), triesInVain, log)
}

// in runs a command, whose words have no spaces, in a namespace.
func (c *cluster) in(namespace, command string) {
	c.T.Helper()
	c.Run("ip", append([]string{"netns", "exec", namespace}, strings.Fields(command)...)...)
}

// filter has the bridge apply nftables rules to IP packets, in place of any before.
func (c *cluster) filter(rules ...string) {
	c.T.Helper()
	c.Write("rules.nft", "flush ruleset\ntable bridge test {\nchain forward {\ntype filter hook forward priority 0\nether type arp accept\n"+strings.Join(rules, "\n")+"\n}\n}\n")
	c.in(c.Switch(), "nft -f rules.nft")
}

// addInterface gives a host an eth1 on a bridge apart from the first.
func (c *cluster) addInterface(host int, prefix string) {
	c.T.Helper()
	c.in(c.Switch(), fmt.Sprintf("ip link add q%d up master br1 type veth peer name eth1 netns %s", host, c.Namespace(host)))
	c.in(c.Namespace(host), "ip address add dev eth1 "+prefix)
	c.in(c.Namespace(host), "ip link set eth1 up")
}

func (c *cluster) addBridge() { c.in(c.Switch(), "ip link add br1 up type bridge") }

// addIPv6 gives a host the address fd77::HOST.
func (c *cluster) addIPv6(host int) {
	c.T.Helper()
	c.in(c.Namespace(host), fmt.Sprintf("ip address add fd77::%d/64 dev eth0 nodad", host))
}

func (c *cluster) removeIPv4(host int) { c.in(c.Namespace(host), "ip -4 address flush dev eth0") }
