//go:build testbeds && linux

package kubernetes_test

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// A pod is one that the Job controller made. The test is its scheduler and its kubelet.
type pod struct {
	object
	*testbed.Process
	n       namespace
	host    int
	volumes map[string]string // folders of this machine, by name
}

// schedule waits for a new pod with a container of that name, and gives it a host. It is not ready, and nothing runs in it yet.
func (n namespace) schedule(container string) *pod {
	n.T.Helper()
	n.cluster.lastHost++
	require.LessOrEqual(n.T, n.cluster.lastHost, hostCount)
	p := &pod{n: n, host: n.cluster.lastHost, volumes: map[string]string{}}
	p.object = n.await("pods", func(o object) bool {
		return o.Spec.Containers[0].Name == container && o.Spec.NodeName == ""
	})
	n.post(p.Metadata.Name, "binding", map[string]any{"apiVersion": "v1", "kind": "Binding", "target": map[string]string{"name": "node"}})
	p.report(map[string]any{"phase": "Running", "podIP": p.address(), "podIPs": []map[string]string{{"ip": p.address()}}})
	return p
}

func (p *pod) address() string { return p.n.Address(p.host) }

func (p *pod) report(status map[string]any) {
	p.n.T.Helper()
	p.n.kubectl("patch", "pod", p.Metadata.Name, "--subresource=status", "--type=merge", "-p", p.n.encode(map[string]any{"status": status}))
}

// publish does the work of the cluster's DNS: a headless Service's name stands for its endpoints that count as ready.
// These must be the pod and the others.
func (p *pod) publish(others ...*pod) {
	p.n.T.Helper()
	wanted := []string{p.address()}
	for _, other := range others {
		wanted = append(wanted, other.address())
	}
	slices.Sort(wanted)
	slice := p.n.await("endpointslices", func(o object) bool {
		var ready []string
		for _, endpoint := range o.Endpoints {
			if endpoint.Conditions.Ready {
				ready = append(ready, endpoint.Addresses[0])
			}
		}
		slices.Sort(ready)
		return len(o.Endpoints) == len(wanted) && slices.Equal(ready, wanted)
	})
	var entries strings.Builder
	for _, address := range wanted {
		fmt.Fprintln(&entries, address, slice.Metadata.Labels["kubernetes.io/service-name"])
	}
	require.NoError(p.n.T, os.WriteFile(filepath.Join(p.n.etc, "hosts"), []byte(entries.String()), 0o644))
}

// start runs the container's command, with its environment alone, as its user, in a read-only root that holds
// only the image and the mounts. The mounts are private to the process.
func (p *pod) start(moreArgs ...string) *pod {
	t, image, c := p.n.T, p.n.cluster.image, p.Spec.Containers[0]
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.Chmod(root, 0o755))
	require.NoError(t, os.Link(image.binary, filepath.Join(root, image.path)))
	script := fmt.Sprintf("mount --bind -o ro %q %[1]q\n", root)
	mount := func(folder, path, mode string) {
		require.NoError(t, os.MkdirAll(filepath.Join(root, path), 0o755))
		script += fmt.Sprintf("mount --bind -o %s %q %q\n", mode, folder, filepath.Join(root, path))
	}
	mount(p.n.etc, "/etc", "ro")
	for _, v := range p.Spec.Volumes {
		p.volumes[v.Name] = p.provide(v)
	}
	for _, m := range c.VolumeMounts {
		mount(p.volumes[m.Name], m.MountPath, map[bool]string{true: "ro", false: "rw"}[m.ReadOnly])
	}

	fields := map[string]string{"metadata.name": p.Metadata.Name, "status.podIP": p.address()}
	var env, references []string
	for _, variable := range c.Env {
		if variable.ValueFrom != nil {
			variable.Value = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
		env = append(env, variable.Name+"="+variable.Value)
		references = append(references, "$("+variable.Name+")", variable.Value)
	}
	require.Empty(t, c.Command, "the image's entry point is used")
	command := slices.Concat(image.entrypoint, c.Args, moreArgs)
	for i, word := range command {
		command[i] = strings.NewReplacer(references...).Replace(word)
	}

	chroot, err := exec.LookPath("chroot")
	require.NoError(t, err)
	user := p.Spec.SecurityContext
	p.Process = p.n.On(p.host, "unshare", slices.Concat(
		[]string{"--mount", "sh", "-ec", script + `exec env -i "$@"`, "sh"}, env,
		[]string{chroot, fmt.Sprintf("--userspec=%d:%d", user.RunAsUser, user.RunAsGroup), fmt.Sprint("--groups=", user.FSGroup), root},
		command)...)
	return p
}

