package fit

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIDsAreLimitedByTheirSavedSize(t *testing.T) {
	for _, id := range []string{"7", "é", "<a&b>", "\"\\\t\x01\u2028"} {
		once, err := json.Marshal(id)
		require.NoError(t, err)
		twice, err := json.Marshal(string(once) + ",")
		require.NoError(t, err)
		assert.GreaterOrEqual(t, savedSize(id), len(twice)-len(`""`), id)
	}
	half := idSet{bytes: maxIDBytes / 2}
	profiles := []*profile{{name: "a", ids: half}, {name: "b", ids: half}}
	require.NoError(t, checkIDSizes(profiles))
	profiles[0].ids.add("7")
	assert.ErrorContains(t, checkIDSizes(profiles), `column "b": the table's different IDs take more than 90 MB`)
}
