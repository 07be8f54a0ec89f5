// Package matmul multiplies two NPY files on a cluster, into a third.
//
// [Prepare] checks a [Job], each worker runs [Program], and the coordinator's
// outputs go to a [Result]. The order of the arithmetic is in docs/matmul.md.
package matmul

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensorio"
)

// Name is the program's, and that of its table in a job file and its scope of summaries.
const Name = "matmul"

// The keys of the files. The first two are also their names as inputs.
const (
	keyA      = "matmul.a"
	keyB      = "matmul.b"
	keyOutput = "matmul.output"
)

// What becomes of the batch of products.
const (
	concat = "concat"
	sum    = "sum"
	mean   = "mean"
)

const maxReplicas = 4096

var otherNames = map[string]string{
	"c": keyOutput, "o": keyOutput, "out": keyOutput, "result": keyOutput, "left": keyA, "right": keyB,
}

// A Job is a job file with a [matmul] table, or the flags that stand for one.
type Job struct {
	Replicas int     `toml:"replicas"`
	Audit    bool    `toml:"audit"`
	Product  Product `toml:"matmul"`
}

// Product is the [matmul] table. Its JSON is part of the job's identity, and so holds no path.
type Product struct {
	A          string `toml:"a" json:"-"`
	B          string `toml:"b" json:"-"`
	Output     string `toml:"output" json:"-"`
	Reduce     string `toml:"reduce" json:"reduce"`
	TransposeA bool   `toml:"transpose_a" json:"transpose_a"`
	TransposeB bool   `toml:"transpose_b" json:"transpose_b"`
	AdjointA   bool   `toml:"adjoint_a" json:"adjoint_a"`
	AdjointB   bool   `toml:"adjoint_b" json:"adjoint_b"`
}

// settings is what a worker needs besides the replicas and the inputs.
type settings struct {
	Product `json:"matmul"`
	// SlabBytes decides the steps, and so the summaries, but no bit of the result.
	SlabBytes int `json:"slab_bytes"`
}

// DefaultJob lacks only the three files.
func DefaultJob() Job {
	return Job{Replicas: 8, Product: Product{Reduce: concat}}
}

// ParseJob reads the source of the job file at path, which may be empty, and then each KEY=VALUE of sets.
func ParseJob(path, source string, sets []string) (Job, error) {
	job := DefaultJob()
	finish := func(r *jobfile.Reader) error {
		p := &job.Product
		return cmp.Or(r.Resolve(keyA, &p.A), r.Resolve(keyB, &p.B), r.Resolve(keyOutput, &p.Output), job.check())
	}
	err := jobfile.Parse(&job, jobfile.Rules{OtherNames: otherNames, Finish: finish}, path, source, sets)
	return job, err
}

func (j *Job) check() error {
	switch p := j.Product; "" {
	case p.A:
		return jobkey.Bad(keyA, "is missing: name the NPY file of the left operand")
	case p.B:
		return jobkey.Bad(keyB, "is missing: name the NPY file of the right operand")
	case p.Output:
		return jobkey.Bad(keyOutput, "is missing: name the NPY file to write")
	}
	return cmp.Or(jobkey.Within("replicas", j.Replicas, 1, maxReplicas), j.Product.check())
}

func (p Product) check() error {
	switch {
	case p.TransposeA && p.AdjointA:
		return jobkey.Bad("matmul.adjoint_a", "and matmul.transpose_a are both set: keep one")
	case p.TransposeB && p.AdjointB:
		return jobkey.Bad("matmul.adjoint_b", "and matmul.transpose_b are both set: keep one")
	}
	return jobkey.OneOf("matmul.reduce", p.Reduce, concat, sum, mean)
}

// Prepare checks the job and its inputs, and changes no file. It returns the job
// as a coordinator runs it, and the result that is to receive the run's outputs.
func Prepare(job Job) (store.Job, *Result, error) { return prepare(job, slabBytes) }

func prepare(job Job, slab int) (store.Job, *Result, error) {
	if err := job.check(); err != nil {
		return store.Job{}, nil, err
	}
	p := &job.Product
	a, errA := inspect(p.A)
	b, errB := inspect(p.B)
	if err := cmp.Or(errA, errB); err != nil {
		return store.Job{}, nil, err
	}
	s := settings{*p, slab}
	plan, err := newPlan(s, job.Replicas, a, b)
	if err != nil {
		return store.Job{}, nil, err
	}
	if p.Output, err = checkOutput(p.Output, p.A, p.B); err != nil {
		return store.Job{}, nil, err
	}

	inputA, errA := store.Fingerprint(keyA, p.A)
	inputB, errB := store.Fingerprint(keyB, p.B)
	p.A, p.B = inputA.Path, inputB.Path
	encoded, errSettings := json.Marshal(s)
	source, errSource := jobfile.Source(&job)
	if err := cmp.Or(errA, errB, errSettings, errSource); err != nil {
		return store.Job{}, nil, err
	}
	return store.Job{
		Program: Name, Replicas: job.Replicas, Steps: plan.steps(),
		Settings: encoded, Inputs: []store.Input{inputA, inputB}, Source: source, SkipAudit: !job.Audit,
	}, &Result{plan: plan, path: p.Output}, nil
}

// inspect reads the header of the file at path.
func inspect(path string) (array, error) {
	info, err := os.Stat(path)
	if err != nil {
		return array{}, err
	}
	if !info.Mode().IsRegular() {
		return array{}, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return array{}, err
	}
	defer func() { _ = file.Close() }() // only read
	_, described, err := openArray(path, file, info.Size())
	return described, err
}

func openArray(name string, r io.ReaderAt, size int64) (*tensorio.NPYReader, array, error) {
	file, err := tensorio.OpenNPY(r, size)
	if err != nil {
		return nil, array{}, fmt.Errorf("%s: %w", name, err)
	}
	return file, array{name, file.DType(), file.Dims()}, nil
}
