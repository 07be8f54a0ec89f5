package coordinator

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/store"
)

// restore takes the run back to its last checkpoint, or to its start.
func (l *loop) restore(r planner.Restore) (err error) {
	file, again := l.coordinator.start, l.checkpoints.restored
	l.coordinator.start, l.checkpoints.restored = checkpointfile.File{}, true
	if file.File == nil {
		if file, _, err = l.checkpoints.folder.OpenNewest(); err != nil {
			return err
		}
	}
	l.copies.drop(l.checkpoints.restoring)
	if l.checkpoints.restoring = r.Copy; file.File != nil {
		l.offer(r.Copy, file, len(r.Members))
	}
	if file.Step != l.checkpoints.step {
		return fmt.Errorf("the checkpoint of step %d: %w; resume to go on from step %d", l.checkpoints.step, store.ErrCorrupt, file.Step+1)
	}
	if err := l.run.Rewind(file.Step); err != nil {
		return inStep(file.Step+1, err)
	}
	l.lastStep, l.step = finishedStep{}, step{number: file.Step + 1, began: time.Now()}
	l.meter.start(l.step.began)
	if again || file.Step > 0 || l.checkpoints.reopened {
		err = l.coordinator.announceAndStore(Event{Kind: Resumed, Step: file.Step, Reason: r.Reason})
	}
	l.workers.sendToEach(r.Members, protocol.Message{Stamp: r.Stamp, Body: protocol.Load{Step: file.Step, Copy: r.Copy}})
	return err
}

// offer sends a checkpoint's file to each of the members that asks for it, and then closes the file.
func (l *loop) offer(id protocol.CopyID, file checkpointfile.File, members int) {
	l.copies.start(id, 0, members, func(offered *stateCopy) {
		defer func() { _ = file.Close() }() // it was only read
		var sending sync.WaitGroup
		defer sending.Wait()
		for range members {
			stream, ok := next(offered, offered.fetchers)
			if !ok {
				return
			}
			sending.Go(func() {
				defer stream.Close()
				if err := sendFile(stream, file); err != nil {
					l.copies.tell(func() error { return fmt.Errorf("reading the checkpoint of step %d: %w", file.Step, err) })
				}
			})
		}
	})
}

// sendFile returns only the disk's errors.
func sendFile(stream *transport.Stream, file checkpointfile.File) error {
	contents, buffer := io.NewSectionReader(file, 0, file.Size), make([]byte, wire.PieceBytes)
	for left := file.Size; left > 0; left -= wire.PieceBytes {
		piece := buffer[:min(left, wire.PieceBytes)]
		if _, err := io.ReadFull(contents, piece); err != nil {
			return err
		}
		if _, err := stream.Write(piece); err != nil {
			return nil //nolint:nilerr // a worker reports the errors of its connection
		}
	}
	return nil
}
