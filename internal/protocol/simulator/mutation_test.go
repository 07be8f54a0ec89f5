//go:build slow

package simulator_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestSlowMutationsAreCaught builds the planner with one line changed, and expects a seed to fail.
func TestSlowMutationsAreCaught(t *testing.T) {
	for name, mutation := range map[string]struct{ file, right, wrong, want string }{
		"late partials count":     {"turn.go", " || e.Turn != p.committed+1 || owed < 0 || w.applied != p.committed", " || owed < 0", "computed from the wrong state"},
		"laggards are still sent": {"turn.go", "p.dropLaggards(p.turn.bytes)", "", "is unbounded"},
		"rollbacks race the disk": {"roster.go", "if len(p.checkpoints.writing) > 0 {", "if false {", "a rollback began during a checkpoint"},
	} {
		t.Run(name, func(t *testing.T) {
			original, err := filepath.Abs(filepath.Join("..", "planner", mutation.file))
			require.NoError(t, err)
			source, err := os.ReadFile(original)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), mutation.right), "the line to change has moved")

			mutant, overlay := filepath.Join(t.TempDir(), mutation.file), filepath.Join(t.TempDir(), "overlay.json")
			require.NoError(t, os.WriteFile(mutant, []byte(strings.Replace(string(source), mutation.right, mutation.wrong, 1)), 0o600))
			replacements, err := json.Marshal(map[string]map[string]string{"Replace": {original: mutant}})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(overlay, replacements, 0o600))

			output, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-run", "^TestSeeds", ".", "-seeds", "500").CombinedOutput()
			require.Error(t, err)
			require.Contains(t, string(output), mutation.want)
		})
	}
}
