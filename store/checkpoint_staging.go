package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/lockstep/lockstep/internal/checkpointfile"
)

func init() {
	checkpointfile.OfWriter = func(writer any) checkpointfile.Folder { return streamedCheckpoints{writer.(*Writer)} }
}

// streamedCheckpoints keeps the methods of a [checkpointfile.Folder] out of the Writer's public API.
type streamedCheckpoints struct{ w *Writer }

func (s streamedCheckpoints) Stage(r io.Reader) (checkpointfile.Staged, error) {
	staged, err := s.w.stage("a checkpoint", func(file io.Writer) (checkpointfile.Contents, error) {
		return checkpointfile.Copy(file, r)
	})
	if err != nil {
		return nil, err
	}
	return staged, nil
}

func (s streamedCheckpoints) OpenNewest() (checkpointfile.File, bool, error) { return s.w.openNewest() }

// stagedCheckpoint is the file newCheckpointFile. It holds the Writer's stageMu until it is published or discarded.
type stagedCheckpoint struct {
	w        *Writer
	contents checkpointfile.Contents
	sha256   string
	over     bool
}

var errNotStaged = errors.New("the checkpoint is already published or discarded")

// stage syncs what fill writes. It holds only stageMu meanwhile, as fill may wait for a slow link.
func (w *Writer) stage(what string, fill func(io.Writer) (checkpointfile.Contents, error)) (*stagedCheckpoint, error) {
	w.stageMu.Lock()
	staged := &stagedCheckpoint{w: w}
	file, err := w.createStagedFile()
	if err == nil {
		hash := sha256.New()
		err = w.disk.fillFile(file, func(out io.Writer) (err error) {
			staged.contents, err = fill(io.MultiWriter(out, hash))
			return err
		})
		staged.sha256 = hex.EncodeToString(hash.Sum(nil))
	}
	if err == nil {
		return staged, nil
	}
	staged.Discard() // on a full disk, the room is needed
	if _, ofStream := errors.AsType[*checkpointfile.StreamError](err); ofStream {
		return nil, err
	}
	return nil, inRun(w.dir, cmp.Or(w.failure(), w.writingError(what, err)))
}

func (w *Writer) createStagedFile() (file *os.File, err error) {
	w.filesMu.Lock()
	defer w.filesMu.Unlock()
	if err := w.failure(); err != nil {
		return nil, err
	}
	if err := w.folder.makeCheckpointFolder(w.disk); err != nil {
		return nil, err
	}
	w.staging = true
	err = w.folder.withCheckpoints(func(folder *os.Root) (err error) {
		file, err = w.disk.create(folder, newCheckpointFile)
		return err
	})
	return file, err
}

func (w *Writer) writingError(what string, err error) error {
	return fmt.Errorf("writing %s: %w", what, cmp.Or(w.folder.checkDatabase(), err))
}

// removeStagedFile ignores a failure, as the next Open tries again. The caller holds filesMu.
func (w *Writer) removeStagedFile() {
	if w.staging {
		w.staging = false
		_ = w.folder.withCheckpoints(func(folder *os.Root) error { return w.disk.remove(folder, newCheckpointFile) })
	}
}

func (s *stagedCheckpoint) Contents() checkpointfile.Contents { return s.contents }

func (s *stagedCheckpoint) WeightsSHA256() (string, error) {
	if s.over {
		return "", errNotStaged
	}
	file, err := s.w.folder.openCheckpoint(newCheckpointFile)
	if err != nil {
		return "", inRun(s.w.dir, err)
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil {
		return "", inRun(s.w.dir, err)
	}
	sum, err := checkpointfile.WeightsSHA256(file, info.Size())
	return sum, inRun(s.w.dir, err)
}

func (s *stagedCheckpoint) Publish(result *checkpointfile.Result) error {
	if s.over {
		return errNotStaged
	}
	defer s.Discard()
	s.w.filesMu.Lock()
	defer s.w.filesMu.Unlock()
	return inRun(s.w.dir, s.w.listStagedFile(checkpointEntry{Step: s.contents.Step, SHA256: s.sha256}, (*Result)(result)))
}

func (s *stagedCheckpoint) Discard() {
	if s.over {
		return
	}
	s.over = true
	defer s.w.stageMu.Unlock()
	s.w.filesMu.Lock()
	defer s.w.filesMu.Unlock()
	s.w.removeStagedFile()
}
