package fit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/pixels"
	"github.com/lockstep/lockstep/internal/data/table"
	"github.com/lockstep/lockstep/internal/jobkey"
)

// The values of data.task.
const (
	Classification = "classification"
	Regression     = "regression"
	// Language predicts the next token of a text, which package corpus reads.
	Language = "language"
)

// kindIgnore is the one value of data.columns that is no kind of package encode.
const kindIgnore = "ignore"

var kinds = []string{encode.KindNumber, encode.KindCategory, encode.KindDate, encode.KindText, encode.KindEmbedding, encode.KindID, kindIgnore}

// Options overrule what is otherwise told from the data. Each is a job key under [data].
type Options struct {
	// Target is the column to predict.
	Target string `toml:"target,omitempty" json:"target,omitempty"`
	// Targets lists the columns to predict, in place of Target.
	Targets []string `toml:"targets,omitempty" json:"targets,omitempty"`
	// Task is "classification" or "regression", for every target, or "language".
	Task string `toml:"task,omitempty" json:"task,omitempty"`
	// Columns says, by name, what a column is: "number", "category", "date", "text", "embedding", "id" or "ignore".
	Columns map[string]string `toml:"columns,omitempty" json:"columns,omitempty"`
	// Missing lists more spellings of a missing value, such as "-999".
	Missing []string `toml:"missing,omitempty" json:"missing,omitempty"`
	// NotMissing lists usual spellings of a missing value that are a class or a category here, such as "NA".
	NotMissing []string `toml:"not_missing,omitempty" json:"not_missing,omitempty"`
	// Quoting says whether quotes enclose cells. If it is nil they do, but one that seems to swallow rows is an error.
	Quoting *bool `toml:"quoting,omitempty" json:"quoting,omitempty"`
	// Decimal is the decimal mark, "." or ",".
	Decimal string `toml:"decimal,omitempty" json:"decimal,omitempty"`
	// Encoding is that of a table which is neither UTF-8 nor marked UTF-16, such as "windows-1252".
	Encoding string `toml:"encoding,omitempty" json:"encoding,omitempty"`
	// DateOrder is "dmy" or "mdy", for dates such as 01/02/2024.
	DateOrder string `toml:"date_order,omitempty" json:"date_order,omitempty"`
	// CenturyStart is the first of the hundred years that two digits stand for.
	CenturyStart int `toml:"century_start,omitempty" json:"century_start,omitempty"`
	// SplitBy is a column whose groups stay on one side of the validation split.
	SplitBy string `toml:"split_by,omitempty" json:"split_by,omitempty"`
	// SplitAfter is a column of dates, whose latest rows are those of validation.
	SplitAfter string `toml:"split_after,omitempty" json:"split_after,omitempty"`
	// Weight is a column of the rows' weights in the loss.
	Weight string `toml:"weight,omitempty" json:"weight,omitempty"`
	// TextBuckets is how many rows of the embedding table words and word pairs are hashed to.
	TextBuckets int `toml:"text_buckets,omitzero" json:"text_buckets,omitempty"`
	// ImageSize is what the images of a folder are resized to. It is set exactly if the data comes from folders.
	ImageSize jobkey.Counts `toml:"image_size,omitempty" json:"image_size,omitempty"`
	// Flip mirrors half of the images of training.
	Flip bool `toml:"flip,omitempty" json:"flip,omitempty"`
	// Shift moves the images of training by up to so many pixels in each direction.
	Shift int `toml:"shift,omitempty" json:"shift,omitempty"`
}

// Check reports the first key with a value that it cannot have.
func (o Options) Check() error {
	errs := []error{o.checkTargets(), oneOf("task", o.Task, Classification, Regression, Language), o.Spelling().Check(), o.checkRoles()}
	for _, name := range slices.Sorted(maps.Keys(o.Columns)) {
		if o.Columns[name] == "" {
			return fmt.Errorf("data.columns.%s is empty", cell.Quote(name))
		}
		errs = append(errs, oneOf("columns."+cell.Quote(name), o.Columns[name], kinds...))
	}
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	if err := table.CheckEncoding(o.Encoding); err != nil {
		return err
	}
	if o.TextBuckets < 0 || o.TextBuckets > encode.MaxTextBuckets {
		return fmt.Errorf("data.text_buckets is %d, and must be from 1 to %d", o.TextBuckets, encode.MaxTextBuckets)
	}
	return cmp.Or(CheckImageSize(o.ImageSize), jobkey.Within("data.shift", o.Shift, 0, pixels.MaxSide))
}

// CheckImageSize allows nil, one side for a square, or a height and a width.
func CheckImageSize(size []int) (err error) {
	const key = "data.image_size"
	if size != nil && len(size) != 1 && len(size) != 2 {
		return jobkey.Bad(key, "must be one number, or two as [height, width]; the images decide the channels")
	}
	for _, side := range size {
		err = cmp.Or(err, jobkey.Within(key, side, 1, pixels.MaxSide))
	}
	return err
}

func (o Options) checkTargets() error {
	if o.Target != "" && len(o.Targets) > 0 {
		return errors.New("data.target and data.targets are both set: keep one")
	}
	listed := map[string]bool{}
	for _, name := range o.Targets {
		if name == "" {
			return errors.New("data.targets has an empty name")
		}
		if listed[name] {
			return fmt.Errorf("data.targets lists %s twice", cell.Quote(name))
		}
		listed[name] = true
	}
	return nil
}

// checkRoles refuses a column that is to be two things at once.
func (o Options) checkRoles() error {
	if o.SplitBy != "" && o.SplitAfter != "" {
		return jobkey.Bad("data.split_after", "and data.split_by are both set: keep one")
	}
	for _, role := range [][2]string{{"data.split_by", o.SplitBy}, {"data.split_after", o.SplitAfter}, {"data.weight", o.Weight}} {
		if key, column := role[0], role[1]; column != "" && cell.Find(o.TargetNames(), column)[0] >= 0 {
			return jobkey.Bad(key, "is %s, which is the target: name another column", cell.Quote(column))
		}
	}
	return nil
}

// Spelling returns the keys that say how cells are written.
func (o Options) Spelling() encode.Spelling {
	return encode.Spelling{}.With(encode.Spelling{
		Missing: o.Missing, NotMissing: o.NotMissing, Encoding: o.Encoding, Decimal: o.Decimal, DateOrder: o.DateOrder, CenturyStart: o.CenturyStart, Quoting: o.Quoting,
	})
}

// TargetNames returns the target columns, by whichever key names them.
func (o Options) TargetNames() []string {
	if o.Target != "" {
		return []string{o.Target}
	}
	return o.Targets
}

func oneOf(key, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf(`data.%s is %s, and must be "%s"`, key, cell.Quote(value), strings.Join(allowed, `" or "`))
}
