package train

import (
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobkey"
)

// dataSorts is a set of the sorts of data that a job can have.
type dataSorts int

const (
	forTables  dataSorts = 1 << iota // and for arrays
	forImages                        // in an array
	forFolders                       // of images
	forText
	// Only a file's content tells a table from an array of images, so package data does that.
	forFiles = forTables | forImages
)

// checkDataKeys refuses the keys that are for another sort of data.
func (s settings) checkDataKeys() error {
	d, sort := s.Data, forFiles
	if d.Task == data.Language {
		sort = forText
	} else if d.fromFolders() {
		sort = forFolders
	}
	for _, key := range []struct {
		name  string
		set   bool
		sorts dataSorts
	}{
		{inputTokenizer, d.Tokenizer != "", forText},
		{"model.context", s.Model.Context != 0, forText},
		{"validate_every", s.ValidateEvery != 0, forText},
		{"data.target", d.Target != "", forFiles},
		{"data.targets", len(d.Targets) > 0, forFiles},
		{inputTrainLabels, d.TrainLabels != "", forFiles},
		{inputValidationLabels, d.ValidationLabels != "", forFiles},
		{"data.columns", len(d.Columns) > 0, forFiles},
		{"data.missing", len(d.Missing) > 0, forFiles},
		{"data.decimal", d.Decimal != "", forFiles},
		{"data.encoding", d.Encoding != "", forFiles},
		{"data.date_order", d.DateOrder != "", forFiles},
		{"data.not_missing", len(d.NotMissing) > 0, forFiles},
		{"data.quoting", d.Quoting != nil, forFiles},
		{"data.century_start", d.CenturyStart != 0, forFiles},
		{"data.split_by", d.SplitBy != "", forFiles},
		{"data.split_after", d.SplitAfter != "", forFiles},
		{"data.weight", d.Weight != "", forFiles},
		{"data.text_buckets", d.TextBuckets != 0, forFiles},
		{"loss.balance", s.Loss.Balance, forFiles | forFolders},
		{"loss.class_weights", len(s.Loss.ClassWeights) > 0, forFiles | forFolders},
		{keyImageSize, d.ImageSize != nil, forFolders},
		{"data.flip", d.Flip, forImages | forFolders},
		{"data.shift", d.Shift != 0, forImages | forFolders},
	} {
		switch {
		case !key.set || key.sorts&sort != 0:
		case key.sorts == forText:
			return jobkey.Bad(key.name, `is for data.task = "language"`)
		case key.sorts&forTables == 0:
			return jobkey.Bad(key.name, `is for images, and not for data.task = "language"`)
		case sort == forText:
			return jobkey.Bad(key.name, `is for tables or arrays, and not for data.task = "language"`)
		default:
			return jobkey.Bad(key.name, "is for a table or an array, but data.train is a folder without a table; the classes of a folder of images are its subfolders")
		}
	}
	if s.Model.IsTransformer() && sort != forText {
		return jobkey.Bad("model.kind", `is "transformer", which learns a text and has no target: it needs data.task = "language"`)
	}
	return nil
}
