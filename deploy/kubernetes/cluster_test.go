//go:build testbeds && linux

package kubernetes_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

const (
	// controlHost runs the API server, whose ports are thus private. The later hosts are for pods.
	controlHost = 1
	hostCount   = 27
	// watchLimit only turns a hang into a failure.
	watchLimit = 90 * time.Second
)

// A cluster is a real API server with its controllers, and hosts that stand in for pods.
type cluster struct {
	hosts    testbed.Hosts
	state    string
	image    image
	lastHost int
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	testbed.NeedRoot(t, "etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "openssl", "unshare", "chroot")
	c := &cluster{hosts: testbed.NewFolder(t).NewHosts(hostCount), state: t.TempDir(), lastHost: controlHost}
	script := testbed.Path("testbeds/kube-up.sh")
	t.Cleanup(func() { c.hosts.Run(script, "stop", c.state) })
	c.hosts.On(controlHost, script, "start", c.state).Succeed()
	c.image = buildImage(t)
	return c
}

// A namespace enforces the "restricted" Pod Security level. Its folder holds a user's copy of the kustomization.
type namespace struct {
	testbed.Hosts
	cluster *cluster
	name    string
	disk    string            // stands in for the volume
	disks   map[string]string // that and the standby's, by claim
	etc     string            // every pod's /etc
}

func (c *cluster) newNamespace(t *testing.T, name string) namespace {
	t.Helper()
	n := namespace{Hosts: c.hosts, cluster: c, name: name, disk: t.TempDir(), etc: t.TempDir()}
	n.disks = map[string]string{"lockstep": n.disk, "lockstep-standby": t.TempDir()}
	n.Folder = testbed.NewFolder(t)
	manifests, err := filepath.Glob("*.yaml")
	require.NoError(t, err)
	for _, file := range append(manifests, "job.toml") {
		n.Write(file, read(t, file))
	}
	n.Write("secret.txt", n.Run(c.image.binary, "secret").Stdout()+"\n")
	require.NoError(t, os.Chmod(n.etc, 0o755))

	n.kubectl("create", "namespace", name)
	// A Job is only warned about; enforcement meets its pods.
	n.kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	n.await("serviceaccounts", func(object) bool { return true })
	return n
}

func (n namespace) startKubectl(args ...string) *testbed.Process {
	n.T.Helper()
	return n.On(controlHost, "kubectl", slices.Concat([]string{
		"--kubeconfig", filepath.Join(n.cluster.state, "kubeconfig"), "--cache-dir", filepath.Join(n.cluster.state, "cache"),
		"--namespace", n.name,
	}, args)...)
}

func (n namespace) kubectl(args ...string) string {
	n.T.Helper()
	return n.startKubectl(args...).Succeed().Stdout()
}

func (n namespace) apply(args ...string) *testbed.Process {
	n.T.Helper()
	return n.startKubectl(append([]string{"apply", "--validate=strict", "--warnings-as-errors"}, args...)...)
}

func (n namespace) get(args ...string) (o object) {
	n.T.Helper()
	require.NoError(n.T, json.Unmarshal([]byte(n.kubectl(append([]string{"get", "-o", "json"}, args...)...)), &o))
	return o
}

// await watches objects, from their present state on, until one is as wanted.
func (n namespace) await(what string, wanted func(object) bool) object {
	n.T.Helper()
	// A watch of one object by its name drops the first event, and with it any change since the object was read.
	kind, selector := what, ""
	if before, name, isOne := strings.Cut(what, "/"); isOne {
		kind, selector = before, "metadata.name="+name
	}
	watch := n.startKubectl("get", kind, "--field-selector", selector, "--watch", "-o", "json")
	defer func() { _ = watch.Cmd.Process.Kill() }()
	require.NoError(n.T, watch.Pipe.SetReadDeadline(time.Now().Add(watchLimit)))
	for decoder := json.NewDecoder(watch.Pipe); ; {
		var o object
		require.NoError(n.T, decoder.Decode(&o), "watching %s", what)
		if wanted(o) {
			return o
		}
	}
}

// post sends an object to a part of a pod, as a scheduler or a drain does.
func (n namespace) post(pod, part string, body map[string]any) {
	n.T.Helper()
	body["metadata"] = map[string]string{"name": pod}
	n.Write("request.json", n.encode(body))
	n.kubectl("create", "--raw", "/api/v1/namespaces/"+n.name+"/pods/"+pod+"/"+part, "-f", "request.json")
}

func (n namespace) encode(value map[string]any) string {
	n.T.Helper()
	encoded, err := json.Marshal(value)
	require.NoError(n.T, err)
	return string(encoded)
}
