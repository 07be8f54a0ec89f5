package train

import (
	"os"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/imagefolder"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
)

const keyImageSize = "data.image_size"

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isFile is false for a path that cannot be read, whose reader names that fault.
func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// fromFolders reports whether the job learns from folders of images.
func (d dataKeys) fromFolders() bool {
	return d.Task != data.Language && (d.trainIsFolder || d.ImageSize != nil)
}

// finishImages settles the keys of a folder of images that depend on others. Its paths are resolved.
func (j *jobKeys) finishImages(kinds models.Kinds) error {
	d := &j.Data
	d.trainIsFolder = isFolder(d.Train.First()) && !d.hasTableFolder()
	switch {
	case !d.fromFolders():
		return nil
	case d.isDigits() || isFile(d.Train.First()):
		return jobkey.Bad(keyImageSize, "is for a folder of images, and data.train is a file, whose rows keep their size")
	case isFile(d.Validation.First()):
		return jobkey.Bad(inputValidation, "must be a folder of images, as data.train is")
	case d.Task == data.Regression:
		return jobkey.Bad("data.task", `is "regression", but the subfolders of a folder of images are classes`)
	case j.Model.Kind != "":
		return nil
	}
	if _, hidden := kinds.Find(defaultImageKind); hidden {
		return jobkey.Bad("model.kind", "is missing, and this program's own %q hides the default: name the kind", defaultImageKind)
	}
	j.Model.Kind, j.kindIsDefault = defaultImageKind, true
	return nil
}

// followSplits takes the parts of a folder that comes divided into train, val and test.
func (d *dataKeys) followSplits() (notes []string) {
	splits, found := imagefolder.FindSplits(d.Train.First())
	if !found {
		return nil
	}
	d.Train = jobkey.Paths{splits.Train}
	note := "training on " + splits.Train
	if len(d.Validation) == 0 && splits.Validation != "" {
		d.Validation = jobkey.Paths{splits.Validation}
		note += ", and validating on " + splits.Validation
	}
	if splits.Test != "" && splits.Test != d.Validation.First() {
		note += "; " + splits.Test + ` is left for "lockstep eval"`
	}
	return []string{note}
}

// dropImageKeys lets a --set of another kind replace a job file's cnn or resnet.
func (j *jobKeys) dropImageKeys(r *jobfile.Reader) {
	m := &j.Model
	resnet := m.IsConvolutional() && m.Kind == models.ResNet
	if !m.IsConvolutional() && r.Outranks("model.kind", "model.channels") {
		m.Channels = nil
	}
	if !resnet && r.Outranks("model.kind", "model.blocks") {
		m.Blocks = nil
	}
	if !resnet && r.Outranks("model.kind", "model.stem") {
		m.Stem = ""
	}
}
