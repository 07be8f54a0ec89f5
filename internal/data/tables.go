package data

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/fit"
	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/internal/data/table"
)

func tableFiles(files []File) (parts []table.File) {
	for _, f := range files {
		parts = append(parts, table.File{File: f.stream(), Partition: f.Partition})
	}
	return parts
}

// loadTables holds no more of a table than a few blocks, unless its encoded rows are small.
func (l *loader) loadTables() (*Dataset, error) {
	d := &Dataset{Encoder: l.follow}
	entry, err := l.loadTrainingTable(d)
	if err != nil {
		return nil, err
	}
	d.Train, d.Validation = newSet(d.Encoder, entry, entry, trainList), newSet(d.Encoder, entry, entry, validationList)
	if len(l.Validation) == 0 {
		return d, nil
	}
	var warnings []string
	entry, err = l.entry(func() string { return l.validationSource(d.Encoder).key(l.Validation...) }, l.Validation, func(b *cache.Builder) (err error) {
		warnings, err = l.encodeValidation(b, d.Encoder)
		return err
	})
	if err != nil {
		return nil, err
	}
	d.Validation, d.Notes = newSet(d.Encoder, entry, entry, validationList), append(d.Notes, prefixed(inValidation, warnings)...)
	return d, nil
}

// loadTrainingTable gives d its notes, and its encoder if it has none.
func (l *loader) loadTrainingTable(d *Dataset) (*cache.Entry, error) {
	passes := 3
	if l.follow != nil {
		passes = 2
	}
	files, done := watched("Reading "+table.Name(tableFiles(l.Train)), passes, l.Train)
	defer done()
	scratch := new(cache.Scratch)
	defer scratch.Release()
	base, baseNotes := l.baseFor(true)
	t := fit.Table{Files: tableFiles(files), Options: l.Options, HeldOut: l.heldOut(), Seed: l.Seed, Base: base, Trusted: l.trusted, Scratch: scratch}
	var fitted fit.Result
	if l.follow == nil {
		var err error
		if fitted, err = t.Fit(); err != nil {
			return nil, err
		}
		if d.Encoder, err = encode.New(fitted.Recipe); err != nil {
			return nil, fmt.Errorf("%s: %w", table.Name(t.Files), err)
		}
	}
	return l.entry(func() string { return l.trainSource(d.Encoder).key(l.Train...) }, l.Train, func(b *cache.Builder) (err error) {
		if l.follow != nil {
			if fitted.Split, err = t.SplitAgain(l.follow); err != nil {
				return err
			}
		}
		notes, err := l.encodeTraining(b, d, t, fitted.Split)
		d.Notes = slices.Concat(notes.targets, baseNotes, fitted.Notes, notes.rows)
		return err
	})
}

type trainingNotes struct{ targets, rows []string }

