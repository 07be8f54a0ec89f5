//go:build slow

package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

func referenceJob(t *testing.T) string {
	if _, err := os.Stat("/usr/share/datasets/fashion-mnist"); err != nil {
		testbed.Skip(t, "it needs Debian's dataset-fashion-mnist")
	}
	job, err := filepath.Abs("../../../examples/fashion-mnist.toml")
	require.NoError(t, err)
	return job
}

func TestSlowTheReferenceJobLearnsFashionMNIST(t *testing.T) {
	done := newFolder(t).run("train", referenceJob(t), "--workers", "2", "--json").Done()
	t.Log(done.Metrics, done.Hash)
	assert.Equal(t, 5*118, done.Step, "five epochs of 60,000 rows in batches of 512")
	assert.GreaterOrEqual(t, done.Metrics["validation/accuracy"], 0.865)
}
