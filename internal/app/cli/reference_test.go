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
	return exampleJob(t, "fashion-mnist.toml", "/usr/share/datasets/fashion-mnist", "dataset-fashion-mnist")
}

func referenceLanguageJob(t *testing.T) string {
	return exampleJob(t, "language.toml", "/usr/share/dictd/jargon.dict.dz", "dict-jargon")
}

func exampleJob(t *testing.T, name, data, debianPackage string) string {
	if _, err := os.Stat(data); err != nil {
		testbed.Skip(t, "it needs Debian's "+debianPackage)
	}
	job, err := filepath.Abs("../../../examples/" + name)
	require.NoError(t, err)
	return job
}

func TestSlowTheReferenceJobLearnsFashionMNIST(t *testing.T) {
	done := newFolder(t).run("train", referenceJob(t), "--workers", "2", "--json").Done()
	t.Log(done.Metrics, done.Hash)
	assert.Equal(t, 5*118, done.Step, "five epochs of 60,000 rows in batches of 512")
	assert.GreaterOrEqual(t, done.Metrics["validation/accuracy"], 0.865)
}

func TestSlowTheReferenceLanguageJobLearnsAsItsTwinDoes(t *testing.T) {
	const twinsLoss = 1.6124 // from bench/peers/transformer.py
	done := newFolder(t).run("train", referenceLanguageJob(t), "--workers", "2", "--json").Done()
	t.Log(done.Metrics, done.Hash)
	assert.InDelta(t, twinsLoss, done.Metrics["validation/loss"], 0.03)
}
