package serve_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func goCommand(t *testing.T, args ...string) string {
	output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	require.NoError(t, err, string(output))
	return string(output)
}

func TestItLinksNoNetworkCodeAndNoDatabase(t *testing.T) {
	packages := goCommand(t, "list", "-deps", ".", "../model")
	assert.Contains(t, packages, "lockstep/nn\n")
	assert.NotRegexp(t, `(?m)grpc|memberlist|bbolt|protobuf|^net$|htmlindex`, packages)
}

func TestItAddsAtMost5MBToABinary(t *testing.T) {
	size := func(name string) int64 {
		binary := filepath.Join(t.TempDir(), name)
		goCommand(t, "build", "-buildvcs=false", "-o", binary, "./testdata/"+name)
		info, err := os.Stat(binary)
		require.NoError(t, err)
		return info.Size()
	}
	hello, service := size("hello"), size("service")
	t.Logf("%d bytes with serve, and %d without", service, hello)
	assert.LessOrEqual(t, service-hello, int64(5_000_000))
}
