package worker

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/internal/protocol/workerstate"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/internal/worker/inputs"
	"github.com/lockstep/lockstep/store"
)

// job is a coordinator's job, with its inputs open and its program built.
type job struct {
	build  func(store.Job, map[string]io.ReaderAt) (Program, error)
	source inputs.Source

	stored  store.Job
	inputs  map[string]io.ReaderAt
	program Program
	stepped bool // the program's state is no longer the one that it was built with
	journal workerstate.Journal
}

// prepare builds the program for a job, unless the worker has it from an earlier coordinator.
func (j *job) prepare(encoded []byte) error {
	var job store.Job
	if err := json.Unmarshal(encoded, &job); err != nil {
		return fmt.Errorf("the coordinator's job: %w", err)
	}
	if j.program != nil && haveOneProgram(j.stored, job) {
		return nil
	}
	j.journal.Forget()
	j.stored, j.inputs = job, j.source.Open(job.Inputs, runfolder.Fitted(job.Program, job.Metadata) != "")
	return j.rebuild()
}

// haveOneProgram overlooks what no program sees, such as the folders in which a coordinator keeps the inputs.
func haveOneProgram(a, b store.Job) bool {
	sameName := func(a, b store.Input) bool { return filepath.Base(a.Path) == filepath.Base(b.Path) }
	return maps.Equal(a.Keys(), b.Keys()) && a.SkipAudit == b.SkipAudit && runfolder.Fitted(a.Program, a.Metadata) == runfolder.Fitted(b.Program, b.Metadata) && slices.EqualFunc(a.Inputs, b.Inputs, sameName)
}

func (j *job) rebuild() (err error) {
	j.program, j.stepped = nil, false // so that the old program can be collected first
	j.program, err = j.build(j.stored, j.inputs)
	return err
}
