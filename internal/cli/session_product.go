package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/store"
)

// beginProduct readies the result's file and the run's folder for a matmul job.
func (s *session) beginProduct() (err error) {
	if dir, err := filepath.Abs(s.config.Dir); s.config.Dir != "" && err == nil {
		if dir == s.product.Path() || dir == filepath.Dir(s.product.Path()) {
			return fmt.Errorf("cannot write %s: the folder of --run holds the run alone", s.product.Path())
		}
	}
	if err := s.product.Create(); err != nil {
		return err
	}
	if s.config.Dir != "" {
		return rewind(s.config.Dir, s.config.Job)
	}
	s.config.Dir, err = os.MkdirTemp("", "lockstep-matmul-")
	s.temporaryRun = err == nil
	return err
}

// discardProduct removes all that is temporary. A finished result is not.
func (s *session) discardProduct() {
	s.product.Discard()
	if s.temporaryRun {
		_ = os.RemoveAll(s.config.Dir)
	}
}

// rewind takes any run in dir back to its start: its checkpoints do not hold the result.
func rewind(dir string, job store.Job) error {
	if _, err := store.Read(dir); errors.Is(err, store.ErrNotARun) {
		return nil // The coordinator makes the run, or refuses the folder.
	}
	run, err := store.Open(dir, job)
	if err != nil {
		return err
	}
	return cmp.Or(run.Rewind(0), run.Close())
}
