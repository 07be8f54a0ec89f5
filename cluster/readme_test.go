package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

func TestReplicasAddUp(t *testing.T) {
	program := func(replica.Spec) (replica.Program, error) {
		sum := tensor.Scalar(float32(0))
		return replica.Program{
			State: replica.Tensors{"sum": sum},
			Compute: func(c *replica.Context) error {
				c.Summary.In("demo").Scalar("id", float64(c.ID)) // kept on replica 0 alone
				c.Sum("ids", tensor.Scalar(float32(c.ID)))
				return nil
			},
			Apply: func(_ *replica.Context, total replica.Tensors) error {
				return tensor.AddInto(sum, sum, total["ids"])
			},
		}, nil
	}
	result, err := cluster.Run(t.Context(), cluster.Config{Workers: 3, Replicas: 8, Steps: 2}, program)
	require.NoError(t, err)
	require.Equal(t, tensor.Scalar(float32(56)).Bytes(), result.State["sum"].Bytes())
	require.Equal(t, []float64{0, 0}, result.Scalars("demo/id"))
}
