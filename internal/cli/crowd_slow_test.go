//go:build slow

package cli_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/internal/testbed"
)

func TestSlowSixtyFourWorkerProcessesGiveTheHashOfOne(t *testing.T) {
	// 64 workers exchange directly from 2 MiB of gradient.
	for name, hidden := range map[string]string{"through the coordinator": "[16]", "by direct exchange": "[720,720]"} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			train := []string{
				"train", "--json", "--set", "replicas=64", "--set", "batch=128", "--set", "steps=10",
				"--set", "optimizer.kind=sgd", "--set", "model.hidden=" + hidden,
			}
			want := f.run(train...).Done().Hash
			crowd := f.run(append(train, "--workers", "64")...)
			assert.Equal(t, want, crowd.Done().Hash)

			joined := map[string]bool{}
			for _, e := range crowd.Events("worker_joined") {
				joined[e.Name] = true
			}
			assert.Len(t, joined, 64)
			// Where 65 processes starve on a few cores, some miss each step's deadline and others do their work.
			mostTookPart := func(e testbed.Event) bool { return e.Workers > 32 }
			assert.True(t, slices.ContainsFunc(crowd.Events("step"), mostTookPart), crowd.Stdout())
		})
	}
}
