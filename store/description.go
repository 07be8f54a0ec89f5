package store

import (
	"os"
	"path/filepath"
)

// Description is all of a run at one moment, but for its points and events.
type Description struct {
	// ID is the random name that the run got when it was made.
	ID  string
	Job Job
	// Arithmetic is the version of the arithmetic that computed the run. Another gives other bits.
	Arithmetic int
	// Result is nil unless the run is finished.
	Result *Result
	// Checkpoints are those that are kept, the oldest first.
	Checkpoints []CheckpointFile
	// Status is the last that was saved, or zero.
	Status Status
}

// CheckpointFile names a checkpoint in a run's folder.
type CheckpointFile struct {
	Step   int64
	SHA256 string
}

// Describe reads the run's description as it is now.
func (r *Reader) Describe() (Description, error) {
	var run description
	if err := r.view(func(t tables) (err error) { run, err = t.readDescription(); return err }); err != nil {
		return Description{}, inRun(r.dir, err)
	}
	d := Description{ID: run.header.ID, Job: run.header.Job, Arithmetic: run.versions.Arithmetic}
	for _, entry := range run.manifest.Checkpoints {
		d.Checkpoints = append(d.Checkpoints, CheckpointFile{Step: entry.Step, SHA256: entry.SHA256})
	}
	if run.manifest.Status != nil {
		d.Status = *run.manifest.Status
	}
	if result, finished := run.manifest.result(d.Job.Steps); finished {
		// A run that failed when it was made longer is finished again under its old length.
		d.Result, d.Status.Failure = &result, ""
	}
	return d, nil
}

// Load reads the checkpoint from the run in dir, which needs no lock. A file that is damaged
// is [ErrCorrupt], and so is one that is missing, as when a trainer has since saved two more.
func (f CheckpointFile) Load(dir string) (Checkpoint, error) {
	entry := checkpointEntry{Step: f.Step, SHA256: f.SHA256}
	if !checkpointName.MatchString(entry.file()) {
		return Checkpoint{}, inRun(dir, damaged("%q is no checkpoint", filepath.Base(entry.file())))
	}
	open := func(name string) (*os.File, error) { return os.Open(filepath.Join(dir, checkpointFolder, name)) }
	file, _, err := openNewestCheckpoint(open, []checkpointEntry{entry})
	if err != nil {
		return Checkpoint{}, inRun(dir, err)
	}
	c, err := loadAndClose(file)
	return c, inRun(dir, err)
}
