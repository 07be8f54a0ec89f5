package mirror

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
)

// A download is a checkpoint on its way into the standby's folder. The zero value is none.
type download struct {
	cancel context.CancelFunc
	over   chan struct{} // nil unless it is under way
	staged checkpointfile.Staged
	err    error
}

// start does nothing while an earlier download is under way or unlisted.
func (d *download) start(ctx context.Context, stage func(context.Context) (checkpointfile.Staged, error)) {
	if d.over != nil || d.staged != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	over := make(chan struct{})
	d.cancel, d.over = cancel, over
	go func() {
		defer close(over)
		defer cancel()
		d.staged, d.err = stage(ctx)
	}()
}

// wait returns when the download is over, or after the time.
func (d *download) wait(ctx context.Context, most time.Duration) error {
	select {
	case <-d.over:
		d.over = nil
		return d.err
	case <-time.After(most):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// publish lists a whole download once the folder has the summaries up to its step. The update must be later than the download.
func (d *download) publish(w *store.Writer, u update) error {
	if d.over != nil || d.staged == nil || u.MorePoints && u.Step < d.staged.Contents().Step {
		return nil
	}
	defer d.drop()
	step, newest := d.staged.Contents().Step, runfolder.MirrorOf(w).Extent().Checkpoint
	switch {
	case step > u.Step: // the leader has rolled back
		return nil
	case u.Result != nil && u.Result.Step == step:
		return d.staged.Publish((*checkpointfile.Result)(u.Result))
	case step > newest:
		return d.staged.Publish(nil)
	default:
		return nil
	}
}

func (d *download) drop() {
	if d.over != nil {
		d.cancel()
		<-d.over
	}
	if d.staged != nil {
		d.staged.Discard()
	}
	*d = download{}
}
