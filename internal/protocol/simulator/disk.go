package simulator

// disk is the model of a run's folder.
type disk struct {
	checkpoint state
	writing    []state // oldest first
	queue      stream
	summaries  int64 // steps that have theirs
}

// crash ends the writes under way. The oldest may have landed unannounced.
func (d *disk) crash(landed bool) {
	if landed && len(d.writing) > 0 {
		d.checkpoint = d.writing[0]
	}
	d.writing, d.queue = nil, stream{}
}

func (d *disk) finishWrite() { d.checkpoint, d.writing = d.writing[0], d.writing[1:] }

// rewind drops the summaries that came after the checkpoint.
func (d *disk) rewind() {
	if d.summaries < d.checkpoint.step {
		fail("summaries are lost: they end at step %d, and the checkpoint is of step %d", d.summaries, d.checkpoint.step)
	}
	d.summaries = d.checkpoint.step
}
