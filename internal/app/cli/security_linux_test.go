package cli_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

func scrape(t *testing.T, address string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", nil)
	require.NoError(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { assert.NoError(t, response.Body.Close()) }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Contains(t, string(body), "lockstep_step")
	return string(body)
}

// Not parallel, so that no other test takes the port between its choice and its use.
func TestASecretShowsNowhere(t *testing.T) {
	const secret = "XYLOPHONE-QUARTZ-7351-JIGSAW"
	f, address := newSmallJob(t).with("LOCKSTEP_SECRET="+secret), testbed.FreeAddress(t)
	training := f.start("train", "job.toml", "--set", "steps=100000000", "--run", "run", "--json", "--log-level", "debug", "--metrics", address)
	arguments, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", training.Next("worker_joined").PID))
	require.NoError(t, err)
	training.Next("step")
	sign, err := os.ReadFile(filepath.Join(f.Path, "run", "live.json"))
	require.NoError(t, err)
	shown := map[string]string{
		"arguments": string(arguments), "live.json": string(sign), "metrics": scrape(t, address), "status": f.run("status", "run", "--json").Stdout(),
	}
	training.Signal(training.Cmd.Process.Pid, syscall.SIGINT)
	o := training.Wait()
	shown["events"], shown["log"] = o.Stdout(), o.Stderr
	for _, format := range []string{"safetensors", "npz", "tensorboard"} {
		f.run("export", "run", "--format", format, "-o", "export."+format)
	}
	require.NoError(t, filepath.WalkDir(f.Path, func(path string, _ fs.DirEntry, err error) error {
		contents, _ := os.ReadFile(path) // a folder has none
		shown[path] = string(contents)
		return err
	}))
	for place, text := range shown {
		for _, form := range []string{secret, base64.RawStdEncoding.EncodeToString([]byte(secret)), hex.EncodeToString([]byte(secret))} {
			assert.False(t, strings.Contains(text, form), place) //nolint:testifylint // NotContains would print the whole file
		}
	}
}

func TestASecretFileMayHoldAnyBytes(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	f.Write("secret", "from \x00 a random \xff device")
	f.with("LOCKSTEP_SECRET_FILE=secret").run("train", "job.toml")
}

// Not parallel, for the same reason.
func TestStrangersOnEveryPortNeitherStopARunNorPileUp(t *testing.T) {
	f, metrics, coordinatorPort, workerPort := newSmallJob(t).with(withSecret), testbed.FreeAddress(t), testbed.FreeAddress(t), testbed.FreeAddress(t)
	port := func(address string) string { return strings.TrimPrefix(address, "127.0.0.1:") }
	coordinator := f.start("coordinator", "job.toml", "--run", "run", "--json", "--min-workers", "2", "--metrics", metrics, "--grpc-port", port(coordinatorPort))
	address := coordinator.Next("listening").Address
	worker := f.start("worker", "--join", address, "--grpc-port", port(workerPort))
	coordinator.Next("worker_joined")

	noise := rand.NewChaCha8([32]byte{})
	for target, owner := range map[string]*testbed.Process{metrics: coordinator, coordinatorPort: coordinator, workerPort: worker} {
		for i := range 1001 {
			conn, err := net.Dial("tcp", target)
			require.NoError(t, err)
			t.Cleanup(func() { _ = conn.Close() })
			if i%100 == 0 { // its end shows that all before it have been accepted
				_, _ = io.CopyN(conn, noise, 2000) // it may hang up at any point
				_, _ = io.Copy(io.Discard, conn)
			}
		}
		files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", owner.Cmd.Process.Pid))
		require.NoError(t, err)
		assert.Less(t, len(files), 700, "256 for each of two ports, and its own")
	}
	scrape(t, metrics)
	stranger := f.with("LOCKSTEP_SECRET=the secret of a stranger").start("worker", "--join", address, "--patience", "100ms").Wait()
	assert.Equal(t, 1, stranger.Status)

	f.run("worker", "--join", address)
	worker.Succeed()
	assert.Equal(t, f.run("train", "job.toml", "--json").Done().Hash, coordinator.Succeed().Done().Hash)
}
