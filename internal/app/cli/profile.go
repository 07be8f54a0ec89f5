package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime/pprof"
)

// withCPUProfile runs work, and writes its profile to path unless that is empty. It does so even if the work fails.
func withCPUProfile(ctx context.Context, path string, work func() error) error {
	if path == "" {
		return work()
	}
	if err := checkOutputFile(ctx, path, path); err != nil { // It is made from no run, so it is its own source.
		return badInput(err)
	}
	var workErr error
	err := writeWhole(path, func(file io.Writer) error {
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
		workErr = work()
		return nil
	})
	if err != nil {
		err = fmt.Errorf("cannot write %s: %w", path, err)
	}
	return cmp.Or(workErr, err)
}
