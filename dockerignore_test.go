package lockstep_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheContainersBuildGetsEveryPackageOfTheCommand(t *testing.T) {
	ignore, err := os.ReadFile(".dockerignore")
	require.NoError(t, err)
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "./cmd/lockstep").Output()
	require.NoError(t, err)
	require.Contains(t, string(packages), module+"/")
	for _, pkg := range strings.Fields(string(packages)) {
		if inside, ours := strings.CutPrefix(pkg, module+"/"); ours {
			folder, _, _ := strings.Cut(inside, "/")
			assert.Contains(t, strings.Fields(string(ignore)), "!"+folder)
		}
	}
}
