package cli

import (
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/userprogram"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/train"
)

// Extensions are the user's own models and programs.
type Extensions struct {
	Kinds    []train.Kind
	Programs []userprogram.Program
	// Startup is how long the user's binary ran before its command started. Each worker needs that time too.
	Startup time.Duration
}

// check refuses invalid programs, and programs that share a name.
func (x Extensions) check() error {
	seen := map[string]bool{}
	for _, p := range x.Programs {
		if err := p.Check(); err != nil {
			return err
		}
		if seen[p.Name] {
			return fmt.Errorf("two programs are named %q", p.Name)
		}
		seen[p.Name] = true
	}
	return nil
}

func (x Extensions) modelKinds() (kinds models.Kinds) {
	for _, kind := range x.Kinds {
		kinds = append(kinds, model.Kind(kind))
	}
	return kinds
}
