package data

import (
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/kernel"
)

// arrayRows streams an array, and its labels if they are wanted.
type arrayRows struct {
	features, labels *arrayFile
	writer           targetWriter
	bytes            []byte
}

func (e *Encoder) openArrayRows(content *stream, name string, labels io.Reader, withTarget bool) (_ *Rows, err error) {
	r := &arrayRows{writer: newTargetWriter(e.targets)}
	if r.features, err = openArray(content, name); err != nil {
		return nil, err
	}
	if err = r.features.checkLike(e.recipe.Array, "the training file"); err == nil && withTarget {
		err = r.openLabels(labels)
	}
	if err != nil {
		return nil, err
	}
	return &Rows{add: r.add, warnings: r.writer.warnings}, nil
}

func (r *arrayRows) openLabels(labels io.Reader) error {
	if labels == nil {
		return fmt.Errorf("%s: an array needs a file of labels", r.features.name)
	}
	name := "the labels of " + r.features.name
	content, err := newStream(labels)
	if err != nil {
		return inFile(name, err)
	}
	if r.labels, err = openArray(content, name); err != nil {
		return err
	}
	if err := r.labels.useAsLabels(len(r.writer.targets)); err != nil {
		return err
	}
	return r.features.checkRows(name, r.labels.rows)
}

func (r *arrayRows) add(b *Batch, most int) error {
	rows := min(most, r.features.chunk())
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
		b.endRow()
	}
	return nil
}

func (r *arrayRows) addFeatures(b *Batch, rows int) (err error) {
	if !r.features.isBytes {
		b.Features, err = r.features.appendFloats(b.Features, rows)
		b.Rows += rows
		return err
	}
	width := r.features.width
	r.bytes = resize(r.bytes, rows*width)
	err = r.features.readBytes(r.bytes)
	for row := range slices.Chunk(r.bytes, width) {
		kernel.ScaleBytes(b.addRow(width), row)
	}
	return err
}

// addLabels gives the last rows of b their targets, and takes out those that have none.
func (r *arrayRows) addLabels(b *Batch, rows int) error {
	values, err := r.labels.read(rows)
	if err != nil {
		return err
	}
	labels, width, first := labelArray{values, rows, r.labels.width}, r.features.width, b.Rows-rows
	b.Rows = first
	for i := range rows {
		if !hasTarget(labels.row(i)) {
			r.writer.untargeted++
			continue
		}
		r.writer.addRow(b, labels.row(i))
		copy(b.Features[b.Rows*width:], b.Features[(first+i)*width:][:width])
		b.Rows++
	}
	b.Features = b.Features[:b.Rows*width]
	return nil
}
