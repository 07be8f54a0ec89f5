// Package data reads training files, and says which rows each replica gets at each step.
//
// [Load] turns IDX files or tables into a [Dataset], and a [Sampler] picks rows
// from it. Both give the same bits on every machine. Every error is one line
// that names the file.
package data

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/detmath"
	"github.com/lockstep/lockstep/internal/kernel"
)

// Config says what to load: tables if Target is set, and otherwise IDX files.
// Validation and ValidationLabels may be left out.
type Config struct {
	Train, TrainLabels           File
	Validation, ValidationLabels File
	Options
	// ValidationFraction is the share of Train held out, by Seed, when there is no Validation.
	ValidationFraction float64
	Seed               uint64
}

// A Dataset is ready for a classifier.
type Dataset struct {
	// Train has at least one row. Validation may have none.
	Train, Validation Set
	// Width is the number of features in a row.
	Width int
	// Classes holds each label's spelling.
	Classes []string
	Encoder *Encoder
	Notes   []string
}

// A Set is a list of rows with their labels.
type Set struct {
	features matrix
	labels   []int32
	rows     []int32 // which of the above are in the set, as a split shares them
}

// A matrix is row-major, in whichever of its slices is not nil.
type matrix struct {
	width  int
	bytes  []byte
	floats []float32
}

// Load reads and checks the files.
func Load(config Config) (d *Dataset, err error) {
	defer func() {
		if err == nil {
			d.Encoder = &Encoder{d.Width, d.Classes}
		}
	}()
	if config.Target != "" {
		return loadTables(config)
	}
	return loadArrays(config)
}

// Len returns the number of rows.
func (s *Set) Len() int { return len(s.rows) }

func (s *Set) label(row int32) int32 { return s.labels[s.rows[row]] }

// Gather writes the given rows of the set into features, row-major, and their classes into labels.
func (s *Set) Gather(b *Batch, rows []int32) {
	b.reset()
	width := s.features.width
	for _, row := range rows {
		stored := int(s.rows[row])
		b.Labels = append(b.Labels, s.labels[stored])
		b.endRow()
		into := b.addRow(width)
		if s.features.bytes != nil {
			kernel.ScaleBytes(into, s.features.bytes[stored*width:][:width])
		} else {
			copy(into, s.features.floats[stored*width:])
		}
	}
}

// split divides the n rows of the training file. If any are to be held out, at
// least one is, and at least one always remains to train on.
func (c Config) split(n int) (train, validation []int32) {
	rows := sequence(n)
	if c.Validation.given() || c.ValidationFraction == 0 {
		return rows, nil
	}
	held := min(max(int(math.Round(float64(float64(n)*c.ValidationFraction))), 1), n-1)
	shuffle(rows, detmath.NewSource(splitStream, c.Seed, 0))
	return rows[held:], rows[:held]
}

func sequence(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// inFile puts a file's name before an error, if there is one.
func inFile(file File, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", file.Name, err)
}
