package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/train"
)

func TestItLearnsTheDigitsWithTheSameBitsUnderFaults(t *testing.T) {
	kind := train.KindOf(kind)
	job, _, err := train.ReadJob("", []string{"model.kind=residual", "model.width=32", "epochs=8"}, kind)
	require.NoError(t, err)

	calm, err := cluster.Run(t.Context(), cluster.Config{Job: job}, train.Factory(kind))
	require.NoError(t, err)
	assert.Greater(t, calm.Metrics["validation/accuracy"], 0.93)

	faults := []cluster.Fault{cluster.KillHost(0, 10), cluster.AddWorker(20)}
	shaken, err := cluster.Run(t.Context(), cluster.Config{Job: job, Workers: 3, Faults: faults}, train.Factory(kind))
	require.NoError(t, err)
	assert.Equal(t, calm.WeightsSHA256, shaken.WeightsSHA256)
}
