// Package weights reads a run's weights, from the run or from an exported file, and writes such files.
package weights

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/lockstep/lockstep/internal/weightfile"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

// A Set is a run's weights, with what is needed to use them.
type Set struct {
	Tensors  map[string]tensor.Tensor
	Metadata map[string]string
	// Warnings say where these are not the weights of a finished run.
	Warnings []string
	// Job is the run's, and zero for an exported file.
	Job store.Job
}

// Read reads the run or the exported file at path.
func Read(path string) (Set, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		contents, err := weightfile.ReadFile(path)
		if err != nil {
			return Set{}, fmt.Errorf("%s is neither a run's folder nor a whole exported file: %w", path, err)
		}
		return Set{Tensors: contents.Tensors, Metadata: contents.Metadata}, nil
	}
	return readRun(path)
}

// readRun is the one way to a run's weights.
func readRun(dir string) (Set, error) {
	ctx := context.Background()
	view, err := runview.Open(ctx, dir)
	if err != nil {
		return Set{}, err
	}
	defer func() { _ = view.Close() }() // only read
	run, err := view.Describe(ctx)
	if err != nil {
		return Set{}, err
	}
	checkpoint, found, err := view.Checkpoint(ctx)
	switch {
	case errors.Is(err, store.ErrCorrupt):
		return Set{}, fmt.Errorf("the last checkpoint in %s is damaged; train with --run on that folder makes it again", dir)
	case err != nil:
		return Set{}, err
	case !found:
		return Set{}, fmt.Errorf("the run in %s has no weights yet: it has not reached its first checkpoint", dir)
	case len(checkpoint.Weights) == 0:
		return Set{}, fmt.Errorf("the run in %s is of the program %q, which has no weights", dir, run.Job.Program)
	}
	set := Set{Tensors: map[string]tensor.Tensor{}, Metadata: run.Job.Metadata, Job: run.Job}
	for _, name := range checkpoint.Weights {
		set.Tensors[name] = checkpoint.State[name]
	}
	if run.Result == nil {
		set.Warnings = []string{fmt.Sprintf("the run in %s is not finished: these are its weights after step %d of %d", dir, checkpoint.Step, run.Job.Steps)}
	}
	return set, nil
}

// SHA256 returns the weights_sha256 of s.
func (s Set) SHA256() string { return store.Checkpoint{State: s.Tensors}.WeightsSHA256() }

// WriteSafetensors writes s as a file that [Read] reads.
func (s Set) WriteSafetensors(w io.Writer) error {
	return weightfile.WriteSafetensors(w, weightfile.Contents{Tensors: s.Tensors, Metadata: s.Metadata})
}

// WriteNPZ writes s as a file that [Read] reads.
func (s Set) WriteNPZ(w io.Writer) error {
	return weightfile.WriteNPZ(w, weightfile.Contents{Tensors: s.Tensors, Metadata: s.Metadata})
}
