package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/store"
)

func TestAdviceNamesBFloat16OnlyToAJobWithoutIt(t *testing.T) {
	assert.Equal(t, `a new run with a larger batch or with gradient_dtype = "bfloat16"`, adviceFor(store.Job{Program: "train", Settings: []byte(`{"batch":8}`)}).ExchangeRemedy)
	assert.Equal(t, "a new run with a larger batch", adviceFor(store.Job{Program: "train", Settings: []byte(`{"gradient_dtype":"bfloat16"}`)}).ExchangeRemedy)
}