// encodeTraining also gives a new encoder the decimal mark that it has seen.
func (l *loader) encodeTraining(b *cache.Builder, d *Dataset, t fit.Table, split sample.Split) (notes trainingNotes, err error) {
	const newValuesShown = 5
	rows := len(split.Train) + len(split.Validation)
	isHeldOut, inherited := split.IsHeldOut(t.Scratch, rows), d.Encoder.Recipe().Inherited
	training, validation, leftOut := encode.Warnings{Examples: newValuesShown}, encode.Warnings{}, encode.Warnings{}
	weighed := 0
	pass := l.newTablePass(b, d.Encoder, t.Files, true)
	pass.query.Sparse = pass.query.Columns
	err = pass.run(func(encoded *encodedBlock, first int) error {
		if first+encoded.batch.Rows > rows {
			return fmt.Errorf("%s: %w", table.Name(t.Files), fit.ErrChanged)
		}
		// Rare categories are no surprise in the rows that the preprocessing was fitted on.
		training.Count(&encoded.encoder, func(f encode.Finding) bool {
			return f.Kind != encode.Untargeted && (inherited || f.Kind == encode.OtherUnit)
		})
		validation.Count(&encoded.encoder, func(f encode.Finding) bool {
			return !inherited && f.Kind != encode.Untargeted && f.Kind != encode.OtherUnit && f.Kind != encode.ShortYear && isHeldOut[first+f.Row]
		})
		leftOut.Count(&encoded.encoder, func(f encode.Finding) bool { return f.Kind == encode.Untargeted })
		for i, weight := range encoded.batch.Weights {
			if weight > 0 && !isHeldOut[first+i] {
				weighed++
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return notes, err
	case pass.writer.rows != rows:
		return notes, fmt.Errorf("%s: %w", table.Name(t.Files), fit.ErrChanged)
	case l.Weight != "" && weighed == 0:
		return notes, fmt.Errorf("%s: every training row has the weight 0 in %s, which leaves nothing to learn", table.Name(t.Files), cell.Quote(l.Weight))
	case l.follow == nil && pass.mark != "":
		d.Encoder = d.Encoder.WithSeenMark(pass.mark)
	}
	notes.targets = fit.TargetNotes(d.Encoder.Targets(), pass.writer.missing)
	notes.rows = slices.Concat(describeLeftOut(&leftOut, d.Encoder), pass.reader.Warnings(), prefixed("warning: ", training.Lines()), prefixed(inValidation, validation.Lines()))
	if unweighed := len(split.Train) - weighed; l.Weight != "" && unweighed > 0 {
		notes.rows = append(notes.rows, "the weight 0 keeps "+cell.Count(unweighed, "training row")+" out of the loss")
	}
	return notes, pass.writer.finish(split)
}

// describeLeftOut names the key that keeps a word such as NA, which may be a class.
func describeLeftOut(leftOut *encode.Warnings, e *encode.Encoder) []string {
	lines, given := leftOut.Lines(), e.Recipe().Missing
	words := slices.DeleteFunc(slices.Clone(leftOut.LeftOut()), func(text string) bool {
		return text == "" || !cell.IsUsualMissing(text) || slices.Contains(given, text)
	})
	if len(words) > 0 && e.Classes() != nil {
		lines[0] += fmt.Sprintf("; to keep such rows as a class, set data.not_missing = [%s]", cell.List(words))
	}
	return lines
}

func (l *loader) encodeValidation(b *cache.Builder, e *encode.Encoder) (warnings []string, err error) {
	files, done := watched("Reading "+table.Name(tableFiles(l.Validation)), 1, l.Validation)
	defer done()
	var found encode.Warnings
	pass := l.newTablePass(b, e, tableFiles(files), false)
	if err := pass.run(func(encoded *encodedBlock, _ int) error {
		found.Count(&encoded.encoder, func(f encode.Finding) bool { return f.Kind != encode.ShortYear })
		return nil
	}); err != nil {
		return nil, err
	}
	switch rows := pass.writer.rows; {
	case pass.reader.Rows() == 0:
		err = fit.ErrNoRows
	case rows == 0:
		err = fmt.Errorf("no row has a value in the %s", cell.ListOf("target", targetNames(e)))
	case rows > sample.MaxRows:
		err = fmt.Errorf("a table is limited to %d rows", sample.MaxRows)
	default:
		err = found.CheckKnown(table.Name(tableFiles(l.Train)))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", table.Name(pass.files), err)
	}
	scratch := new(cache.Scratch)
	defer scratch.Release()
	return append(found.Lines(), pass.reader.Warnings()...), pass.writer.finish(sample.Split{Validation: sample.Sequence(scratch, pass.writer.rows)})
}

func targetNames(e *encode.Encoder) (names []string) {
	for _, t := range e.Targets() {
		names = append(names, t.Name)
	}
	return names
}

// queryOf asks for the cells that a [encode.RowEncoder] takes.
func queryOf(e *encode.Encoder, withTargets, trusted bool) table.Query {
	recipe := e.Recipe()
	q := table.Query{Options: fit.ReadingOf(recipe.Spelling, trusted), Columns: e.Columns()}
	if withTargets {
		q.Columns = append(q.Columns, targetNames(e)...)
	}
	q.Landmarks = slices.Clone(q.Columns)
	for _, c := range recipe.Columns {
		if c.Flagged {
			q.Sparse = append(q.Sparse, c.Name)
		}
	}
	return q
}
