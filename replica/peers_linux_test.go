package replica

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/tensor"
)

func twoPeers(t *testing.T, socketDir string) (from, to *peers) {
	t.Helper()
	place, err := discovery.Locate("127.0.0.1:0", "", nil)
	require.NoError(t, err)
	start := func() *peers {
		p := newPeers(t.Context(), wire.Security{}, &pool.Buffers{})
		t.Cleanup(p.close)
		require.NoError(t, p.listen(place, 0, socketDir))
		return p
	}
	return start(), start()
}

func sharePacket(share *pb.Share, tensors Tensors) wire.Packet {
	return wire.Packet{Message: &pb.Message{Body: &pb.Message_Share{Share: share}}, Tensors: tensors}
}

func TestPeersInOneFolderGoOverToLending(t *testing.T) {
	dir, err := os.MkdirTemp("", "peers") //nolint:usetesting // a socket's path must be short
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	from, to := twoPeers(t, dir)
	if err := wire.CheckPledge(from.lender.Pledge()); err != nil {
		testbed.Skip(t, "this sandbox forbids reading another process's memory: "+err.Error())
	}
	for sent := 0; ; sent++ {
		require.Less(t, sent, 100_000, "the peer never asked to borrow")
		from.send(to.address, sharePacket(&pb.Share{}, Tensors{"x": tensor.Scalar(2.5)}))
		got := (<-to.mailbox).packet
		if len(got.GetShare().GetLent()) > 0 {
			assert.Positive(t, sent, "the first share cannot know that the peer can borrow")
			assert.Empty(t, got.Tensors)
			return
		}
		require.Contains(t, got.Tensors, "x")
	}
}

func TestAPeerOverTCPCannotHaveMemoryRead(t *testing.T) {
	from, to := twoPeers(t, "")
	tensors := Tensors{"x": tensor.Scalar(2.5)}
	from.send(to.address, sharePacket(&pb.Share{Pledge: from.lender.Pledge(), Lent: wire.Lend(tensors)}, nil))
	require.Error(t, (<-from.mailbox).err)
	assert.Empty(t, to.mailbox)
}
