package train

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/jobfile"
)

// otherNames are what other trainers call our keys, too far off for spelling to find.
var otherNames = map[string]string{
	"learning_rate": "optimizer.lr",
	"batch_size":    "batch",
	"label":         "data.target",
	"test":          inputValidation,
	"test_labels":   inputValidationLabels,
	"layers":        "model.hidden",
}

// ReadJob reads a job file, whose paths are relative to its folder, and then
// applies sets. Each is KEY=VALUE, where VALUE is TOML or else a bare string,
// and a path is relative to the working folder.
//
// An empty path means the job on the embedded digits or, if sets name
// data.train, a file with no keys.
func ReadJob(path string, sets []string) (Job, error) {
	if path == "" {
		if slices.ContainsFunc(sets, namesOwnData) {
			return parseJob("", "", sets)
		}
		return parseJob("", digitsJob, sets)
	}
	source, err := jobfile.Load(path)
	if err != nil {
		return Job{}, err
	}
	return parseJob(path, source, sets)
}

// ParseJob is like [ReadJob] for the text of a job file, such as the source
// that a run stores. Paths are relative to the working folder.
func ParseJob(source string, sets []string) (Job, error) {
	return parseJob("", source, sets)
}

func namesOwnData(set string) bool {
	key, value, _ := strings.Cut(set, "=")
	return strings.TrimSpace(key) == inputTrain && !strings.Contains(value, digitsPath)
}

func parseJob(path, source string, sets []string) (Job, error) {
	job := defaultJob()
	rules := jobfile.Rules{OtherNames: otherNames, AfterFile: job.checkLength, BeforeSet: job.dropOtherLength, Finish: job.finish}
	if err := jobfile.Parse(&job, rules, path, source, sets); err != nil {
		return Job{}, err
	}
	return job, nil
}

// dropOtherLength lets a --set of one length replace the other.
func (j *Job) dropOtherLength(key string) {
	switch key {
	case "epochs":
		j.Steps = 0
	case "steps":
		j.Epochs = 0
	}
}

// finish settles what depends on several keys, and checks the result.
func (j *Job) finish(r *jobfile.Reader) error {
	if j.Model.Kind == "linear" && r.Outranks("model.kind", "model.hidden") {
		j.Model.Hidden = nil
	}
	if j.Optimizer.Kind == "adamw" && r.Outranks("optimizer.kind", "optimizer.momentum") {
		j.Optimizer.Momentum = 0
	}
	for key, path := range j.paths() {
		if key == inputTrain && *path == digitsPath {
			continue
		}
		if err := r.Resolve(key, path); err != nil {
			return err
		}
	}
	return j.check()
}
