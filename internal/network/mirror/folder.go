package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
)

// Open takes a standby's folder for the run with that ID, and returns the job with the paths that its inputs have here.
// An input that the folder's own job still finds stays where it is. The others are to be copied into the folder.
//
// A folder's own job stays as it is stored until a [Copier] has met its leader, since the folder may turn out to be another run's.
func Open(dir, id string, job store.Job, isOwn bool) (_ *store.Writer, here store.Job, err error) {
	whole, err := filepath.Abs(dir)
	if err != nil {
		return nil, here, err
	}
	var damaged []string
	here, here.Inputs = job, slices.Clone(job.Inputs)
	for i, input := range job.Inputs {
		if !isOwn || !input.IsAt(input.Path) {
			if here.Inputs[i].Path = runfolder.InputPath(whole, input.SHA256, input.Path); !input.IsAt(here.Inputs[i].Path) {
				damaged = append(damaged, here.Inputs[i].Path)
			}
		}
	}
	if !isOwn {
		job = here
	}
	encoded, err := json.Marshal(job)
	if err != nil {
		return nil, here, err
	}
	writer, err := runfolder.OpenMirror(dir, id, encoded)
	if err != nil {
		return nil, here, err
	}
	for _, path := range damaged {
		_ = os.Remove(path) // most are only missing
	}
	run, _ := writer.(*store.Writer)
	return run, here, nil
}

// UseOwnInputs points a job at the copies of its inputs in a standby's folder, which may have moved. It reports whether there are any.
func UseOwnInputs(dir string, job store.Job) (_ store.Job, mirrored bool) {
	job.Inputs = slices.Clone(job.Inputs)
	for i, input := range job.Inputs {
		if path, err := filepath.Abs(runfolder.InputPath(dir, input.SHA256, input.Path)); err == nil && input.IsAt(path) {
			job.Inputs[i].Path, mirrored = path, true
		}
	}
	return job, mirrored
}

// LacksInput reports whether an input of a job from [Open] has yet to be copied.
func LacksInput(input store.Input) bool {
	_, err := os.Stat(input.Path)
	return err != nil
}

// adoptJob takes over the keys that may change in a run, such as its length.
func (c *Copier) adoptJob(run Run) error {
	var job store.Job
	if err := cmp.Or(run.Check(c.TakesOutputs), json.Unmarshal(run.Job, &job)); err != nil {
		return err
	}
	job.Inputs = c.Job.Inputs
	switch {
	case c.KeepsJob && job.Steps != c.Job.Steps:
		return fmt.Errorf("the coordinator at %s leads this run, with %d steps in place of %d; stop it first to change the run's length",
			c.Leader.Coordinator.Gossip, job.Steps, c.Job.Steps)
	case c.KeepsJob:
		return nil
	case job.Steps != c.Job.Steps: // a last step may have summaries that it would not have in a longer run
		if err := c.Writer.Rewind(min(job.Steps, c.Job.Steps) - 1); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(job)
	if err == nil {
		err = runfolder.MirrorOf(c.Writer).SetJob(encoded)
	}
	if err == nil {
		c.Job = job
		c.OnJob(job)
	}
	return err
}

// copyInput gives a file its name only once it is whole.
func (c *Copier) copyInput(ctx context.Context, input store.Input) error {
	from, err := c.Leader.connect(ctx)
	if err != nil {
		return err
	}
	defer from.close()
	if _, err := from.ask(request{Subject: aboutInput, SHA256: input.SHA256}); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(input.Path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(input.Path + ".new")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // it is gone once it has been renamed
	hash := sha256.New()
	_, err = io.CopyN(io.MultiWriter(file, hash), from, input.Size)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != input.SHA256 {
		return errors.New("it came with other contents than the job has")
	}
	return os.Rename(file.Name(), input.Path)
}
