package table

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A Schema is the columns of a table.
type Schema struct {
	// Names are those of the columns that can be read.
	Names []string
	// Nested are the columns of lists or objects.
	Nested []string
	// Notes say what else is left out.
	Notes []string
}

// Describe returns the columns of all the files, which must have the same ones but for those to be ignored.
// Each of the query's Columns must be among them.
func Describe(files []File, q Query, ignored []string) (all Schema, err error) {
	var parts []schema
	var described []File
	for _, file := range files {
		s, err := describe(file, q)
		if errors.Is(err, errEmpty) && len(files) > 1 {
			continue
		} else if err != nil {
			return Schema{}, file.Explain(err)
		}
		all.Names, all.Nested = union(all.Names, s.names), union(all.Nested, s.nested)
		if len(parts) == 0 {
			all.Notes = s.notes
		}
		parts, described = append(parts, s), append(described, file)
	}
	if len(parts) == 0 {
		return Schema{}, fmt.Errorf("%s: %w", Name(files), errEmpty)
	}
	all.Names = without(all.Names, all.Nested)
	needed := without(all.Names, ignored)
	for i, s := range parts {
		if lacking := without(needed, s.names); len(lacking) > 0 && !s.sparse {
			other := slices.IndexFunc(parts, func(s schema) bool { return cell.Find(s.names, lacking[0])[0] >= 0 })
			return Schema{}, described[i].Explain(fmt.Errorf(`has no column %s, which %s has; give all the files the same columns, or set that one to "ignore" in data.columns`,
				cell.Quote(lacking[0]), described[other].Name))
		}
	}
	if _, err := all.Require(q.Columns...); err != nil {
		return Schema{}, fmt.Errorf("%s: %w", Name(files), err)
	}
	return all, nil
}

func describe(file File, q Query) (schema, error) {
	f, err := open(file, q.Options, q.Landmarks)
	if err != nil {
		return schema{}, err
	}
	defer f.close()
	names, _ := file.partition()
	s, err := f.describe(without(q.Columns, names))
	s.names = union(s.names, names)
	return s, err
}

// HasColumn reports whether any of the files has that column. It leaves their faults to a [Reader].
func HasColumn(files []File, q Query, column string) bool {
	return slices.ContainsFunc(files, func(file File) bool {
		s, _ := describe(file, q)
		return cell.Find(s.names, column)[0] >= 0
	})
}

// without returns the names that others do not have.
func without(names, others []string) (rest []string) {
	for i, place := range cell.Find(others, names...) {
		if place < 0 {
			rest = append(rest, names[i])
		}
	}
	return rest
}

func union(names, more []string) []string { return append(names, without(more, names)...) }

// Require returns the place of each column among the Names.
func (s Schema) Require(columns ...string) ([]int, error) {
	places := cell.Find(s.Names, columns...)
	for i, place := range places {
		switch {
		case place >= 0:
		case cell.Find(s.Nested, columns[i])[0] >= 0:
			return nil, errNested(columns[i])
		default:
			return nil, lacks(s.Names, "its columns are", columns[i], columns)
		}
	}
	return places, nil
}

func errNested(column string) error {
	return fmt.Errorf("column %s is nested, and only a column of single values can be used", cell.Quote(column))
}

// partition returns the columns that Spark and pyarrow move from a file into the names of its folders.
func (f File) partition() (names, values []string) {
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
		return strings.TrimSpace(strings.ToValidUTF8(text, "\ufffd"))
	}
	for folder := range strings.SplitSeq(f.Partition, "/") {
		if name, value, found := strings.Cut(folder, "="); found {
			if value == "__HIVE_DEFAULT_PARTITION__" {
				value = ""
			}
			names, values = append(names, unescape(name)), append(values, unescape(value))
		}
	}
	return names, values
}
