package encode

import (
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

// A Shuffler keeps a random sample of a table's encoded rows, and gives them again with one column's values among other rows.
type Shuffler struct {
	encoder *Encoder
	most    int
	seen    int
	rows    []Batch // of one row each
	source  *detmath.Source
}

// NewShuffler keeps up to so many rows.
func (e *Encoder) NewShuffler(most int) *Shuffler {
	return &Shuffler{encoder: e, most: most, source: detmath.NewSource()}
}

// Add takes a batch from a [RowEncoder]. Every row so far is as likely to be kept as any other.
func (s *Shuffler) Add(b *Batch) {
	for i := range b.Rows {
		if s.seen++; len(s.rows) < s.most {
			s.rows = append(s.rows, b.row(i))
		} else if at := s.source.Below(s.seen); at < s.most {
			s.rows[at] = b.row(i)
		}
	}
}

// Len returns the number of rows that are kept.
func (s *Shuffler) Len() int { return len(s.rows) }

// row copies one row.
func (b *Batch) row(i int) Batch {
	one := Batch{
		Rows: 1, Features: partOf(b.Features, i, b.Rows), Labels: partOf(b.Labels, i, b.Rows), Targets: partOf(b.Targets, i, b.Rows),
		Words: slices.Clone(b.Words[b.WordSplits[i]:b.WordSplits[i+1]]), cellWords: partOf(b.cellWords, i, b.Rows),
	}
	for _, ids := range b.IDs {
		one.IDs = append(one.IDs, []int32{ids[i]})
	}
	return one
}

func partOf[T any](all []T, i, parts int) []T {
	return slices.Clone(all[i*(len(all)/parts):][:len(all)/parts])
}

// Rows gives the sample with the values of one of the [Encoder.Columns] in another order, which the round decides. With the column -1 it changes nothing.
func (s *Shuffler) Rows(column, round int) *Rows {
	donors, source := make([]int, len(s.rows)), detmath.NewSource(uint64(round))
	for i := range donors {
		j := source.Below(i + 1)
		donors[i], donors[j] = donors[j], i
	}
	done := 0
	return s.encoder.NewRows(func(b *Batch, _ int) error {
		if done == len(s.rows) {
			return io.EOF
		}
		s.addMixed(b, &s.rows[done], &s.rows[donors[done]], column)
		done++
		return nil
	}, func() []string { return nil })
}

// addMixed appends a row that has one column from the donor.
func (s *Shuffler) addMixed(b, row, donor *Batch, shuffled int) {
	features, at, texts := b.AddRow(s.encoder.width), 0, 0
	for i := range s.encoder.columns {
		c, from := &s.encoder.columns[i], row
		if i == shuffled {
			from = donor
		}
		switch {
		case c.slots > 0:
			at += copy(features[at:][:c.width], from.Features[at:])
		case c.IsID():
			b.IDs[c.idColumn] = append(b.IDs[c.idColumn], from.IDs[c.idColumn][0])
		default:
			words := from.Words
			for _, earlier := range from.cellWords[:texts] {
				words = words[earlier:]
			}
			b.Words, texts = append(b.Words, words[:from.cellWords[texts]]...), texts+1
		}
	}
	b.EndRow()
	b.Labels, b.Targets = append(b.Labels, row.Labels...), append(b.Targets, row.Targets...)
}
