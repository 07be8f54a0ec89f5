package wire

import (
	"bytes"
	"io"
	"runtime"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/tensor"
)

func TestBytesArriveWholeInPiecesOfAnySize(t *testing.T) {
	data, stream := bytes.Repeat([]byte("state"), PieceBytes), &tape{frames: [][]byte{{}}}
	for _, part := range [][]byte{data[:1], nil, data[1:]} {
		_, err := AsBytes(stream).Write(part)
		require.NoError(t, err)
	}
	got, err := io.ReadAll(iotest.HalfReader(AsBytes(stream)))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, got))
}

// fedTotal is an opening, and a total with a small tensor and one of this size.
func fedTotal(tb testing.TB, size int) (*bytes.Buffer, Payload) {
	tb.Helper()
	large, err := tensor.FromSlice(bytes.Repeat([]byte{7}, size))
	require.NoError(tb, err)
	var feed bytes.Buffer
	total := Payload{Tensors: map[string]tensor.Tensor{"small": tensor.Scalar(1.5), "large": large}}
	require.NoError(tb, WriteOpening(&feed, Opening{Purpose: FetchCopy, Copy: 9}))
	require.NoError(tb, Write(AsMessages(&feed), message(3, total)))
	return &feed, total
}

func TestAMessageTravelsOnAByteStream(t *testing.T) {
	feed, total := fedTotal(t, 2*chunkBytes+1)
	feed.WriteString("next")
	opening, err := ReadOpening(feed)
	require.NoError(t, err)
	assert.Equal(t, Opening{Purpose: FetchCopy, Copy: 9}, opening)
	got, err := Read(AsMessages(feed), &pool.Buffers{})
	require.NoError(t, err)
	for name, want := range total.Tensors {
		assert.True(t, bytes.Equal(want.Bytes(), PayloadOf(got).Tensors[name].Bytes()), name)
	}
	assert.Equal(t, "next", feed.String())
}

func FuzzReadFeed(f *testing.F) {
	feed, _ := fedTotal(f, maxInlineTensor+1)
	for _, seed := range []string{feed.String(), feed.String()[:100], "\xff\xff", "\x00\x01\xa0\xff\xff\xff\xff", "\x00\x01\xa0\x00\x40\x00\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		feed := bytes.NewBuffer(data)
		if _, err := ReadOpening(feed); err == nil {
			_, _ = Read(AsMessages(feed), &pool.Buffers{})
		}
		runtime.ReadMemStats(&after)
		require.LessOrEqual(t, after.TotalAlloc-before.TotalAlloc, AllocationBound(len(data)))
	})
}
