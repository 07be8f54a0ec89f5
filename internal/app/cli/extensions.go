package cli

import (
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/programs/matmul"
	"github.com/lockstep/lockstep/internal/programs/userprogram"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/train"
)

const trainProgram = "train"

// Extensions are the user's own models and programs.
type Extensions struct {
	Kinds    []train.Kind
	Programs []userprogram.Program
	// Startup is how long the user's binary ran before its command did. Each worker takes that long too.
	Startup time.Duration
}

func (x Extensions) check() error {
	seen := map[string]bool{}
	for _, program := range x.Programs {
		if err := program.Check(); err != nil {
			return err
		}
		if seen[program.Name] {
			return fmt.Errorf("two programs are named %q", program.Name)
		}
		seen[program.Name] = true
	}
	return nil
}

func (x Extensions) program(name string) (userprogram.Program, error) {
	for _, program := range x.Programs {
		if program.Name == name {
			return program, nil
		}
	}
	return userprogram.Program{}, fmt.Errorf("this binary has no program %q; use the one that started the run", name)
}

// build is the factory of every program that a worker can be asked to run.
func (x Extensions) build(spec replica.Spec) (replica.Program, error) {
	switch spec.Program {
	case trainProgram:
		return train.Factory(x.Kinds...)(spec)
	case matmul.Name:
		return matmul.Program(spec)
	}
	program, err := x.program(spec.Program)
	if err != nil {
		return replica.Program{}, err
	}
	return program.Build(spec)
}
