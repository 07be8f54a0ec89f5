package transport

import (
	"os"
	"testing"

	"github.com/lockstep/lockstep/internal/network/sharedmem"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPeersInOneFolderShareMemoryUntilTheAllReduceEnds(t *testing.T) {
	if err := helloGuard.Share(nil).Read(nil); err != nil {
		testbed.Skip(t, "this sandbox forbids reading another process's memory: "+err.Error())
	}
	dir, err := os.MkdirTemp("", "peers") //nolint:usetesting // a socket's path must be short
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	from, to := startPeer(t, "the secret of this test", dir), startPeer(t, "the secret of this test", dir)
	data, got := []byte("shard"), make([]byte, 5)
	require.Nil(t, from.Send(to.Address(), shard(0, data)))
	span := wire.SpanOf((<-to.Arrivals()).(workerstate.FromPeer).Message)
	assert.Empty(t, span.Data)
	require.NoError(t, span.Shared.Read(got))
	assert.Equal(t, data, got)

	from.EndAllReduce(false)
	assert.ErrorIs(t, span.Shared.Read(got), sharedmem.ErrRevoked)
}
