package store

import "github.com/lockstep/lockstep/summary"

// Record appends the summaries that write emits at step, as far as the job's Every makes them due. It is for a
// program of one process, which counts as the only replica. write must not call Record.
func (w *Writer) Record(step int64, write func(summary.Scope)) error {
	w.recordMu.Lock()
	defer w.recordMu.Unlock()
	write(w.recorder.Begin(step, 0))
	records, err := w.recorder.End()
	if err != nil {
		return inRun(w.dir, err)
	}
	points, err := summary.Combine(records)
	if err != nil {
		return inRun(w.dir, err)
	}
	return w.Append(points...)
}
