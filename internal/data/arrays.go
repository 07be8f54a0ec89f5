package data

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/data/array"
	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/fit"
	"github.com/lockstep/lockstep/internal/data/pixels"
	"github.com/lockstep/lockstep/internal/data/sample"
)

// loadArrays loads files of features, each with a file of labels or all without.
func (l *loader) loadArrays() (*Dataset, error) {
	if len(l.Train) > 1 || len(l.Validation) > 1 {
		return nil, errors.New("several files can be one table, but an array must be one file")
	}
	if key := cmp.Or(l.SplitBy, l.SplitAfter, l.Weight); key != "" {
		return nil, fmt.Errorf("data.split_by, data.split_after and data.weight name a column of a table, but %s is an array", l.Train[0].Name)
	}
	d := &Dataset{Encoder: l.follow}
	features, others, err := l.loadTrainingArray(d)
	if err != nil {
		return nil, err
	}
	d.Train, d.Validation = newSet(d.Encoder, features, others, trainList), newSet(d.Encoder, features, others, validationList)
	if len(l.Validation) > 0 {
		features, others, err = l.loadValidationArray(d)
	}
	if err != nil {
		return nil, err
	}
	d.Validation = newSet(d.Encoder, features, others, validationList)
	return d, nil
}

// loadTrainingArray gives d its notes, and its encoder if it has none.
func (l *loader) loadTrainingArray(d *Dataset) (features, others *cache.Entry, err error) {
	file, targets := l.Train[0], 1
	if l.AnyTargets {
		targets = array.AnyWidth
	}
	features, layout, err := loadFeatures(file, l.TrainLabels, targets)
	if err != nil {
		return nil, nil, err
	}
	fitAndFill := func(b *cache.Builder) error {
		scratch := new(cache.Scratch)
		defer scratch.Release()
		labels, used, err := readLabels(scratch, file, l.TrainLabels, layout, targets)
		if err != nil {
			return err
		}
		split := sample.AtRandom(scratch, len(used), l.heldOut(), l.Seed)
		for _, rows := range [][]int32{split.Train, split.Validation} {
			for i, row := range rows {
				rows[i] = used[row]
			}
		}
		var notes []string
		if l.follow == nil {
			if d.Encoder, notes, err = l.fitArray(layout, labels, split.Train); err != nil {
				return err
			}
		}
		writer, found, err := writeLabels(b, d.Encoder, labels)
		d.Notes = slices.Concat(fit.TargetNotes(d.Encoder.Targets(), writer.missing), notes, found.Lines())
		return cmp.Or(err, writer.finish(split))
	}
	others, err = l.entry(func() string { return l.trainSource(d.Encoder).key(file, l.TrainLabels) }, []File{l.TrainLabels}, fitAndFill)
	if err == nil {
		err = checkLike(layout, d.Encoder, file.Name, "the model's training file")
	}
	return features, others, err
}

func (l *loader) loadValidationArray(d *Dataset) (features, others *cache.Entry, err error) {
	file, targets := l.Validation[0], d.Encoder.TargetCount()
	features, layout, err := loadFeatures(file, l.ValidationLabels, targets)
	if err != nil {
		return nil, nil, err
	}
	var warnings []string
	key := func() string { return l.validationSource(d.Encoder).key(file, l.ValidationLabels) }
	others, err = l.entry(key, []File{l.ValidationLabels}, func(b *cache.Builder) error {
		scratch := new(cache.Scratch)
		defer scratch.Release()
		labels, used, err := readLabels(scratch, file, l.ValidationLabels, layout, targets)
		if err != nil {
			return err
		}
		writer, found, err := writeLabels(b, d.Encoder, labels)
		warnings = found.Lines()
		return cmp.Or(err, writer.finish(sample.Split{Validation: used}))
	})
	d.Notes = append(d.Notes, prefixed(inValidation, warnings)...)
	return features, others, cmp.Or(err, checkLike(layout, d.Encoder, file.Name, l.Train[0].Name))
}

func openArray(file File) (*array.Reader, error) {
	r, err := array.Open(file.stream())
	if err == nil && r.Rows > sample.MaxRows {
		err = fmt.Errorf("%s: has %d rows, and the limit is %d", file.Name, r.Rows, sample.MaxRows)
	}
	return r, err
}

func openLabels(file, labels File, layout array.Layout, targets int) (*array.Reader, error) {
	r, err := openArray(labels)
	if err != nil {
		return nil, err
	}
	return r, cmp.Or(r.UseAsLabels(targets), r.CheckRows(file.Name, layout.Rows))
}

// loadFeatures returns an array's values as float32, or its bytes as they are. Before it reads
// any, it finds all that the header of the labels, if there are any, shows to be wrong.
func loadFeatures(file, labels File, targets int) (_ *cache.Entry, layout array.Layout, err error) {
	key := source{Purpose: "features"}.key(file)
	entry, err := findOrBuild(key, []File{file}, func() (*cache.Entry, error) {
		return cache.Build(lists, func(b *cache.Builder) (string, error) {
			files, done := watched("Reading "+file.Name, 1, []File{file})
			defer done()
			r, err := openArray(files[0])
			if err == nil && labels.given() {
				_, err = openLabels(file, labels, r.Layout, targets)
			}
			if err != nil {
				return "", err
			}
			return key, writeFeatures(b, r, file)
		})
	})
	if err != nil {
		return nil, layout, err
	}
	fault := entry.Read(func() { err = json.Unmarshal(cache.List[byte](entry, layoutList), &layout) })
	return entry, layout, cmp.Or(fault, err)
}

