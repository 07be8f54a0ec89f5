package replica

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/store"
)

// job is a coordinator's job, with its inputs open.
type job struct {
	encoded []byte
	stored  store.Job
	inputs  map[string]io.ReaderAt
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
	w.job = &job{encoded: encoded, stored: stored, inputs: map[string]io.ReaderAt{}}
	for _, input := range stored.Inputs {
		w.job.inputs[input.Name] = w.open(input)
	}
	return w.build()
}

// specOf gives each input a new reader, so that one program's reading moves no other's position.
func specOf(job store.Job, inputs map[string]io.ReaderAt) Spec {
	spec := Spec{Program: job.Program, Seed: job.Seed, Replicas: job.Replicas, Steps: job.Steps, Settings: job.Settings, Inputs: map[string]Input{}}
	for _, input := range job.Inputs {
		spec.Inputs[input.Name] = Input{SectionReader: io.NewSectionReader(inputs[input.Name], 0, input.Size), Name: filepath.Base(input.Path), SHA256: input.SHA256}
	}
	return spec
}

func (w *worker) build() (err error) {
	w.runner = nil // so that the old program can be collected first
	if w.runner, err = w.newRunner(specOf(w.job.stored, w.job.inputs), w.job.stored.Every); err == nil {
		w.runner.audits = !w.job.stored.SkipAudit
	}
	return err
}

// open prefers a file with the input's contents, at the input's path or under its name in the working folder.
func (w *worker) open(input store.Input) io.ReaderAt {
	remote := sync.OnceValue(func() io.ReaderAt {
		w.logger.Info("reading an input from the coordinator, or from the cache", "worker", w.config.Name, "input", input.Path)
		w.cache.open()
		return &remoteInput{input: input, cache: w.cache, fetch: w.fetch}
	})
	for _, path := range []string{input.Path, filepath.Base(input.Path)} {
		if info, err := os.Stat(path); w.config.FetchInputs || err != nil || info.Size() != input.Size {
			continue
		}
		file, err := inputfile.Open(path)
		if err != nil {
			continue
		}
		w.job.files = append(w.job.files, file)
		if file.SHA256 == input.SHA256 {
			return localInput{file, remote}
		}
	}
	return remote()
}

// localInput is the worker's own copy of an input. The coordinator supplies what has changed in it since it was opened.
type localInput struct {
	file   *inputfile.File
	remote func() io.ReaderAt
}

func (l localInput) ReadAt(p []byte, offset int64) (int, error) {
	n, err := l.file.ReadAt(p, offset)
	if errors.Is(err, inputfile.ErrChanged) {
		return l.remote().ReadAt(p, offset)
	}
	return n, err
}

func (j *job) close() {
	if j == nil {
		return
	}
	for _, file := range j.files {
		_ = file.Close() // only read
	}
}
