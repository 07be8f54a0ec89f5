package pool

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABufferComesBackOnlyAfterItsLastHolder(t *testing.T) {
	var buffers Buffers
	lease := buffers.Lease()
	first := lease.Bytes(1000)
	lease.Retain().Release()
	assert.Nil(t, buffers.Lease().Recycled(1000))

	lease.Release()
	again := buffers.Lease().Recycled(990)
	require.Len(t, again, 990)
	assert.Same(t, &first[0], &again[0])
}

func TestIdleMemoryStaysBoundedWhenSizesKeepChanging(t *testing.T) {
	var buffers Buffers
	const largest = 1 << 20
	for size := largest; size > 0; size -= 997 {
		lease := buffers.Lease()
		require.Len(t, lease.Bytes(size), size)
		lease.Release()
		require.LessOrEqual(t, buffers.idleBytes, (idleLeases+1)*largest)
	}
}

func TestAHeldLeaseLastsAsLongAsItsHolder(t *testing.T) {
	var buffers Buffers
	inner, outer := buffers.Lease(), buffers.Lease()
	inner.Bytes(1000)
	outer.Hold(inner)
	inner.Release()
	assert.Nil(t, buffers.Lease().Recycled(1000))

	outer.Release()
	assert.NotNil(t, buffers.Lease().Recycled(1000))
}
