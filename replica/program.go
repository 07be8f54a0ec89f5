// Package replica defines the programs that a cluster runs, and the worker that runs them.
//
// A job has a fixed number of replicas. In each step, every replica computes its share of the work
// from the common state. The replicas' results are combined in a fixed order into a total, and every
// worker applies that total to its own copy of the state. Workers only host replicas: any worker may
// compute any replica, more than once, at any time.
//
// To give the same bits on any cluster, a [Program] must keep two main rules:
//
//   - What Compute returns depends only on State, the [Spec] and the [Context].
//   - All that lasts from step to step is in State, which only Apply changes.
//
// The arithmetic of your own loops must also be the same on every CPU, as package tensor/portable
// explains, and no result may depend on the order of a map. docs/promise.md has the full list.
//
// To run a program, use [Simulate] in a debugger, package cluster in a test, or lockstep.NewProgram
// for a command line. [Work] is the worker itself, for use with package coordinator.
package replica

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/ragged"
	"github.com/lockstep/lockstep/tensor"
)

// Tensors are tensors by name. Sort the names wherever their order could change a result.
type Tensors map[string]tensor.Tensor

// Ragged returns a total's Concat with a row for each replica. That of a replica which returned nothing is empty.
func (t Tensors) Ragged(name string) (ragged.Tensor, error) {
	splits, ok := t[name+reduce.RowSplitsSuffix]
	if !ok {
		return ragged.Tensor{}, fmt.Errorf("no replica returned %q by Concat", name)
	}
	return ragged.FromRowSplits(t[name], splits)
}

// Factory builds a program. Each worker calls it for itself, so workers in one
// process share nothing, and again if the run returns to its start.
type Factory func(Spec) (Program, error)

// Spec is what a job tells its program.
type Spec struct {
	// Program is the program's name, for a factory that builds several.
	Program  string
	Seed     uint64
	Replicas int
	// Steps is the run's length. It may grow when the run resumes, so a program whose
	// results depend on it, as under a schedule, needs a job with a FixedLength.
	Steps int64
	// Settings are the program's own.
	Settings json.RawMessage
	// Inputs are the job's files by name. They stay readable while the program is in use.
	Inputs map[string]Input
}

// Input is one of a job's files. A worker that lacks it fetches the parts that are read from the coordinator.
type Input struct {
	*io.SectionReader
	// Name is the file's base name, for messages.
	Name   string
	SHA256 string
}

// Program is the work of a job. A worker calls its functions one at a time, but for those from Fork.
type Program struct {
	// State is all that lasts from step to step. The tensors must be contiguous,
	// and start the same on every worker. Change them in place, and keep the map
	// as it is: a worker that joins or resumes writes into these very tensors.
	State Tensors

	// Weights are the names in State that make up the model, as opposed to an
	// optimiser's moments or counters. Nil means all of them.
	Weights []string

	// Compute does one replica's share of a round, and hands its results to the
	// context. It must not change State: the audit ends a run where it finds that.
	Compute func(c *Context) error

	// Fork, unless it is nil, returns one more Compute that shares no scratch memory
	// with the others. A worker with several threads then computes replicas side by
	// side, which is faster than dividing each operation, and gives the same bits.
	Fork func() (compute func(c *Context) error)

	// Apply changes State by the total of a round, on every worker. A name that no
	// replica returned is absent from total. Apply may change total's tensors,
	// which are valid until it returns. It may be nil.
	Apply func(c *Context, total Tensors) error

	// Metrics reads a finished run's figures from State. If it is nil they are
	// the last step's scalar summaries.
	Metrics func() map[string]float64
}
