package store

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/tensor"
)

// keptCheckpoints leaves one to fall back to when the newest is damaged.
const keptCheckpoints = 2

// Checkpoint is a program's state after a step.
type Checkpoint struct {
	Step  int64
	State map[string]tensor.Tensor
	// Weights are the names in State that are the model. Nil means all of them.
	// A loaded checkpoint lists them, sorted.
	Weights []string
}

// WeightsSHA256 returns the SHA-256 of the weights' little-endian bytes, in the byte order of their names.
func (c Checkpoint) WeightsSHA256() string {
	hash := sha256.New()
	for _, name := range c.weightNames() {
		hash.Write(c.State[name].Bytes())
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func (c Checkpoint) weightNames() []string {
	names := slices.Clone(c.Weights)
	if names == nil {
		for name := range c.State {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// SaveCheckpoint writes c, and lists it in the transaction that holds every point appended before the
// call. A result marks the run as finished in that same transaction. A checkpoint replaces one of the
// same step, and the last two are kept. Append does not wait meanwhile.
func (w *Writer) SaveCheckpoint(c Checkpoint, result *Result) error {
	staged, err := w.stage(checkpointOfStep(c.Step), func(file io.Writer) (checkpointfile.Contents, error) {
		return checkpointfile.Contents{Step: c.Step}, checkpointfile.Write(file, c.Step, c.State, c.Weights)
	})
	if err != nil {
		return err
	}
	return staged.Publish((*checkpointfile.Result)(result))
}

func checkpointOfStep(step int64) string { return fmt.Sprintf("the checkpoint of step %d", step) }

// listStagedFile gives the staged file its name, and lists it. The caller holds filesMu.
func (w *Writer) listStagedFile(entry checkpointEntry, result *Result) error {
	if err := w.failure(); err != nil {
		return err
	}
	if newest, _ := w.committed().newest(); entry.Step < newest.Step {
		return fmt.Errorf("a checkpoint of step %d cannot follow step %d", entry.Step, newest.Step)
	}
	w.staging = false
	err := w.folder.withCheckpoints(func(folder *os.Root) error { return w.disk.publish(folder, newCheckpointFile, entry.file()) })
	if err != nil {
		w.removeUnlistedCheckpoints(w.committed().Checkpoints)
		return w.writingError(checkpointOfStep(entry.Step), err)
	}
	if result != nil {
		entry.Result = storeResult(*result, w.header.Job.Steps)
	}
	err = w.flush(func(_ tables, m *manifest) error {
		gone := func(e checkpointEntry) bool { return e.Step == entry.Step || w.folder.lacksCheckpoint(e.file()) }
		listed := append(slices.DeleteFunc(m.Checkpoints, gone), entry)
		m.Checkpoints = listed[max(0, len(listed)-keptCheckpoints):]
		return nil
	})
	// A failed commit may still have reached the disk, so then it is not known which files are listed.
	if err != nil {
		return err
	}
	w.removeUnlistedCheckpoints(w.committed().Checkpoints)
	if result == nil {
		return nil
	}
	return w.checkWhole()
}

// checkWhole reads run.db as the next trainer will, so that a run which was damaged meanwhile is not called finished.
func (w *Writer) checkWhole() error {
	w.commitMu.Lock()
	defer w.commitMu.Unlock()
	_, _, err := w.db.inspect(w.header.Job)
	return err
}

// LoadCheckpoint returns the newest checkpoint that is whole, or false if the run has none yet.
// If all are damaged, the error is [ErrCorrupt].
func (w *Writer) LoadCheckpoint() (Checkpoint, bool, error) {
	file, found, err := w.openNewest()
	if !found {
		return Checkpoint{}, false, err
	}
	c, err := loadAndClose(file)
	return c, err == nil, inRun(w.dir, err)
}

func (w *Writer) openNewest() (checkpointfile.File, bool, error) {
	w.filesMu.Lock()
	defer w.filesMu.Unlock()
	if err := w.failure(); err != nil {
		return checkpointfile.File{}, false, inRun(w.dir, err)
	}
	file, found, err := openNewestCheckpoint(w.folder.openCheckpoint, w.committed().Checkpoints)
	return file, found, inRun(w.dir, err)
}

// removeUnlistedCheckpoints removes files of ours that the manifest does not list. One that stays does
// no harm and is tried again next time, so failures are ignored. The caller holds filesMu, without
// which the list does not change.
func (w *Writer) removeUnlistedCheckpoints(listed []checkpointEntry) {
	_ = w.folder.withCheckpoints(func(folder *os.Root) error {
		files, err := fs.ReadDir(folder.FS(), ".")
		for _, file := range files {
			name := file.Name()
			ours := name == newCheckpointFile && !w.staging || checkpointName.MatchString(name)
			if ours && !slices.ContainsFunc(listed, func(e checkpointEntry) bool { return e.file() == name }) {
				_ = w.disk.remove(folder, name)
			}
		}
		return err
	})
}
