package sharedmem

import (
	"bytes"
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReaderGetsTheBytesUntilTheyAreRevoked(t *testing.T) {
	guard, want := NewGuard(), bytes.Repeat([]byte("shard"), 100_001)
	if err := guard.Share(nil).Read(nil); err != nil {
		testbed.Skip(t, "this sandbox forbids reading another process's memory: "+err.Error())
	}
	ref, got := guard.Share(want), make([]byte, len(want))
	require.NoError(t, ref.Read(got))
	assert.True(t, bytes.Equal(want, got))

	guard.Revoke()
	require.ErrorIs(t, ref.Read(got), ErrRevoked)
	require.NoError(t, guard.Share(want).Read(got))
}

func TestMemoryThatIsNotThereIsAnError(t *testing.T) {
	ref := NewGuard().Share(make([]byte, 4))
	ref.Address = 8
	require.ErrorContains(t, ref.Read(make([]byte, 4)), "reading the memory of process")
}
