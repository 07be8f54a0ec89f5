package transport

import (
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
)

// A Copy is a worker's stream that brings a copy of the state, or asks for one. Whoever takes it must close it.
// The worker can still read what was written before that.
type Copy struct {
	ID      protocol.CopyID
	Fetches bool
	Stream  *Stream
}

// Copies are the streams that workers open for copies of the state.
func (s *Server) Copies() <-chan Copy { return s.copies }

// Open serves one stream. Its blocked reads and writes end when Open returns.
func (s *Server) Open(call pb.Coordinator_OpenServer) error {
	stream := newStream(call.Context())
	defer stream.Close()
	stream.ReadWriter = wire.AsBytes(call)
	opening, err := wire.ReadOpening(stream)
	if err != nil {
		return err
	}
	if _, err := stream.Write([]byte{sendBytes}); err != nil {
		return err
	}
	switch opening.Purpose {
	case wire.Echo:
		echoBack(stream)
	case wire.Mirror:
		s.config.Mirror(stream)
	case wire.SendCopy, wire.FetchCopy:
		select {
		case s.copies <- Copy{ID: opening.Copy, Fetches: opening.Purpose == wire.FetchCopy, Stream: stream}:
			<-stream.ctx.Done()
		case <-stream.ctx.Done():
		}
	}
	return nil
}
