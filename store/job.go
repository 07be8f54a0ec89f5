package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"
)

// Job says what a run computes. Its identity is all but Steps, the inputs' paths, and Source and what follows it.
type Job struct {
	// Program is "train", "matmul" or the name of a user's program.
	Program  string `json:"program"`
	Seed     uint64 `json:"seed"`
	Replicas int    `json:"replicas"`
	// Steps is the run's length, which may change on resuming.
	Steps int64 `json:"steps"`
	// FixedLength says that the program depends on Steps, as under a schedule, so that it may not change.
	FixedLength bool `json:"fixed_length,omitempty"`
	// Settings are the program's own, without paths or the length.
	Settings json.RawMessage `json:"settings,omitempty"`
	Inputs   []Input         `json:"inputs,omitempty"`
	// Every gives the steps between writes of each summary collection: 0 means never, and one that is
	// not listed is written at every step.
	Every map[string]int64 `json:"every,omitempty"`
	// Source is the resolved job file, for people and for resuming from the folder alone.
	Source string `json:"source,omitempty"`
	// Metadata is what it takes to use the weights, such as a model's preprocessing.
	Metadata map[string]string `json:"metadata,omitempty"`
	// CheckpointEvery is the least time between checkpoints. The default is
	// 5 s, or more where checkpoints would take over 2% of the time.
	CheckpointEvery time.Duration `json:"checkpoint_every_ns,omitempty"`
	// SkipAudit turns off the comparison of workers' results and states.
	SkipAudit bool `json:"skip_audit,omitempty"`
}

// Input is a file that a job reads.
type Input struct {
	Name   string `json:"name"`
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Fingerprint reads the file at path and describes it, with an absolute path, as the input called name.
func Fingerprint(name, path string) (Input, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Input{}, err
	}
	// Workers read an input again, and by byte ranges, which a pipe does not allow.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return Input{}, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return Input{}, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err = errors.Join(err, file.Close()); err != nil {
		return Input{}, err
	}
	return Input{Name: name, Path: path, Size: size, SHA256: hex.EncodeToString(hash.Sum(nil))}, nil
}

// IsAt reports whether the file at path has the input's contents.
func (in Input) IsAt(path string) bool {
	if info, err := os.Stat(path); err != nil || info.Size() != in.Size {
		return false
	}
	found, err := Fingerprint(in.Name, path)
	return err == nil && found.SHA256 == in.SHA256
}

func (j Job) validate() error {
	if j.Steps < 0 || j.Replicas < 0 {
		return fmt.Errorf("a job cannot have %d steps and %d replicas", j.Steps, j.Replicas)
	}
	if j.CheckpointEvery < 0 {
		return fmt.Errorf("a job cannot save a checkpoint every %v", j.CheckpointEvery)
	}
	if err := j.checkText(); err != nil {
		return err
	}
	if len(j.Settings) > 0 && !json.Valid(j.Settings) {
		return errors.New("the job's settings are not JSON")
	}
	for _, name := range slices.Sorted(maps.Keys(j.Every)) {
		if j.Every[name] < 0 {
			return fmt.Errorf("collection %q cannot be written every %d steps", name, j.Every[name])
		}
	}
	seen := map[string]bool{}
	for _, input := range j.Inputs {
		if seen[input.Name] {
			return fmt.Errorf("the job has two inputs called %q", input.Name)
		}
		seen[input.Name] = true
	}
	return nil
}

// checkText refuses what JSON would store as something else: the metadata would be lost, or the run never resume.
func (j Job) checkText() error {
	texts := slices.AppendSeq([]string{j.Program}, maps.Keys(j.Every))
	for _, input := range j.Inputs {
		texts = append(texts, input.Name)
	}
	for key, value := range j.Metadata {
		texts = append(texts, key, value)
	}
	if i := slices.IndexFunc(texts, func(text string) bool { return !utf8.ValidString(text) }); i >= 0 {
		return fmt.Errorf("a job's names and metadata must be UTF-8, and %.40q is not", texts[i])
	}
	return nil
}

func (j Job) clone() Job {
	j.Settings, j.Inputs, j.Every = slices.Clone(j.Settings), slices.Clone(j.Inputs), maps.Clone(j.Every)
	j.Metadata = maps.Clone(j.Metadata)
	return j
}
