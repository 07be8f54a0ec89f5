package report

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

func TestTensorsPrintExactlyInEveryDType(t *testing.T) {
	for want, x := range map[string]tensor.Tensor{
		"uint64 [] [18446744073709551615]": tensor.Scalar[uint64](math.MaxUint64),
		"int64 [] [-9223372036854775807]":  tensor.Scalar[int64](-math.MaxInt64),
		"bool [] [true]":                   tensor.Scalar(true),
		"float16 [] [0.5]":                 tensor.Scalar(tensor.NewF16(0.5)),
		`complex128 [] [[1,"-Infinity"]]`:  tensor.Scalar(complex(1, math.Inf(-1))),
	} {
		value, err := summary.TensorValue(x)
		require.NoError(t, err)
		assert.Equal(t, want, forPeople(value))
		assert.True(t, json.Valid(appendValueJSON(nil, value)), want)
	}
}

func TestTextInJSONIsInertAndReadsBack(t *testing.T) {
	const text = "\"\\\n\x00\x1b\x7f\u009b\u202e\U000e0001</script>größe 🙂"
	encoded := appendStringJSON(nil, text)
	assert.Equal(t, string(encoded), Printable(string(encoded)))
	assert.NotContains(t, string(encoded), "<")
	var back string
	require.NoError(t, json.Unmarshal(encoded, &back))
	assert.Equal(t, text, back)
}

func TestTheListOfTagsCutsALongValue(t *testing.T) {
	line := strings.Repeat("é", listedRunes)
	assert.Equal(t, line, shorten(line))
	assert.Equal(t, line+"…", shorten(line+"é"))
}
