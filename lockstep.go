// Package lockstep lets you build the lockstep command with your own models and programs in it.
//
// Lockstep trains a model on many CPU workers, and gives the same bits whoever does the work.
// Call [Main] from your own main function, and your binary has every command of lockstep.
//
// # Which package to use
//
//   - To predict with a trained model inside your program: [github.com/lockstep/lockstep/serve],
//     or [github.com/lockstep/lockstep/language] to generate text.
//   - To define a network: [github.com/lockstep/lockstep/model], with the layers of [github.com/lockstep/lockstep/nn].
//   - To write a distributed program with its own loop: [github.com/lockstep/lockstep/replica].
//   - To run a cluster inside a test: [github.com/lockstep/lockstep/cluster].
//   - To read a run's results: [github.com/lockstep/lockstep/runview].
//   - To compute with arrays: [github.com/lockstep/lockstep/tensor].
//
// The repository's README leads to the manual, which has a guide for each common job.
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

// Model adds a kind of model, which a job can then choose with the key model.kind.
// Make the kind with NewKind of package model, and convert it with [train.KindOf].
func Model(kind train.Kind) Extension { return model{kind} }

type model struct{ kind train.Kind }

func (m model) addTo(all *cli.Extensions) { all.Kinds = append(all.Kinds, m.kind) }

// A Program is a distributed computation with its own loop, as opposed to a model that Lockstep's loop trains.
// It has its own keys in the job file.
type Program struct{ program userprogram.Program }

// NewProgram returns the program that runs for a job file with the table [name].
//
// Keys is a struct with toml tags: of booleans, numbers, strings, lists, further structs and [File].
// A run resumes only with the same keys. Build is called once before any worker starts, where an
// error from it is reported as bad input, and then once by each worker.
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
// [replica.Input]. A run resumes only if the file has the same contents, but its path may change.
//
// The key is required unless it is tagged omitempty; then SectionReader is nil where it is left out.
type File = custom.File
