// Package weights reads a run's weights, from the run or from an exported file, and writes such files.
package weights

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// npzMetadata names the array of bytes that holds the metadata as JSON, for which NPZ has no place of its own.
const npzMetadata = "__metadata__"

// A Set is a run's weights, with what is needed to use them.
type Set struct {
	Tensors  map[string]tensor.Tensor
	Metadata map[string]string
	// Warnings say where these are not the weights of a finished run.
	Warnings []string
}

// Read reads the run or the exported file at path.
func Read(path string) (Set, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		set, err := readFile(path, info.Size())
		if err != nil {
			return Set{}, fmt.Errorf("%s is neither a run's folder nor a whole exported file: %w", path, err)
		}
		return set, nil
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
	set := Set{Tensors: map[string]tensor.Tensor{}, Metadata: run.Job.Metadata}
	for _, name := range checkpoint.Weights {
		set.Tensors[name] = checkpoint.State[name]
	}
	if run.Result == nil {
		set.Warnings = []string{fmt.Sprintf("the run in %s is not finished: these are its weights after step %d of %d", dir, checkpoint.Step, run.Job.Steps)}
	}
	return set, nil
}

func readFile(path string, size int64) (Set, error) {
	file, err := os.Open(path)
	if err != nil {
		return Set{}, err
	}
	defer func() { _ = file.Close() }() // only read
	var magic [4]byte
	if _, err := file.ReadAt(magic[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return Set{}, err
	}
	if !bytes.Equal(magic[:], []byte("PK\x03\x04")) {
		contents, err := tensorio.ReadSafetensors(file, size)
		return Set{Tensors: contents.Tensors, Metadata: contents.Metadata}, err
	}
	var set Set
	if set.Tensors, err = tensorio.ReadNPZ(file, size); err != nil {
		return Set{}, err
	}
	if text, ok := set.Tensors[npzMetadata]; ok {
		delete(set.Tensors, npzMetadata)
		if err := json.Unmarshal(text.Bytes(), &set.Metadata); err != nil {
			return Set{}, fmt.Errorf("%s: %w", npzMetadata, err)
		}
	}
	return set, nil
}

// SHA256 returns the weights_sha256 of s.
func (s Set) SHA256() string { return store.Checkpoint{State: s.Tensors}.WeightsSHA256() }

// WriteSafetensors writes s as a file that [Read] reads.
func (s Set) WriteSafetensors(w io.Writer) error {
	return tensorio.WriteSafetensors(w, tensorio.Safetensors{Tensors: s.Tensors, Metadata: s.Metadata})
}

// WriteNPZ writes s as a file that [Read] reads.
func (s Set) WriteNPZ(w io.Writer) error {
	if _, taken := s.Tensors[npzMetadata]; taken {
		return fmt.Errorf("a weight cannot be named %q", npzMetadata)
	}
	arrays := maps.Clone(s.Tensors)
	if len(s.Metadata) > 0 {
		text, err := json.Marshal(s.Metadata)
		if err != nil {
			return err
		}
		if arrays[npzMetadata], err = tensor.FromSlice(text); err != nil {
			return err
		}
	}
	return tensorio.WriteNPZ(w, arrays)
}
