package data

import (
	"fmt"
	"math"
	"slices"
)

// chunkValues is about how many of an array's values are read at a time.
const chunkValues = 1 << 18

// A layout has the dimensions after the first flattened into width.
type layout struct {
	rows, width int
	dims        []int // of a row
	isBytes     bool
}

// An arrayFormat reads whole rows, in order.
type arrayFormat interface {
	shape() layout
	readBytes(into []byte) error
	readNumbers(into []float64) error
	finish() error
}

// An arrayFile is an IDX or NPY file whose values are checked, and whose errors name it.
type arrayFile struct {
	layout
	name    string
	format  arrayFormat
	done    int // rows
	numbers []float64
	gaps    bool // NaN is a missing value, and no error
}

func openArray(content *stream, name string) (a *arrayFile, err error) {
	a = &arrayFile{name: name}
	if content.startsWith(npyMagic) {
		a.format, err = openNPY(content)
	} else {
		a.format, err = openIDX(content)
	}
	if err != nil {
		return nil, inFile(name, err)
	}
	a.layout = a.format.shape()
	return a, nil
}

// chunk returns how many rows to read next, which is 0 at the end.
func (a *arrayFile) chunk() int { return min(max(chunkValues/a.width, 1), a.rows-a.done) }

func (a *arrayFile) advance(rows int, err error) error {
	if a.done += rows; err == nil && a.done == a.rows {
		err = a.format.finish()
	}
	return inFile(a.name, err)
}

func (a *arrayFile) readBytes(into []byte) error {
	return a.advance(len(into)/a.width, a.format.readBytes(into))
}

// read returns the next rows, which are valid until the next call.
func (a *arrayFile) read(rows int) ([]float64, error) {
	a.numbers = resize(a.numbers, rows*a.width)
	err := a.format.readNumbers(a.numbers)
	if at := slices.IndexFunc(a.numbers, func(value float64) bool { return !usable(value) && (!a.gaps || !math.IsNaN(value)) }); err == nil && at >= 0 {
		err = fmt.Errorf("row %d holds %v, which is not a finite float32", a.done+at/a.width+1, a.numbers[at])
	}
	return a.numbers, a.advance(rows, err)
}

// appendFloats appends the next rows as they are.
func (a *arrayFile) appendFloats(to []float32, rows int) ([]float32, error) {
	numbers, err := a.read(rows)
	for _, value := range numbers {
		to = append(to, float32(value))
	}
	return to, err
}

// anyWidth lets a label file say how many targets there are.
const anyWidth = -1

// useAsLabels checks that a row has a value for each target. One of several may be missing.
func (a *arrayFile) useAsLabels(targets int) error {
	switch {
	case targets == 1 && a.width != 1:
		return fmt.Errorf("%s: has %d values in a row, but a label file has one", a.name, a.width)
	case targets != anyWidth && a.width != targets:
		return fmt.Errorf("%s: has %s in a row, but the training labels have %d", a.name, count(a.width, "value"), targets)
	case a.width > maxTargets:
		return fmt.Errorf("%s: has %d values in a row, and the limit on targets is %d", a.name, a.width, maxTargets)
	}
	a.gaps = a.width > 1
	return nil
}

func (a *arrayFile) checkRows(labels string, rows int) error {
	if rows != a.rows {
		return fmt.Errorf("%s: has %d labels, but %s has %d rows", labels, rows, a.name, a.rows)
	}
	return nil
}

func (a *arrayFile) checkLike(trained *array, trainName string) error {
	if err := a.checkImageLike(trained.Image, trainName); err != nil {
		return err
	}
	if a.width != trained.Width {
		return fmt.Errorf("%s: has %d values in a row, but %s has %d", a.name, a.width, trainName, trained.Width)
	}
	if a.isBytes != trained.Bytes {
		return fmt.Errorf("%s: its element type differs from that of %s, and only bytes are scaled by 1/255", a.name, trainName)
	}
	return nil
}
