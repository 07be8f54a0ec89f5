package discovery

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func dial(t *testing.T, network, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial(network, address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// connect returns both ends of a connection. No memberlist serves the transport, so no timeout closes it.
func connect(t *testing.T, to *transport) (client, server net.Conn) {
	t.Helper()
	return dial(t, "tcp", netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(to.GetAutoBindPort())).String()), <-to.StreamCh()
}

func listen(t *testing.T) *transport {
	t.Helper()
	listening, err := newTransport(netip.MustParseAddrPort("127.0.0.1:0"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listening.Shutdown()) })
	return listening
}

func assertHungUp(t *testing.T, client net.Conn) {
	t.Helper()
	require.NoError(t, client.SetDeadline(time.Now().Add(patience)))
	_, err := client.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
}

func TestOldestConnectionMakesWayAndNoneOutlivesShutdown(t *testing.T) {
	listening := listen(t)
	oldest, _ := connect(t, listening)
	second, served := connect(t, listening)
	for range maxStreams - 1 {
		connect(t, listening)
	}
	assertHungUp(t, oldest)
	assert.NoError(t, served.SetDeadline(time.Time{}), "the second is still open")

	require.NoError(t, listening.Shutdown())
	assertHungUp(t, second)
}

func TestLargestConnectionMakesWay(t *testing.T) {
	listening := listen(t)
	bring := func(bytes int) (served net.Conn) {
		client, served := connect(t, listening)
		go func() { _, _ = client.Write(make([]byte, bytes)) }()
		_, err := io.CopyN(io.Discard, served, int64(bytes))
		require.NoError(t, err)
		return served
	}
	small, large, last := bring(100), bring(maxStreamBytes-100), bring(100)
	assert.NoError(t, small.SetDeadline(time.Time{}))
	require.ErrorIs(t, large.SetDeadline(time.Time{}), net.ErrClosed)
	assert.NoError(t, last.SetDeadline(time.Time{}))
}

func TestStrangersDoNotKeepAWorkerOut(t *testing.T) {
	const encrypted = 10 // memberlist's first byte of such a message, before its length
	secret := []byte("of any length")
	coordinator := start(t, Config{Run: "run", Secret: secret})
	noise, random := make([]byte, 1000), rand.NewChaCha8([32]byte{})
	for first := range 256 {
		_, _ = random.Read(noise)
		noise[0] = byte(first)
		for _, network := range []string{"tcp", "udp"} {
			conn := dial(t, network, coordinator.Address())
			_, _ = conn.Write(noise)
			require.NoError(t, conn.Close())
		}
	}
	boaster := dial(t, "tcp", coordinator.Address())
	_, err := boaster.Write(binary.BigEndian.AppendUint32([]byte{encrypted}, 20<<20))
	require.NoError(t, err)
	_, _ = boaster.Write(make([]byte, 19<<20))
	for range 1000 {
		dial(t, "tcp", coordinator.Address())
	}

	worker := start(t, Config{Secret: secret})
	require.NoError(t, worker.join(coordinator.Address()))
	assert.Len(t, worker.Coordinators(), 1)
	coordinator.transport.mu.Lock()
	defer coordinator.transport.mu.Unlock()
	assert.LessOrEqual(t, len(coordinator.transport.streams), maxStreams)
	assert.LessOrEqual(t, coordinator.transport.bytes, maxStreamBytes)
}