// provide makes a volume's folder, which is root's and open to the pod's fsGroup.
func (p *pod) provide(v volume) string {
	t := p.n.T
	t.Helper()
	folder := t.TempDir()
	switch {
	case v.PersistentVolumeClaim != nil:
		p.n.kubectl("get", "persistentvolumeclaim", v.PersistentVolumeClaim.ClaimName)
		folder = p.n.disks[v.PersistentVolumeClaim.ClaimName]
	case v.ConfigMap != nil:
		for name, content := range p.n.get("configmap", v.ConfigMap.Name).Data {
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
		}
	case v.Secret != nil:
		for name, encoded := range p.n.get("secret", v.Secret.SecretName).Data {
			content, err := base64.StdEncoding.DecodeString(encoded)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, os.FileMode(v.Secret.DefaultMode)))
		}
	default:
		require.NotNil(t, v.EmptyDir, v.Name)
	}
	p.n.Run("chgrp", "-R", strconv.Itoa(p.Spec.SecurityContext.FSGroup), folder)
	require.NoError(t, os.Chmod(folder, 0o770))
	return folder
}

// evict asks the API server to, as a drain does.
func (p *pod) evict() {
	p.n.T.Helper()
	p.n.post(p.Metadata.Name, "eviction", map[string]any{"apiVersion": "policy/v1", "kind": "Eviction"})
}

func (p *pod) awaitDeletion() {
	p.n.T.Helper()
	p.n.await("pod/"+p.Metadata.Name, func(o object) bool { return o.Metadata.DeletionTimestamp != "" })
}

// terminate waits until the pod is being deleted, and stops it.
func (p *pod) terminate() testbed.Outcome {
	p.n.T.Helper()
	p.awaitDeletion()
	require.NoError(p.n.T, p.Cmd.Process.Signal(syscall.SIGTERM))
	return p.finish(143)
}

// finish waits for the container to exit with a status, and tells the API server.
func (p *pod) finish(status int) testbed.Outcome {
	p.n.T.Helper()
	outcome, c := p.Wait(), p.Spec.Containers[0]
	if end, _ := p.Cmd.ProcessState.Sys().(syscall.WaitStatus); end.Signaled() {
		outcome.Status = 128 + int(end.Signal()) // as a container runtime reports it
	}
	require.Equal(p.n.T, status, outcome.Status, outcome.Stderr)
	p.report(map[string]any{
		"phase": map[bool]string{true: "Succeeded", false: "Failed"}[status == 0],
		"containerStatuses": []map[string]any{{
			"name": c.Name, "image": c.Image, "state": map[string]any{"terminated": map[string]int{"exitCode": status}},
		}},
	})
	return outcome
}

// checkProbes makes each of the container's probes from another host.
func (p *pod) checkProbes() {
	t, c := p.n.T, p.Spec.Containers[0]
	t.Helper()
	require.NotNil(t, c.ReadinessProbe)
	for _, probe := range []*probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		switch {
		case probe == nil:
		case probe.TCPSocket != nil:
			require.NoError(t, p.dial(probe.TCPSocket.Port).Close())
		default:
			conn := p.dial(probe.HTTPGet.Port)
			_, err := fmt.Fprintf(conn, "GET %s HTTP/1.0\r\n\r\n", probe.HTTPGet.Path)
			require.NoError(t, err)
			response, err := http.ReadResponse(bufio.NewReader(conn), nil)
			require.NoError(t, err)
			require.Equal(t, http.StatusOK, response.StatusCode)
			require.NoError(t, cmp.Or(response.Body.Close(), conn.Close()))
		}
	}
	for _, port := range c.Ports {
		if port.Protocol == "TCP" {
			require.NoError(t, p.dial(port.Name).Close())
		}
	}
}

// dial connects from the control host to a named port of the pod.
func (p *pod) dial(name string) (conn net.Conn) {
	t, ports := p.n.T, p.Spec.Containers[0].Ports
	t.Helper()
	i := slices.IndexFunc(ports, func(p port) bool { return p.Name == name })
	require.GreaterOrEqual(t, i, 0, "no port is named %s", name)
	network, err := os.Open("/run/netns/" + p.n.Namespace(controlHost))
	require.NoError(t, err)
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that no other goroutine finds itself on that host
		err := unix.Setns(int(network.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			conn, err = net.Dial("tcp", net.JoinHostPort(p.address(), strconv.Itoa(ports[i].ContainerPort)))
		}
		done <- err
	}()
	require.NoError(t, cmp.Or(<-done, network.Close()))
	return conn
}
