package cli

import (
	"fmt"
	"os"
	"path/filepath"
)

// beginProduct readies the result's file and the run's folder for a matmul job.
func (s *session) beginProduct() (err error) {
	if dir, err := filepath.Abs(s.config.Dir); s.config.Dir != "" && err == nil {
		if dir == s.product.Path() || dir == filepath.Dir(s.product.Path()) {
			return fmt.Errorf("cannot write %s: the folder of --run holds the run alone", s.product.Path())
		}
	}
	if err := checkOutsideRuns(s.product.Path()); err != nil {
		return err
	}
	if err := s.product.Create(); err != nil {
		return err
	}
	if s.config.Dir != "" {
		s.config.Restart = true // checkpoints do not hold the result
		return nil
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
