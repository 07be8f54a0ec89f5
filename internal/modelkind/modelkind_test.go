package modelkind_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/modelkind"
	"github.com/lockstep/lockstep/model"
)

type keys struct {
	Widths []int
	Rate   float64
}

func TestAKindBuildsFromItsDefaultsOrFromStoredKeys(t *testing.T) {
	var got keys
	kind := modelkind.New("mine", keys{Widths: []int{3}, Rate: 0.5}, func(_ model.Blueprint, k keys) (model.Network, error) {
		got = k
		return model.Network{}, nil
	})
	changed, err := kind.Defaults()
	require.NoError(t, err)
	changed.(*keys).Widths[0] = 9

	_, err = kind.Build(model.Blueprint{}, nil)
	require.NoError(t, err)
	assert.Equal(t, keys{Widths: []int{3}, Rate: 0.5}, got)

	_, err = kind.Build(model.Blueprint{}, []byte(`{"Widths": [4, 5]}`))
	require.NoError(t, err)
	assert.Equal(t, keys{Widths: []int{4, 5}}, got, "a key that a run has not stored is zero, whatever its default is now")

	_, err = kind.Build(model.Blueprint{}, []byte(`{"Depth": 2}`))
	assert.ErrorContains(t, err, `unknown field "Depth"`)
}

func TestAKindThatCannotWorkSaysWhy(t *testing.T) {
	for want, kind := range map[string]modelkind.Kind[model.Blueprint, model.Network]{
		"must come from NewKind": {},
		"has no build function":  modelkind.New[keys, model.Blueprint, model.Network]("mine", keys{}, nil),
		"must be a struct":       modelkind.New("mine", 3, func(model.Blueprint, int) (model.Network, error) { return model.Network{}, nil }),
	} {
		_, err := kind.Defaults()
		assert.ErrorContains(t, err, want)
		_, err = kind.Build(model.Blueprint{}, nil)
		assert.ErrorContains(t, err, want)
	}
}
