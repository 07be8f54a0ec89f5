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

// TestSlowMutationsAreCaught builds a state machine with one line changed, and expects a seed to fail.
func TestSlowMutationsAreCaught(t *testing.T) {
	for name, mutation := range map[string]struct{ file, right, wrong, want string }{
		"late partials count":              {"planner/round.go", " && m.Stamp.Round == p.round.number && w.applied == p.run.committed", "", "computed from the wrong state"},
		"laggards are still sent":          {"planner/round.go", "p.dropLaggards(r.bytes)", "", "is unbounded"},
		"followers are never let go":       {"planner/membership.go", "p.dropIfHopeless(w, totalBytes)", "", "is unbounded"},
		"joiners outlive their feeds":      {"planner/membership.go", " || follower.loading || len(follower.feed.backlog) > 0", "", "the run does not end"},
		"rollbacks race the disk":          {"planner/restore.go", "if c.upload != nil {", "if false {", "a rollback began during a checkpoint"},
		"old leaders admit any worker":     {"succession/succession.go", " && c.term <= m.self.Term.Number", "", "the fence is broken"},
		"claims forget the workers' terms": {"succession/succession.go", "highest = max(highest, c.term)", "_ = c", "the run does not end"},
		"absent workers are not awaited":   {"planner/restore.go", " || p.awaitsAbsent()", "", "steps are lost"},
		"lost terms pass for absent":       {"workerstate/allreduce.go", " || message.Sequence != a.received[from]", "", "the total on"},
		"any round's shards count":         {"workerstate/allreduce.go", " || message.Stamp != a.stamp", "", "computed from the wrong state"},
	} {
		t.Run(name, func(t *testing.T) {
			original, err := filepath.Abs(filepath.Join("..", mutation.file))
			require.NoError(t, err)
			source, err := os.ReadFile(original)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), mutation.right), "the line to change has moved")

			mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			require.NoError(t, os.WriteFile(mutant, []byte(strings.Replace(string(source), mutation.right, mutation.wrong, 1)), 0o600))
			replacements, err := json.Marshal(map[string]map[string]string{"Replace": {original: mutant}})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(overlay, replacements, 0o600))

			output, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-run", "^TestSeeds", ".", "-seeds", "2000").CombinedOutput()
			require.Error(t, err)
			require.Contains(t, string(output), mutation.want)
		})
	}
}
