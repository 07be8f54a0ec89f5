package data

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// An IDColumn is a column whose values are numbered, for an embedding table to look up.
type IDColumn struct {
	Name string
	// Size is the number of rows that the table needs: one for each value, and row 0 for any other.
	Size int
	// Values[i] has the ID i+1. The caller must not change them.
	Values []string
}

// IDColumns returns the columns of [Batch.IDs], in its order.
func (e *Encoder) IDColumns() []IDColumn {
	var columns []IDColumn
	for _, c := range e.recipe.Columns {
		if c.Kind == kindID {
			columns = append(columns, IDColumn{c.Name, len(c.IDs) + 1, c.IDs})
		}
	}
	return columns
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}

// idKey returns what is compared of an ID. It is text, so that no two integers round to one.
// pandas writes 7 as 7.0 in a column that has gaps.
func idKey(cell string) string {
	if first, _ := utf8.DecodeRuneInString(cell); first >= '０' && first <= '９' && isDigits(width.Fold.String(cell)) {
		return width.Fold.String(cell)
	}
	if n := len(cell) - len(".0"); n > 0 && (cell[n:] == ".0" || cell[n:] == ",0") && isDigits(strings.TrimPrefix(cell[:n], "-")) {
		return cell[:n]
	}
	return norm.NFC.String(cell)
}

var errRoundedID = errors.New("is an ID that has been rounded; save the column as text")

// isRoundedID reports whether a cell is like 1.23E+15, as a spreadsheet writes a long number.
func isRoundedID(cell string) bool {
	s := scanner{cell}
	if s.digits(1, 1) == "" || s.skip(".", ",") != "" && s.digits(1, len(cell)) == "" {
		return false
	}
	return s.skip("e+") != "" && isDigits(s.rest)
}

// An idSet collects the values of an ID column.
type idSet struct {
	seen  map[string]struct{}
	bytes int // as they are saved
}

// add stops once it is past the limit, which is enough to refuse the column.
func (s *idSet) add(cell string) {
	if s.seen == nil {
		s.seen = map[string]struct{}{}
	}
	key := idKey(cell)
	if _, seen := s.seen[key]; !seen && s.bytes <= maxIDBytes {
		s.seen[strings.Clone(key)] = struct{}{} // or it would keep its whole row alive
		s.bytes += savedSize(key)
	}
}

// savedSize is the most that an ID takes in JSON that is itself a string in JSON.
func savedSize(id string) int {
	size := len(`\"\",`) + len(id)
	for _, r := range id {
		if r < ' ' || strings.ContainsRune("\"\\<>&\u2028\u2029", r) {
			size += len(`\u0000`)
		}
	}
	return size
}

// checkIDSizes refuses IDs that no exported model could hold.
func checkIDSizes(profiles []*profile) error {
	bytes := 0
	for _, p := range profiles {
		if bytes += p.ids.bytes; bytes > maxIDBytes {
			return fmt.Errorf("column %s: the table's different IDs take more than %d MB, the limit; number them, or leave out the rarest", quote(p.name), maxIDBytes/1_000_000)
		}
	}
	return nil
}

// sorted puts shorter IDs first, which puts whole numbers in their order.
func (s *idSet) sorted() []string {
	ids := slices.AppendSeq(make([]string, 0, len(s.seen)), maps.Keys(s.seen))
	slices.SortFunc(ids, func(a, b string) int {
		if len(a) != len(b) {
			return cmp.Compare(len(a), len(b))
		}
		return strings.Compare(a, b)
	})
	return ids
}

// An idIndex numbers IDs from 1.
type idIndex map[string]int32

func newIDIndex(ids []string) (idIndex, error) {
	index := make(idIndex, len(ids))
	for i, id := range ids {
		if index[id] = int32(i + 1); len(index) <= i {
			return nil, fmt.Errorf("%s is listed twice", quote(id))
		}
	}
	return index, nil
}

// find returns 0 for an ID that is not in the index.
func (x idIndex) find(cell string) (int32, error) {
	if isRoundedID(cell) {
		return 0, fmt.Errorf("%s %w", quote(cell), errRoundedID)
	}
	return x[idKey(cell)], nil
}
