package data

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

// loadImages loads the files that package imagefolder makes of folders.
func loadImages(config Config) (*Dataset, error) {
	index, err := readImageIndex(config.Train.Content)
	if err != nil {
		return nil, inFile(config.Train.Name, err)
	}
	e, err := newImageEncoder(index)
	if err != nil {
		return nil, inFile(config.Train.Name, err)
	}
	writer := newTargetWriter(e.targets)
	all := e.imageSet(config.Train, index, &writer)
	d := &Dataset{Train: all, Validation: all, Encoder: e, Notes: append([]string{imagesNote(all)}, e.targetNotes(all)...)}
	if !config.Validation.given() {
		d.Train.rows, d.Validation.rows = config.splitClasses(all)
		return d, nil
	}
	index, err = readImageIndex(config.Validation.Content)
	if err == nil && (index.Shape.Height != e.Image().Height || index.Shape.Width != e.Image().Width) {
		err = errors.New("its images have another size than those of training")
	}
	if err == nil {
		writer = newTargetWriter(e.targets)
		d.Validation = e.imageSet(config.Validation, index, &writer)
		err = writer.checkKnown(config.Train.Name)
	}
	if err != nil {
		return nil, inFile(config.Validation.Name, err)
	}
	d.warnOfValidation(writer.warnings())
	return d, nil
}

func newImageEncoder(index ImageIndex) (*Encoder, error) {
	r := recipe{Version: encoderVersion, Array: &array{Width: index.Shape.Len(), Bytes: true, Image: index.Shape}}
	if r.NoTarget = index.Classes[0].Name == ""; !r.NoTarget {
		var p targetProfile
		for _, class := range index.Classes {
			p.overflowed = p.overflowed || !p.levels.add(class.Name, maxClasses)
		}
		var err error
		if r.Target.Classes, err = p.classes(); err != nil {
			return nil, err
		}
	}
	return newEncoder(r)
}

func (e *Encoder) imageSet(file File, index ImageIndex, writer *targetWriter) Set {
	set, images := Set{encoder: e, images: &imageFile{file, index.Shape.Len()}}, 0
	for _, class := range index.Classes {
		images += class.Images
		for range class.Images * len(e.targets) {
			writer.addLabel(&set.held, 0, class.Name)
		}
	}
	set.rows = sequence(images)
	return set
}

func imagesNote(all Set) string {
	shape, colours := all.encoder.Image(), "grey"
	if shape.Channels > 1 {
		colours = "in colour"
	}
	return fmt.Sprintf("%s, %s, at data.image_size = [%d, %d]", count(all.Len(), "image"), colours, shape.Height, shape.Width)
}

// splitClasses holds out the same share of each class, as a class may have only a few images. Each keeps one to train on.
func (c Config) splitClasses(all Set) (train, validation []int32) {
	rows := sequence(all.Len())
	shuffle(rows, detmath.NewSource(splitStream, c.Seed, 0))
	toHold := all.ClassCounts()
	if toHold == nil {
		toHold = []int{all.Len()}
	}
	for class, images := range toHold {
		toHold[class] = min(int(math.Round(float64(float64(images)*c.ValidationFraction))), images-1)
	}
	for _, row := range rows {
		if class := all.label(row); toHold[class] > 0 {
			toHold[class]--
			validation = append(validation, row)
		} else {
			train = append(train, row)
		}
	}
	slices.Sort(validation) // so that it reads the file from start to end
	return train, validation
}
