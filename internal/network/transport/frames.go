package transport

import (
	"sync"

	"google.golang.org/grpc/mem"
)

// frameBytes is the size of the HTTP/2 frames that a chunk arrives in.
const frameBytes = 16 << 10

var frames = sync.Pool{New: func() any { return new(make([]byte, frameBytes)) }}

// framePool lends gRPC its receive buffers without clearing each first, as its own pool does.
type framePool struct{}

func (framePool) Get(n int) *[]byte {
	if n > frameBytes || n <= frameBytes/4 { // a window full of small frames must not take sixteen times its size
		return mem.DefaultBufferPool().Get(n)
	}
	frame, _ := frames.Get().(*[]byte)
	*frame = (*frame)[:n]
	return frame
}

func (framePool) Put(buffer *[]byte) {
	if cap(*buffer) == frameBytes {
		frames.Put(buffer)
	} else {
		mem.DefaultBufferPool().Put(buffer)
	}
}
