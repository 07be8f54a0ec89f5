package train_test

import (
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/train"
)

func TestARowHasTheSameBitsAloneInABatchAndOnManyGoroutines(t *testing.T) {
	model, err := train.Load(trainOnFruit(t.TempDir()))
	require.NoError(t, err)
	rows := make([]map[string]string, 300)
	for i := range rows {
		rows[i] = map[string]string{"grams": strconv.Itoa(i), "colour": []string{"red", "green", "blue"}[i%3]}
	}
	together, warnings, err := model.Predict(rows...)
	require.NoError(t, err)
	assert.Len(t, warnings, 1)
	assert.NotEqual(t, together[0], together[3])

	var callers sync.WaitGroup
	for i, row := range rows {
		callers.Go(func() {
			alone, _, err := model.Predict(row)
			assert.NoError(t, err)
			assert.Equal(t, together[i:i+1], alone)
		})
	}
	callers.Wait()
}
