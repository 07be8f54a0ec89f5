package matmul

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// A Result writes a run's outputs to a temporary file as they come, and gives that its name once it is whole.
type Result struct {
	plan     *plan
	path     string
	file     *os.File
	npy      *tensorio.NPYWriter
	partials []tensor.Tensor // of this step, by replica
}

// checkOutput returns the absolute path of the file to make or replace, past any link.
func checkOutput(path string, inputs ...string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !os.IsPathSeparator(path[len(path)-1]):
		return filepath.Abs(path)
	case err != nil:
		return "", cannotWrite(path, err)
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	for _, input := range inputs {
		if other, err := os.Stat(input); err == nil && os.SameFile(info, other) {
			return "", fmt.Errorf("cannot write %s: it is the input %s", path, input)
		}
	}
	// Renaming would replace even a file that is read-only.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return "", cannotWrite(path, err)
	}
	_ = file.Close() // Nothing was written.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// cannotWrite names the result, where err may name the temporary file.
func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// Path is the absolute path of the finished file.
func (r *Result) Path() string { return r.path }

// String gives the dtype and shape, as in "float32[2 3]".
func (r *Result) String() string { return fmt.Sprintf("%v%v", r.plan.dtype, r.plan.resultDims()) }

// Create makes the temporary file. Call [Result.Discard] later, whatever happens.
func (r *Result) Create() (err error) {
	// Unlike os.CreateTemp, this leaves the permissions to the umask.
	temporary := filepath.Join(filepath.Dir(r.path), ".lockstep-"+rand.Text()+".tmp")
	if r.file, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return cannotWrite(r.path, err)
	}
	if old, absent := os.Stat(r.path); absent == nil {
		err = r.file.Chmod(old.Mode().Perm())
	}
	if err == nil {
		r.npy, err = tensorio.NewNPYWriter(r.file, r.plan.dtype, r.plan.resultDims()...)
	}
	return cannotWrite(r.path, err)
}

// Add takes the run's next output. It is a coordinator's OnOutput.
func (r *Result) Add(output coordinator.Output) error {
	p, entries := r.plan, output.Tensor
	if want := p.entries(output.Step, output.Replica).len(); entries.Len() != want {
		return fmt.Errorf("replica %d returned %d entries, not %d", output.Replica, entries.Len(), want)
	}
	if p.adders > 0 {
		if r.partials = append(r.partials, entries.Clone()); len(r.partials) < p.adders {
			return nil
		}
		var err error
		if entries, err = r.total(); err != nil {
			return err
		}
	}
	return cannotWrite(r.path, r.npy.Append(entries))
}

// total turns a step's partials into entries of the result. The tree over the
// replicas that add is that over all, less the last ones, which return nothing.
func (r *Result) total() (tensor.Tensor, error) {
	partials := r.partials
	r.partials = nil
	err := addAlongTree(partials, tree.Root(len(partials)))
	if err == nil && r.plan.Reduce == mean {
		err = divide(partials[0], product(r.plan.batch))
	}
	if err != nil {
		return tensor.Tensor{}, err
	}
	return tensor.Cast(partials[0], r.plan.dtype)
}

// Commit puts the file in its place, unless entries are missing.
func (r *Result) Commit() error {
	err := cmp.Or(r.npy.Close(), r.file.Sync(), r.file.Close())
	if err == nil {
		err = os.Rename(r.file.Name(), r.path)
	}
	return cannotWrite(r.path, err)
}

// Discard removes the temporary file, if there still is one. It may run beside Add and Commit.
func (r *Result) Discard() {
	if r.file != nil {
		_ = r.file.Close()
		_ = os.Remove(r.file.Name())
	}
}
