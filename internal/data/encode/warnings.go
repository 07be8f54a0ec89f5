package encode

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A Finding is a cell that is encoded, but not as one of training's would be.
type Finding struct {
	Kind FindingKind
	// Row counts the rows that were encoded before.
	Row    int
	column int
	text   string
}

// A FindingKind says what is odd about a cell.
type FindingKind int

// The kinds of finding, in the order in which a warning names them.
const (
	unknownValue FindingKind = iota
	OtherUnit
	farOutside
	unflagged
	ShortYear
	unknownLabel
	// Untargeted is of a row that is left out.
	Untargeted
)

// Warnings count findings, so that each column gets one line. The zero Warnings has none.
type Warnings struct {
	// Examples is how many different cells a warning may show. 0 means one.
	Examples int

	encoder      *Encoder
	tallies      map[tallyKey]*tally
	knownTargets int
}

type tallyKey struct {
	column int
	kind   FindingKind
}

type tally struct {
	rows     int
	examples []string
	counts   []int // of the examples
}

// Take counts the findings that keep accepts, which may be nil for all.
func (w *Warnings) Take(r *RowEncoder, keep func(Finding) bool) {
	w.Count(r, keep)
	r.Findings, r.knownTargets = r.Findings[:0], 0
}

// Count is [Warnings.Take], but leaves the findings for others to count too.
func (w *Warnings) Count(r *RowEncoder, keep func(Finding) bool) {
	const spellingsOfMissing = 5
	w.encoder, w.knownTargets = r.Encoder, w.knownTargets+r.knownTargets
	for _, f := range r.Findings {
		if keep != nil && !keep(f) {
			continue
		}
		if w.tallies == nil {
			w.tallies = map[tallyKey]*tally{}
		}
		key, most := tallyKey{f.column, f.Kind}, max(w.Examples, 1)
		if f.Kind == Untargeted {
			key.column, most = -1, spellingsOfMissing
		}
		if w.tallies[key] == nil {
			w.tallies[key] = new(tally)
		}
		w.tallies[key].add(f.text, most)
	}
}

func (t *tally) add(text string, mostExamples int) {
	t.rows++
	if i := slices.Index(t.examples, text); i >= 0 {
		t.counts[i]++
	} else if len(t.examples) < mostExamples {
		t.examples, t.counts = append(t.examples, strings.Clone(text)), append(t.counts, 1)
	}
}

func (w *Warnings) sortedKeys() []tallyKey {
	return slices.SortedFunc(maps.Keys(w.tallies), func(a, b tallyKey) int { return cmp.Or(a.column-b.column, int(a.kind-b.kind)) })
}

// Lines has one for each column with findings, and one for the rows that were left out.
func (w *Warnings) Lines() (lines []string) {
	if len(w.tallies) == 0 {
		return nil
	}
	previous := -1
	for _, key := range w.sortedKeys() {
		switch t, columns := w.tallies[key], w.encoder.columns; {
		case key.kind == Untargeted:
		case key.kind == unknownLabel:
			lines = append(lines, w.unknownLabels(key.column-len(columns), t))
		case key.column == previous:
			lines[len(lines)-1] += "; " + columns[key.column].describe(key.kind, t)
		default:
			lines = append(lines, fmt.Sprintf("column %s: %s", cell.Quote(columns[key.column].Name), columns[key.column].describe(key.kind, t)))
		}
		previous = key.column
	}
	if t := w.tallies[tallyKey{-1, Untargeted}]; t != nil {
		lines = append(lines, describeUntargeted(t))
	}
	return lines
}

func (c *column) describe(kind FindingKind, t *tally) string {
	examples, rows := cell.List(t.examples), cell.Count(t.rows, "row")
	switch {
	case kind == unknownValue && c.Kind == KindID:
		return fmt.Sprintf("an ID that is missing or unseen in training, such as %s, counts as unknown in %s", examples, rows)
	case kind == unknownValue && c.Kind == KindEmbedding:
		return fmt.Sprintf("a value that is missing, unseen or rare in training, such as %s, counts as unknown in %s", examples, rows)
	case kind == unknownValue:
		return fmt.Sprintf("a category unseen or rare in training, such as %s, counts as unknown in %s", examples, rows)
	case kind == OtherUnit && c.Unit+c.Symbol == "":
		return fmt.Sprintf("a number with a unit that training's did not have, such as %s, is read as it stands in %s", examples, rows)
	case kind == OtherUnit:
		return fmt.Sprintf("a number without the unit %s that training's had, such as %s, is read as if it had it in %s", cell.Quote(strings.TrimSpace(c.Symbol+c.Unit)), examples, rows)
	case kind == farOutside:
		return fmt.Sprintf("a value such as %s is far outside the training range%s in %s", examples, c.describeRange(), rows)
	case kind == unflagged && c.isCategory:
		return "a value is missing, where training had none missing, and counts as unknown in " + rows
	case kind == unflagged:
		return "a value is missing, where training had none missing, and counts as the mean in " + rows
	}
	return fmt.Sprintf("as in %s, %s", examples, cell.ShortYearsNote())
}

func (c *column) describeRange() string {
	switch {
	case c.Range == nil:
		return ""
	case c.Kind == KindDate:
		return fmt.Sprintf(" of %s to %s", SpellTime(c.Range[0]), SpellTime(c.Range[1]))
	}
	return fmt.Sprintf(" of %.6g to %.6g", c.Range[0], c.Range[1])
}

// SpellTime shows seconds since 1970 as a date, with the time of day if there is one.
func SpellTime(seconds float64) string {
	return strings.TrimSuffix(time.Unix(int64(seconds), 0).UTC().Format(time.DateTime), " 00:00:00")
}

func (w *Warnings) unknownLabels(target int, t *tally) string {
	examples, rows := cell.List(t.examples), cell.Count(t.rows, "row")
	if targets := w.encoder.targets; targets.listed {
		return fmt.Sprintf("target %s: a label unseen in training, such as %s, counts as missing in %s", cell.Quote(targets.list[target].Name), examples, rows)
	}
	return fmt.Sprintf("a label unseen in training, such as %s, counts as a wrong prediction in %s", examples, rows)
}

func describeUntargeted(t *tally) string {
	var causes []string
	for i, text := range t.examples {
		if text == "" {
			causes = append(causes, fmt.Sprintf("%d empty", t.counts[i]))
		} else {
			causes = append(causes, fmt.Sprintf("%d with %s", t.counts[i], cell.Quote(text)))
		}
	}
	return fmt.Sprintf("%s without a target left out: %s", cell.Count(t.rows, "row"), strings.Join(causes, ", "))
}

// LeftOut returns the spellings of the targets that were missing.
func (w *Warnings) LeftOut() []string {
	if t := w.tallies[tallyKey{-1, Untargeted}]; t != nil {
		return t.examples
	}
	return nil
}

// CheckKnown refuses a file none of whose labels is in the training file.
func (w *Warnings) CheckKnown(trainName string) error {
	for _, key := range w.sortedKeys() {
		if key.kind == unknownLabel && w.knownTargets == 0 {
			return fmt.Errorf("none of its labels, such as %s, is in %s", cell.List(w.tallies[key].examples), trainName)
		}
	}
	return nil
}
