package wire

import (
	"io"

	"github.com/lockstep/lockstep/internal/network/sharedmem"
	"github.com/lockstep/lockstep/internal/protocol"
)

// Purpose is what a connection is for.
type Purpose int

// The purposes.
const (
	// Shards has a peer's messages of all-reduces follow.
	Shards Purpose = iota
	// Echo asks for every byte back, to measure the link.
	Echo
	// SendCopy has a copy of the state follow.
	SendCopy
	// FetchCopy asks for a copy of the state.
	FetchCopy
	// Mirror has the requests of a standby follow, which package mirror answers.
	Mirror
)

// An Opening begins every connection but a worker's link to the coordinator. One byte answers it.
type Opening struct {
	Purpose Purpose
	Copy    protocol.CopyID
	// Shared lets the receiver of Shards try whether it may read the sender's memory.
	Shared sharedmem.Ref
}

// WriteOpening writes an opening.
func WriteOpening(w io.Writer, opening Opening) error {
	frame, err := marshalShort(opening)
	if err == nil {
		_, err = w.Write(frame)
	}
	return err
}

// ReadOpening reads an opening, and nothing that follows it.
func ReadOpening(r io.Reader) (opening Opening, err error) {
	err = readShort(r, &opening)
	return opening, err
}
