package train

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
	"github.com/lockstep/lockstep/internal/programs/rowmodel"
	"github.com/lockstep/lockstep/store"
)

// otherNames are what other trainers call our keys, too far off for spelling to find.
var otherNames = map[string]string{
	"learning_rate":  "optimizer.lr",
	"batch_size":     "batch",
	"label":          "data.target",
	"test":           inputValidation,
	"test_labels":    inputValidationLabels,
	"layers":         "model.hidden",
	"early_stopping": "patience",
	"max_grad_norm":  "optimizer.clip_norm",
	"scheduler":      "optimizer.schedule",
	"block_size":     "model.context",
	"seq_len":        "model.context",
	"tokeniser":      inputTokenizer,
	"img_size":       keyImageSize,
	"resize":         keyImageSize,
	"augment":        "data.flip",
	"param_groups":   keyGroups,
	"sample_weight":  "data.weight",
	"group_by":       "data.split_by",
	"na_values":      "data.missing",
	"test_size":      "data.validation_fraction",
}

// ReadJob reads a job file, whose paths are relative to its folder, and then
// applies sets. Each is KEY=VALUE, where VALUE is TOML or else a bare string,
// and a path is relative to the working folder.
//
// It returns the job for a coordinator whose workers have [Factory], and notes for the user on what
// was decided. It reads the data as the workers will, so that bad input is found before any starts.
//
// An empty path means the job on the embedded digits or, if sets name
// data.train, a file with no keys. Kinds are the user's own, which model.kind may name.
func ReadJob(path string, sets []string, kinds ...Kind) (job store.Job, notes []string, err error) {
	return readJob(rowmodel.JobText{Path: path, Sets: sets}, modelKinds(kinds))
}

// ParseJob is like [ReadJob] for the text of a job file, such as the source
// that a run stores. Paths are relative to the working folder.
func ParseJob(source string, sets []string, kinds ...Kind) (job store.Job, notes []string, err error) {
	return readJob(rowmodel.JobText{Source: source, IsSource: true, Sets: sets}, modelKinds(kinds))
}

func readKeys(path string, sets []string, kinds models.Kinds) (jobKeys, error) {
	if path == "" {
		if slices.ContainsFunc(sets, namesOwnData) {
			return parseKeys("", "", sets, kinds)
		}
		return parseKeys("", digitsJob, sets, kinds)
	}
	source, err := jobfile.Load(path)
	if err != nil {
		return jobKeys{}, err
	}
	return parseKeys(path, source, sets, kinds)
}

func namesOwnData(set string) bool {
	key, value, _ := strings.Cut(set, "=")
	return strings.TrimSpace(key) == inputTrain && !strings.Contains(value, digitsPath)
}

// A document is a job with the keys of a user's kind, which come first so that they hide ours of the same name.
type document struct {
	Own jobfile.Table
	Job *jobKeys `toml:",inline"`
}

// source writes the job as a file that reads back the same.
func (j *jobKeys) source() (string, error) {
	return jobfile.Source(&document{Own: jobfile.Table{Name: "model", Keys: j.Model.Own}, Job: j})
}

func parseKeys(path, source string, sets []string, kinds models.Kinds) (jobKeys, error) {
	if err := kinds.Check(); err != nil {
		return jobKeys{}, err
	}
	file := document{Own: jobfile.Table{Name: "model"}, Job: new(defaultJob())}
	job := file.Job
	if kind, ok := kinds.Find(namedKind(source, sets)); ok {
		var err error
		if job.Model.Own, err = kind.Defaults(); err != nil {
			return jobKeys{}, err
		}
		file.Own.Keys = job.Model.Own
	}
	finish := func(r *jobfile.Reader) error { return cmp.Or(checkKind(job.Model.Kind, kinds), job.finish(r, kinds)) }
	rules := jobfile.Rules{OtherNames: otherNames, AfterFile: job.checkLength, BeforeSet: job.dropOtherLength, Finish: finish}
	if err := jobfile.Parse(&file, rules, path, source, sets); err != nil {
		return jobKeys{}, err
	}
	return *job, nil
}

// checkKind allows the empty name, which leaves the choice to the data.
func checkKind(name string, kinds models.Kinds) error {
	if name == "" {
		return nil
	}
	return jobkey.OneOf("model.kind", name, kinds.Offered()...)
}

// namedKind looks ahead for model.kind, which decides what other keys there are.
// What is malformed is left for the parser to report.
func namedKind(source string, sets []string) string {
	var ahead struct{ Model struct{ Kind string } }
	_ = toml.Unmarshal([]byte(source), &ahead)
	for _, set := range sets {
		key, value, _ := strings.Cut(set, "=")
		if toml.Unmarshal([]byte(set), &ahead) != nil && strings.TrimSpace(key) == "model.kind" {
			ahead.Model.Kind = strings.TrimSpace(value)
		}
	}
	return ahead.Model.Kind
}

// dropOtherLength lets a --set of one length replace the other.
func (j *jobKeys) dropOtherLength(key string) {
	switch key {
	case "epochs":
		j.Steps = 0
	case "steps":
		j.Epochs = 0
	}
}

// finish settles what depends on several keys, and checks the result.
func (j *jobKeys) finish(r *jobfile.Reader, kinds models.Kinds) error {
	if j.Model.Kind == models.Linear || j.Model.Kind == models.ResNet || j.Model.Own != nil {
		if r.Outranks("model.kind", "model.hidden") {
			j.Model.Hidden = nil
		}
		if r.Outranks("model.kind", "model.dropout") {
			j.Model.Dropout = 0
		}
	}
	j.dropImageKeys(r)
	if j.Model.Kind != models.Text && r.Outranks("model.kind", "model.embedding") {
		j.Model.Embedding = 0
	}
	if j.Optimizer.Schedule != scheduleStep && r.Outranks("optimizer.schedule", "optimizer.step_size") {
		j.Optimizer.StepSize, j.Optimizer.Gamma = 0, 0
	}
	for _, key := range suitedKeys {
		if r.Given(key) {
			j.stated = append(j.stated, key)
		}
	}
	if j.Optimizer.Kind == "adamw" && r.Outranks("optimizer.kind", "optimizer.momentum") {
		j.Optimizer.Momentum = 0
	}
	if j.Optimizer.Kind == "sgd" && r.Outranks("optimizer.kind", "optimizer.betas") {
		j.Optimizer.Betas = nil
	}
	if j.GradientDType == gradientsInFloat32 {
		j.GradientDType = ""
	} else if j.GradientDType == "" && r.Given(keyGradientDType) {
		return checkGradientDType("")
	}
	for key, path := range j.paths {
		if key == inputTrain && *path == digitsPath {
			continue
		}
		if err := r.Resolve(key, path); err != nil {
			return err
		}
	}
	return cmp.Or(j.finishText(r, kinds), j.finishImages(kinds), j.check())
}
