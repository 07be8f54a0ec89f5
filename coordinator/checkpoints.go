package coordinator

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/store"
)

// checkpoints are written one after another, while steps go on.
type checkpoints struct {
	folder checkpointfile.Folder
	agreed chan<- *store.Result // has the upload under way listed, with a result if it is the final one
	step   int64                // of the last that is on disk
	result store.Result         // once the final one is

	reopened  bool            // the run has had workers under an earlier coordinator
	restored  bool            // an incarnation has begun
	restoring protocol.CopyID // of the file that it began with
}

// expectUpload writes a copy to the run's folder as it comes, and keeps the file until the planner saves or drops it.
func (l *loop) expectUpload(expected planner.ExpectUpload) {
	agreed := make(chan *store.Result, 1)
	l.checkpoints.agreed = agreed
	l.copies.start(expected.Copy, 1, 0, func(upload *stateCopy) {
		staged, err := l.stage(upload, expected.Step)
		if err != nil {
			l.copies.tell(func() error { return l.uploadFailed(expected, err) })
			return
		}
		defer staged.Discard()
		uploaded := planner.Uploaded{Copy: expected.Copy, Digest: staged.Contents().Digest}
		l.copies.tell(func() error { return l.handle(uploaded) })
		if result, ok := next(upload, agreed); ok {
			err := publish(staged, result)
			l.copies.tell(func() error { return l.checkpointSaved(expected.Step, result, err) })
		}
	})
}

func (l *loop) stage(upload *stateCopy, step int64) (checkpointfile.Staged, error) {
	stream, ok := next(upload, upload.senders)
	if !ok {
		return nil, &checkpointfile.StreamError{Err: upload.ctx.Err()}
	}
	defer stream.Close()
	staged, err := l.checkpoints.folder.Stage(stream)
	if err == nil && staged.Contents().Step != step {
		defer staged.Discard()
		return nil, fmt.Errorf("a worker sent the state after step %d", staged.Contents().Step)
	}
	return staged, err
}

// uploadFailed ends the run, unless only the connection has failed.
func (l *loop) uploadFailed(expected planner.ExpectUpload, err error) error {
	if _, ofStream := errors.AsType[*checkpointfile.StreamError](err); !ofStream {
		return inStep(expected.Step, err)
	}
	l.logger.Debug("an upload of the state broke off", "step", expected.Step, "reason", err)
	return l.handle(planner.UploadFailed{Copy: expected.Copy})
}

func (l *loop) save(save planner.Save) {
	var result *store.Result
	if save.Final {
		l.waiting.ending = true
		result = &store.Result{
			Step: l.step.number - 1, Stopped: l.lastStep.stopped, SamplesPerSecond: l.meter.samplesPerSecond(),
			Metrics: reduce.Metrics(save.State.Metrics, l.lastStep.points),
		}
	}
	l.publishStatus()
	l.checkpoints.agreed <- result
}

func publish(staged checkpointfile.Staged, result *store.Result) (err error) {
	if result != nil {
		if result.WeightsSHA256, err = staged.WeightsSHA256(); err != nil {
			return err
		}
	}
	return staged.Publish((*checkpointfile.Result)(result))
}

func (l *loop) checkpointSaved(step int64, result *store.Result, err error) error {
	if err != nil {
		return inStep(step, err)
	}
	if l.checkpoints.step = step; result != nil {
		l.checkpoints.result = *result
	}
	if err := l.coordinator.announceAndStore(Event{Kind: Checkpoint, Step: step}); err != nil {
		return err
	}
	defer l.sayWhatIsAwaited()
	return l.handle(planner.Saved{})
}
