//go:build testbeds && linux

package kubernetes_test

import (
	"debug/elf"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// An image is what the Dockerfile's last stage would hold.
type image struct {
	binary     string // on this machine
	path       string // in the image
	user       string
	entrypoint []string
}

// buildImage runs the Dockerfile's build command on the files that .dockerignore lets through.
func buildImage(t *testing.T) image {
	t.Helper()
	context := testbed.NewFolder(t)
	for line := range strings.Lines(read(t, testbed.Path(".dockerignore"))) {
		if name, allowed := strings.CutPrefix(strings.TrimSpace(line), "!"); allowed {
			context.Run("cp", "-r", testbed.Path(name), name)
		}
	}
	dockerfile := read(t, "Dockerfile")
	find := func(pattern string) []string {
		match := regexp.MustCompile("(?m)^" + pattern + "$").FindStringSubmatch(dockerfile)
		require.NotNil(t, match, pattern)
		return match[1:]
	}
	require.Contains(t, read(t, testbed.Path("go.mod")), "\ngo "+find(`FROM golang:(\S+) AS build`)[0]+".")
	context.Run("sh", "-c", find(`RUN (.*go build .*)`)[0])

	copied := find(`COPY --from=build ` + find(`WORKDIR (\S+)`)[0] + `/(\S+) (\S+)`)
	built := image{binary: filepath.Join(context.Path, copied[0]), path: copied[1], user: find(`USER (\S+)`)[0]}
	require.NoError(t, json.Unmarshal([]byte(find(`ENTRYPOINT (.*)`)[0]), &built.entrypoint))

	binary, err := elf.Open(built.binary)
	require.NoError(t, err)
	require.Nil(t, binary.Section(".interp"), "the binary must be static")
	require.NoError(t, binary.Close())
	return built
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
