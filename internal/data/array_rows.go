package data

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/data/array"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/stream"
)

// arrayRows streams an array, and its labels if they are wanted.
type arrayRows struct {
	features, labels *array.Reader
	encoder          encode.RowEncoder
	warnings         encode.Warnings
	bytes            []byte
}

// OpenArray streams an NPY or IDX file of any size. With withTargets, batches have labels or targets, and rows without one are left out.
// An encoder without a target takes no labels, and keeps every row.
func OpenArray(e *encode.Encoder, file stream.File, labels io.Reader, withTargets bool) (*encode.Rows, error) {
	content, err := file.Open()
	switch withTargets = withTargets && e.TargetCount() > 0; {
	case err != nil:
		return nil, file.Explain(err)
	case labels != nil && e.TargetCount() == 0:
		return nil, fmt.Errorf("%s: the model was trained without labels, so it takes none", file.Name)
	case e.Image().Len() > 0 && !array.Is(content):
		return nil, fmt.Errorf("%s: is neither NPY nor IDX; the commands also take the path of a PNG or JPEG file, or of a folder of them", file.Name)
	}
	r := new(arrayRows)
	r.encoder.Start(e, 0, withTargets)
	if r.features, err = array.OpenStream(file, content); err != nil {
		return nil, err
	}
	if err = checkLike(r.features.Layout, e, file.Name, "the training file"); err == nil && withTargets {
		err = r.openLabels(file.Name, labels)
	}
	if err != nil {
		return nil, err
	}
	return e.NewRows(r.add, r.warnings.Lines), nil
}

func (r *arrayRows) openLabels(name string, labels io.Reader) (err error) {
	if labels == nil {
		return fmt.Errorf("%s: an array needs a file of labels", name)
	}
	if r.labels, err = array.Open(stream.File{Name: "the labels of " + name, Content: labels}); err != nil {
		return err
	}
	return cmp.Or(r.labels.UseAsLabels(r.encoder.TargetCount()), r.labels.CheckRows(name, r.features.Rows))
}

func (r *arrayRows) add(b *encode.Batch, most int) error {
	rows := min(most, r.features.Chunk())
	if rows == 0 {
		return io.EOF
	}
	if err := r.addFeatures(b, rows); err != nil {
		return err
	}
	if r.labels != nil {
		if err := r.addLabels(b, rows); err != nil {
			return err
		}
	}
	for len(b.WordSplits) <= b.Rows {
		b.EndRow()
	}
	return nil
}

func (r *arrayRows) addFeatures(b *encode.Batch, rows int) (err error) {
	if !r.features.IsBytes {
		b.Features, err = r.features.AppendFloats(b.Features, rows)
		b.Rows += rows
		return err
	}
	r.bytes, err = r.features.AppendBytes(r.bytes[:0], rows)
	for row := range slices.Chunk(r.bytes, r.features.Width) {
		kernel.ScaleBytes(b.AddRow(len(row)), row)
	}
	return err
}

// addLabels gives the last rows of b their targets, and takes out those that have none.
func (r *arrayRows) addLabels(b *encode.Batch, rows int) error {
	values, err := r.labels.Read(rows)
	if err != nil {
		return err
	}
	width, first := r.features.Width, b.Rows-rows
	b.Rows = first
	for i := range rows {
		if labels := values[i*r.labels.Width:][:r.labels.Width]; !r.encoder.SkipsLabels(labels) {
			r.encoder.AddLabels(b, labels)
			copy(b.Features[b.Rows*width:], b.Features[(first+i)*width:][:width])
			b.Rows++
		}
	}
	b.Features = b.Features[:b.Rows*width]
	r.warnings.Take(&r.encoder, nil)
	return nil
}
