// Package lockstep is the command line of Lockstep, which trains a model on
// many CPU workers and gives the same bits whoever does the work.
//
// [Main] puts all of it around your own models and programs.
package lockstep

import (
	"os"
	"time"

	"github.com/lockstep/lockstep/internal/app/cli"
	"github.com/lockstep/lockstep/internal/custom"
	"github.com/lockstep/lockstep/internal/programs/userprogram"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/train"
)

var started = time.Now()

// Main runs the command that os.Args names, and exits with its status.
//
// The train command starts its workers by running the current binary again, so
// whatever a program does before it calls Main, each worker does too.
func Main(extensions ...Extension) {
	all := cli.Extensions{Startup: time.Since(started)}
	for _, extension := range extensions {
		extension.addTo(&all)
	}
	os.Exit(all.Run(os.Args[1:], os.Stdout, os.Stderr))
}

// An Extension is a [Model] or a [Program].
type Extension interface{ addTo(*cli.Extensions) }

// Model lets a job choose a kind of model by model.kind. [train.KindOf] takes one from package model.
func Model(kind train.Kind) Extension { return model{kind} }

type model struct{ kind train.Kind }

func (m model) addTo(all *cli.Extensions) { all.Kinds = append(all.Kinds, m.kind) }

// A Program is a plain program, as opposed to a model, with its own keys in the job file.
type Program struct{ program userprogram.Program }

// NewProgram returns the program that runs for a job file with the table [name].
//
// Keys is a struct with toml tags: of booleans, numbers, strings, lists, further structs and [File].
// The keys are part of the job's identity. Build is called once before any worker starts, so that
// its error is the user's bad input, and then by each worker.
func NewProgram[Keys any](name string, defaults Keys, build func(replica.Spec, Keys) (replica.Program, error)) Program {
	return Program{userprogram.New(name, defaults, build)}
}

// WithFixedLength returns the program for a build function whose results depend on Spec.Steps, as a
// schedule's do. Its runs cannot be made longer or shorter, which would give other bits than a run of that length.
func (p Program) WithFixedLength() Program {
	p.program.FixedLength = true
	return p
}

func (p Program) addTo(all *cli.Extensions) { all.Programs = append(all.Programs, p.program) }

// ParseJob returns the job for the text of a job file and each KEY=VALUE of sets, as for a
// test under package cluster. Paths are relative to the working folder.
func (p Program) ParseJob(source string, sets []string) (store.Job, error) {
	return p.program.ParseJob("", source, sets)
}

// Factory builds each worker's side of a job from [Program.ParseJob].
func (p Program) Factory() replica.Factory { return p.program.Build }

// File is the type of a key that names an input file. In a program's build function it is an open
// [replica.Input]. Its contents are part of the job's identity, and its path is not.
//
// The key is required unless it is tagged omitempty; then SectionReader is nil where it is left out.
type File = custom.File
