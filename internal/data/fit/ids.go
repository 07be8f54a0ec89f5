package fit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// maxIDBytes keeps a table's different IDs, which are saved with the model, within a safetensors header.
const maxIDBytes = 90_000_000

// An idSet collects the values of an ID column.
type idSet struct {
	repeats map[string]bool
	bytes   int // as they are saved
}

// add stops once it is past the limit, which is enough to refuse the column.
func (s *idSet) add(text string) {
	if s.repeats == nil {
		s.repeats = map[string]bool{}
	}
	key := cell.IDKey(text)
	switch repeats, seen := s.repeats[key]; {
	case seen && !repeats:
		s.repeats[strings.Clone(key)] = true // A map takes the new key too, which would keep its whole block alive.
	case !seen && s.bytes <= maxIDBytes:
		s.repeats[strings.Clone(key)] = false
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
			return fmt.Errorf("column %s: the table's different IDs take more than %d MB, the limit; number them, or leave out the rarest", cell.Quote(p.name), maxIDBytes/1_000_000)
		}
	}
	return nil
}

// sorted puts shorter IDs first, which puts whole numbers in their order.
func (s *idSet) sorted(onlyRepeating bool) []string {
	ids := slices.AppendSeq(make([]string, 0, len(s.repeats)), maps.Keys(s.repeats))
	ids = slices.DeleteFunc(ids, func(id string) bool { return onlyRepeating && !s.repeats[id] })
	slices.SortFunc(ids, func(a, b string) int {
		if len(a) != len(b) {
			return cmp.Compare(len(a), len(b))
		}
		return strings.Compare(a, b)
	})
	return ids
}

// A repeatSample tells whether a column's values repeat, however many there are.
// It counts every row of the values whose hashes begin with enough zeros.
type repeatSample struct {
	rows  map[uint64]int
	zeros int
}

func (s *repeatSample) add(text string) {
	const most = 1 << 10
	hash := xxhash.Sum64String(text)
	if hash>>(64-s.zeros) != 0 {
		return
	}
	if s.rows == nil {
		s.rows = map[uint64]int{}
	}
	if s.rows[hash]++; len(s.rows) > most {
		s.zeros++
		maps.DeleteFunc(s.rows, func(hash uint64, _ int) bool { return hash>>(64-s.zeros) != 0 })
	}
}

// repeating estimates the values that come more than once. It is 0 unless those make up half of the rows.
func (s *repeatSample) repeating() (values int) {
	balance := 0
	for _, rows := range s.rows {
		if rows == 1 {
			balance--
		} else {
			values, balance = values+1, balance+rows
		}
	}
	if balance < 0 {
		return 0
	}
	return values << s.zeros
}