func writeFeatures(b *cache.Builder, r *array.Reader, file File) (err error) {
	var bytes []byte
	var floats []float32
	for r.Chunk() > 0 {
		if r.IsBytes {
			bytes, err = r.AppendBytes(bytes[:0], r.Chunk())
		} else {
			floats, err = r.AppendFloats(floats[:0], r.Chunk())
		}
		if err != nil {
			return err
		}
		if err := cmp.Or(cache.Append(b, featureList, bytes), cache.Append(b, featureList, floats)); err != nil {
			return file.stream().Explain(err)
		}
	}
	text, err := json.Marshal(r.Layout)
	return cmp.Or(err, cache.Append(b, layoutList, text))
}

// readLabels also returns the rows that are to be used.
func readLabels(scratch *cache.Scratch, file, labelFile File, layout array.Layout, targets int) (labels fit.Labels, used []int32, err error) {
	if labels.Rows = layout.Rows; !labelFile.given() {
		return labels, sample.Sequence(scratch, labels.Rows), nil
	}
	r, err := openLabels(file, labelFile, layout, targets)
	if err != nil {
		return labels, nil, err
	}
	labels.Width, labels.Values = r.Width, cache.Zeros[float64](scratch, r.Rows*r.Width)[:0]
	for r.Chunk() > 0 {
		chunk, err := r.Read(r.Chunk())
		if err != nil {
			return labels, nil, err
		}
		labels.Values = append(labels.Values, chunk...)
	}
	used = slices.DeleteFunc(sample.Sequence(scratch, labels.Rows), func(row int32) bool { return !encode.HasTarget(labels.Row(int(row))) })
	if len(used) == 0 {
		err = fmt.Errorf("%s: every label is NaN", labelFile.Name)
	}
	return labels, used, err
}

// writeLabels writes every row, also those that are not used, as the features have them all.
func writeLabels(b *cache.Builder, e *encode.Encoder, labels fit.Labels) (w *setWriter, found encode.Warnings, err error) {
	const chunkValues = 1 << 16
	var r encode.RowEncoder
	var batch encode.Batch
	r.Start(e, 0, true)
	w, unused := newSetWriter(b, e), 0
	for row := 0; row < labels.Rows && labels.Width > 0 && err == nil; {
		for batch.Reset(e); row < labels.Rows && len(batch.Labels)+len(batch.Targets) < chunkValues; row++ {
			if r.AddLabels(&batch, labels.Row(row)); r.SkipsLabels(labels.Row(row)) {
				unused++
			}
		}
		found.Take(&r, nil)
		err = w.add(&batch)
	}
	for i := range w.missing {
		w.missing[i] -= unused
	}
	return w, found, err
}

func (l *loader) fitArray(layout array.Layout, labels fit.Labels, trainRows []int32) (_ *encode.Encoder, notes []string, err error) {
	r := encode.Recipe{Version: encode.Version, Array: &encode.Array{Width: layout.Width, Bytes: layout.IsBytes}}
	// Only a job that can use an image's shape saves it, so that every other job's model keeps the bytes that it had in the first release.
	shape, err := layout.Image()
	switch key := l.imageKey(); {
	case key != "" && err != nil:
		return nil, nil, fmt.Errorf("%s is for images, but %s %w", key, l.Train[0].Name, err)
	case key != "" || l.AnyTargets:
		r.Array.Image = shape
	}
	base, notes := l.baseFor(false)
	if r.Inherited = base != nil; r.Inherited {
		if err := checkLike(layout, base, l.Train[0].Name, "the training file of model.init"); err != nil {
			return nil, nil, err
		}
	}
	targets, more, err := labels.Targets(trainRows, l.Task, base)
	if err != nil {
		return nil, nil, l.TrainLabels.stream().Explain(err)
	}
	r.SetTargets(targets, len(targets) > 1)
	e, err := encode.New(r)
	return e, append(notes, more...), l.Train[0].stream().Explain(err)
}

// checkLike also takes flat rows of an image's width, which can be read in only one way.
func checkLike(layout array.Layout, e *encode.Encoder, name, trainName string) error {
	trained := e.Recipe().Array
	switch shape, _ := layout.Image(); {
	case trained.Image != pixels.Shape{} && shape != trained.Image && (len(layout.Dims) > 1 || layout.Width != trained.Width):
		return fmt.Errorf("%s: has the shape %v, but %s has images of %v, as [height, width, channels]", name, layout, trainName, trained.Image)
	case layout.Width != trained.Width:
		return fmt.Errorf("%s: has %d values in a row, but %s has %d", name, layout.Width, trainName, trained.Width)
	case layout.IsBytes != trained.Bytes:
		return fmt.Errorf("%s: its element type differs from that of %s, and only bytes are scaled by 1/255", name, trainName)
	}
	return nil
}
