package testbed

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
)

// Hosts are network namespaces on a private bridge, numbered from 1. They are removed when the test ends.
type Hosts struct {
	Folder
	name string
}

// NewHosts makes so many hosts, which run their programs in the folder.
func (f Folder) NewHosts(count int) Hosts {
	f.T.Helper()
	NeedRoot(f.T, "ip")
	h := Hosts{f, "lockstep-" + strings.ToLower(rand.Text()[:8])}
	f.Run(Path("testbeds/netns-up.sh"), "start", h.name, strconv.Itoa(count))
	f.T.Cleanup(func() { f.Run(Path("testbeds/netns-up.sh"), "stop", h.name) })
	return h
}

// Namespace is a host's, for the ip command.
func (h Hosts) Namespace(host int) string { return fmt.Sprint(h.name, "-", host) }

// Switch is the namespace of the bridge br0, whose port to host 1 is p1, and so on.
func (h Hosts) Switch() string { return h.name + "-sw" }

// Address is a host's on its interface eth0.
func (Hosts) Address(host int) string { return fmt.Sprint("10.77.0.", host) }

// On starts a program on a host.
func (h Hosts) On(host int, program string, args ...string) *Process {
	h.T.Helper()
	return h.Start("ip", append([]string{"netns", "exec", h.Namespace(host), program}, args...)...)
}
