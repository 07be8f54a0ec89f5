//go:build slow

package cli_test

import (
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

var finishedAllReduce = regexp.MustCompile(`finished an all-reduce" step=\d+ workers=(\d+)`)

func TestSlowSixtyFourWorkerProcessesGiveTheHashOfOne(t *testing.T) {
	// 64 workers all-reduce from 2 MiB of gradient.
	for name, c := range map[string]struct {
		hidden    string
		allReduce bool
	}{"through the coordinator": {"[16]", false}, "by all-reduce": {"[720,720]", true}} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			train := []string{
				"train", "--json", "--set", "replicas=64", "--set", "batch=128", "--set", "steps=10",
				"--set", "optimizer.kind=sgd", "--set", "model.hidden=" + c.hidden,
			}
			want := f.run(train...).Done().Hash
			crowd := f.run(append(train, "--workers", "64", "--log-level", "debug")...)
			assert.Equal(t, want, crowd.Done().Hash)

			joined := map[string]bool{}
			for _, e := range crowd.Events("worker_joined") {
				joined[e.Name] = true
			}
			assert.Len(t, joined, 64)
			assert.Empty(t, crowd.Events("worker_left"))
			// Where 65 processes starve on a few cores, some miss a step's deadline and others do their work.
			allTookPart := func(e testbed.Event) bool { return e.Workers == 64 }
			assert.True(t, slices.ContainsFunc(crowd.Events("step"), allTookPart), crowd.Stdout())

			largest := 0
			for _, match := range finishedAllReduce.FindAllStringSubmatch(crowd.Stderr, -1) {
				workers, err := strconv.Atoi(match[1])
				require.NoError(t, err)
				largest = max(largest, workers)
			}
			if c.allReduce {
				assert.Equal(t, 64, largest, "the workers of the largest all-reduce")
			} else {
				assert.Zero(t, largest)
			}
		})
	}
}
