package data

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/fit"
	"github.com/lockstep/lockstep/internal/data/sample"
)

// loadImages loads the files that package imagefolder makes of folders.
func (l *loader) loadImages() (*Dataset, error) {
	file := l.Train[0]
	index, err := readImageIndex(file.Content)
	d := &Dataset{Encoder: l.follow}
	if err == nil && l.follow == nil {
		d.Encoder, d.Notes, err = l.fitImages(index)
	}
	if err == nil {
		d.Train, d.Validation, _, err = l.imageSets(file, index, d.Encoder, l.trainSource(d.Encoder), func(labels []int32) sample.Split {
			if len(l.Validation) > 0 {
				return sample.Split{Train: sample.InOrder(index.images())}
			}
			return sample.WithinClasses(index.images(), labels, l.ValidationFraction, l.Seed)
		})
	}
	if err != nil || len(l.Validation) == 0 {
		return d, file.stream().Explain(err)
	}
	file = l.Validation[0]
	var found encode.Warnings
	if index, err = readImageIndex(file.Content); err == nil {
		_, d.Validation, found, err = l.imageSets(file, index, d.Encoder, l.validationSource(d.Encoder), func([]int32) sample.Split {
			return sample.Split{Validation: sample.InOrder(index.images())}
		})
	}
	d.Notes = append(d.Notes, prefixed(inValidation, found.Lines())...)
	return d, file.stream().Explain(cmp.Or(err, found.CheckKnown(l.Train[0].Name)))
}

// fitImages keeps the channels of the model that the job starts from, and the images are converted to those.
func (l *loader) fitImages(index ImageIndex) (_ *encode.Encoder, notes []string, err error) {
	shape := index.Shape
	base, notes := l.baseFor(false)
	if base != nil {
		if shape, _, err = base.PictureShape(); err != nil {
			return nil, nil, fmt.Errorf("for model.init, %w", err)
		}
	}
	r := encode.Recipe{Version: encode.Version, Array: &encode.Array{Width: shape.Len(), Bytes: true, Image: shape}, Inherited: base != nil}
	if r.NoTarget = index.Classes[0].Name == ""; !r.NoTarget {
		var names, more []string
		for _, class := range index.Classes {
			names = append(names, class.Name)
		}
		if r.Target, more, err = fit.Classes(names, base); err != nil {
			return nil, nil, err
		}
		notes = append(notes, more...)
	}
	colours := "grey"
	if shape.Channels > 1 {
		colours = "in colour"
	}
	note := fmt.Sprintf("%s, %s, at data.image_size = [%d, %d]", cell.Count(index.images(), "image"), colours, shape.Height, shape.Width)
	e, err := encode.New(r)
	return e, slices.Concat([]string{note}, fit.TargetNotes(r.AllTargets(), nil), notes), err
}

// imageSets returns the two sides of a file's split, which takes the images' labels.
func (l *loader) imageSets(file File, index ImageIndex, e *encode.Encoder, from source, split func([]int32) sample.Split) (train, validation Set, found encode.Warnings, err error) {
	if shape := e.Image(); index.Shape.Height != shape.Height || index.Shape.Width != shape.Width {
		return train, validation, found, errors.New("its images have another size than the model takes")
	}
	entry, err := l.entry(func() string { return from.key(file) }, nil, func(b *cache.Builder) error {
		var r encode.RowEncoder
		var batch encode.Batch
		r.Start(e, 0, true)
		found = encode.Warnings{}
		for _, class := range index.Classes {
			for range class.Images * e.TargetCount() {
				r.AddLabel(&batch, 0, class.Name)
			}
			found.Take(&r, nil)
		}
		w := newSetWriter(b, e)
		return cmp.Or(w.add(&batch), w.finish(split(batch.Labels)))
	})
	if err != nil {
		return train, validation, found, err
	}
	train, validation = newSet(e, entry, entry, trainList), newSet(e, entry, entry, validationList)
	train.images = &imageFile{file, index.Shape.Len()}
	validation.images = train.images
	return train, validation, found, nil
}
