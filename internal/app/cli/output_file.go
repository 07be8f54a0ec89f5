package cli

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
)

var (
	// inputName matches the files that jobs are made of. No export or chart has such an ending.
	inputName = regexp.MustCompile(`(?i)\.([ct]sv|npy|gz|toml|txt|jsonl|ndjson|parquet)$`)
	runFiles  = []string{"run.db", "run.db.new", "run.lock", "live.json"}
)

// checkOutputFile refuses to put an export or a chart of a run, or of an exported file, in the place of something that would be lost.
func checkOutputFile(ctx context.Context, source, path string) error {
	if err := checkOutsideRuns(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // There is nothing to lose, and writing names any other trouble.
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	inputs, err := inputsOf(ctx, source)
	if err != nil {
		return err
	}
	for _, input := range inputs {
		// An input that has been moved is known by its contents.
		if sameFile(path, input.Path) || input.IsAt(path) && !input.IsAt(input.Path) {
			return fmt.Errorf("cannot write %s: it is the run's %s, which the run needs to resume and to be verified", path, input.Name)
		}
	}
	if inputName.MatchString(path) && info.Size() > 0 {
		return fmt.Errorf("cannot write %s: by its ending it holds data or a job; choose another name, or remove it first", path)
	}
	return nil
}

func inputsOf(ctx context.Context, source string) (_ []store.Input, err error) {
	if info, err := os.Stat(source); err != nil || !info.IsDir() {
		return nil, err
	}
	run, err := runview.Open(ctx, source)
	if err != nil {
		return nil, err
	}
	described, err := run.Describe(ctx)
	return described.Job.Inputs, errors.Join(err, run.Close())
}

// checkOutsideRuns refuses the places that any run keeps for itself. Other files may lie in a run's folder.
func checkOutsideRuns(path string) error {
	place, err := filepath.EvalSymlinks(path)
	if err != nil {
		place = path
	}
	folder, name := filepath.Split(place)
	// Not filepath.Join, which would take ".." by its spelling, and not past a link.
	isRun := func(folder string) bool { _, err := os.Stat(folder + "run.db"); return err == nil }
	parent := folder + ".." + string(filepath.Separator)
	if isRun(folder) && slices.Contains(runFiles, name) || isRun(parent) && sameFile(folder+".", parent+"checkpoints") {
		return fmt.Errorf("cannot write %s: that place is the run's own", path)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// writeWhole makes the file at path appear whole or not at all.
func writeWhole(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".lockstep-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return badInput(errors.Unwrap(err)) // without the temporary name
	}
	defer func() { _ = os.Remove(file.Name()) }() // gone, if all went well
	buffered := bufio.NewWriter(file)
	if err := cmp.Or(write(buffered), buffered.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
