package replica

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/store"
)

// job is a coordinator's job, with its inputs open.
type job struct {
	encoded []byte
	spec    Spec
	every   map[string]int64
	files   []io.Closer
}

// prepare builds the program for a job, unless the worker has it from an earlier stream.
func (w *worker) prepare(encoded []byte) error {
	if w.runner != nil && bytes.Equal(w.job.encoded, encoded) {
		return nil
	}
	var stored store.Job
	if err := json.Unmarshal(encoded, &stored); err != nil {
		return fmt.Errorf("the coordinator's job: %w", err)
	}
	w.job.close()
	w.job = &job{encoded: encoded, every: stored.Every, spec: Spec{
		Program: stored.Program, Seed: stored.Seed, Replicas: stored.Replicas, Steps: stored.Steps,
		Settings: stored.Settings, Inputs: map[string]Input{},
	}}
	for _, input := range stored.Inputs {
		w.job.spec.Inputs[input.Name] = Input{
			SectionReader: io.NewSectionReader(w.open(input), 0, input.Size), Name: filepath.Base(input.Path), SHA256: input.SHA256,
		}
	}
	return w.build()
}

func (w *worker) build() (err error) {
	w.runner = nil // so that the old program can be collected first
	w.runner, err = w.newRunner(w.job.spec, w.job.every)
	return err
}

// open prefers a file here that has the input's path and contents.
func (w *worker) open(input store.Input) io.ReaderAt {
	if !w.config.FetchInputs && isHere(input) {
		if file, err := os.Open(input.Path); err == nil {
			w.job.files = append(w.job.files, file)
			return file
		}
	}
	w.logger.Info("fetching an input from the coordinator", "worker", w.config.Name, "input", input.Path)
	return &remoteInput{input: input, cache: w.cache, fetch: w.fetch}
}

func isHere(input store.Input) bool {
	if info, err := os.Stat(input.Path); err != nil || info.Size() != input.Size {
		return false
	}
	local, err := store.Fingerprint(input.Name, input.Path)
	return err == nil && local.SHA256 == input.SHA256
}

func (j *job) close() {
	if j == nil {
		return
	}
	for _, file := range j.files {
		_ = file.Close() // only read
	}
}
