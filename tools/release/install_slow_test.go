//go:build slow

package main

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// maxModuleBytes is far below Go's limit: each user downloads it, so data that is checked in by mistake should show.
const maxModuleBytes = 20 << 20

// plainGit keeps the user's settings, such as signing and hooks, out of a test's repositories.
var plainGit = []string{
	"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
	"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
}

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	out, err := output(dir, env, program, args...)
	require.NoError(t, err)
	return strings.TrimSpace(string(out))
}

func assertVersion(t *testing.T, program, commit string) {
	t.Helper()
	assert.Contains(t, run(t, t.TempDir(), nil, program, "--version"), commit[:12])
}

func assertTrains(t *testing.T, program string) {
	t.Helper()
	events := strings.Split(run(t, t.TempDir(), nil, program, "train", "--workers", "2", "--json"), "\n")
	var last struct {
		Event   string
		Metrics map[string]float64
	}
	require.NoError(t, json.Unmarshal([]byte(events[len(events)-1]), &last))
	assert.Equal(t, "done", last.Event)
	assert.Greater(t, last.Metrics["validation/accuracy"], 0.9)
}

// snapshot commits the checkout's files to a new repository, since the checkout's own may be shallow or on no branch.
func snapshot(t *testing.T) (repository, commit string) {
	repository = t.TempDir()
	git := func(args ...string) string {
		return run(t, testbed.Path("."), plainGit, "git", append([]string{"--git-dir", repository, "--work-tree", "."}, args...)...)
	}
	run(t, repository, plainGit, "git", "init", "--bare")
	git("add", "--all")
	git("commit", "--message", "The commit to install")
	commit = git("rev-parse", "HEAD")
	git("commit", "--allow-empty", "--message", "A later commit")
	return repository, commit
}

func TestSlowGoInstallWorksFromALocalGitURL(t *testing.T) {
	testbed.Need(t, "git")
	root, bin := testbed.Path("."), t.TempDir()
	repository, commit := snapshot(t)
	run(t, root, nil, "go", "mod", "download")
	env := append([]string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		"GOPRIVATE=" + path.Dir(module), "GONOPROXY=" + path.Dir(module), "GOBIN=" + bin,
		// Nothing leaves the machine, and the user's module cache is only read.
		"GIT_ALLOW_PROTOCOL=file", "GOSUMDB=off", "GOMODCACHE=" + t.TempDir(),
		"GOPROXY=file://" + run(t, root, nil, "go", "env", "GOMODCACHE") + "/cache/download",
		// With these, the dependencies are those that make build has compiled.
		"CGO_ENABLED=0", "GOFLAGS=-trimpath -modcacherw",
	}, plainGit...)

	run(t, t.TempDir(), env, "go", "install", module+"/cmd/...@"+commit)
	for _, program := range []string{"lockstep", "coordinator", "worker"} {
		assertVersion(t, filepath.Join(bin, program), commit)
	}
	assertTrains(t, filepath.Join(bin, "lockstep"))

	// Go has checked the names of the files in making the zip, but leaves some out in silence, such as links.
	var download struct{ Zip, Version string }
	require.NoError(t, json.Unmarshal([]byte(run(t, t.TempDir(), env, "go", "mod", "download", "-json", module+"@"+commit)), &download))
	info, err := os.Stat(download.Zip)
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(maxModuleBytes))
	t.Log("bytes in the module's zip:", info.Size())
	packed, err := zip.OpenReader(download.Zip)
	require.NoError(t, err)
	defer func() { assert.NoError(t, packed.Close()) }()
	embedded := strings.Fields(run(t, root, nil, "go", "list", "-f", "{{range .EmbedFiles}}{{$.ImportPath}}/{{.}} {{end}}", "./..."))
	require.NotEmpty(t, embedded)
	for _, name := range embedded {
		_, err := fs.Stat(packed, strings.Replace(name, module, module+"@"+download.Version, 1))
		assert.NoError(t, err)
	}
}
