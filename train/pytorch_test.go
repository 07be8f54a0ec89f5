package train

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// The 37 rows do not divide among the 8 replicas. testdata/pytorch/record.py made the files.
func TestTenStepsStayWithPyTorch(t *testing.T) {
	const (
		job      = "steps=10 summaries.every.gradients=1 model.hidden=[6,5] data.train=testdata/pytorch/rows.csv data.validation_fraction=0 "
		classes  = "data.target=class data.columns.amount=ignore "
		sgd      = "optimizer={kind='sgd',lr=0.1,momentum=0.9,weight_decay=0.01} "
		adamw    = "optimizer={lr=0.02,weight_decay=0.1} "
		stepwise = "optimizer={schedule='step',step_size=4,gamma=0.5,clip_norm=0.1} "
	)
	for name, sets := range map[string]string{
		"sgd":        classes + sgd,
		"adamw":      classes + adamw,
		"weighted":   classes + sgd + stepwise + "loss.balance=true loss.class_weights.y=2.5",
		"regression": adamw + "data.target=amount data.columns.class=ignore optimizer.schedule=cosine",
	} {
		t.Run(name, func(t *testing.T) {
			prefix := "testdata/pytorch/" + name
			outcome := simulate(t, "", strings.Fields(job+sets+" model.init="+prefix+"-first.safetensors")...)
			content, err := os.ReadFile(prefix + "-last.safetensors")
			require.NoError(t, err)
			recorded, err := tensorio.ReadSafetensors(bytes.NewReader(content), int64(len(content)))
			require.NoError(t, err)
			require.Len(t, recorded.Tensors, 9)
			for key, value := range recorded.Tensors {
				want, err := tensor.ToSlice[float32](value)
				require.NoError(t, err)
				if _, got := series(outcome, key); got != nil {
					require.Len(t, got, len(want))
					assert.InDeltaSlice(t, want, got, 1e-4, key)
					continue
				}
				got, err := tensor.ToSlice[float32](outcome.State[key])
				require.NoError(t, err)
				assert.InDeltaSlice(t, want, got, 1e-4, key)
			}
		})
	}
}
