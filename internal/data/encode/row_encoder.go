package encode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A RowEncoder encodes the rows of one file, and remembers how they write numbers and dates.
// A row's cells are the [Encoder.Columns], then the targets if those are wanted, and then any others.
type RowEncoder struct {
	*Encoder
	Numbers cell.NumberParser
	// Findings are what the rows had that training did not. [Warnings.Take] empties them.
	Findings []Finding

	withTargets  bool
	order        string // of day and month
	rows         int
	knownTargets int
	words        wordHasher
	packed       []float32
	plain        []float64
}

// Start forgets all that earlier rows have shown, and keeps the memory. The separator is that of a CSV file.
func (r *RowEncoder) Start(e *Encoder, separator byte, withTargets bool) {
	*r = RowEncoder{
		Encoder: e, Numbers: cell.NewNumberParser(e.recipe.Decimal, separator), Findings: r.Findings[:0],
		withTargets: withTargets, order: e.recipe.DateOrder, words: r.words, packed: r.packed, plain: r.plain,
	}
}

// Follow is [RowEncoder.Start] for the rows that come after another's.
func (r *RowEncoder) Follow(earlier *RowEncoder) {
	r.Start(earlier.Encoder, 0, earlier.withTargets)
	r.Numbers, r.order = earlier.Numbers, earlier.order
}

// Join adds what later rows have shown to an encoder that began afresh. If that does not agree with
// what came before, it returns false, and those rows must be encoded again after [RowEncoder.Follow].
func (r *RowEncoder) Join(later *RowEncoder) bool {
	if r.order != "" && later.order != "" && r.order != later.order || !r.Numbers.Join(&later.Numbers) {
		return false
	}
	r.order = cmp.Or(r.order, later.order)
	return true
}

// Finish reports what the whole file has left in doubt.
func (r *RowEncoder) Finish() error {
	return r.Numbers.Finish(cmp.Or(r.recipe.Decimal, r.recipe.SeenMark))
}

// Add appends a row to b as a model takes it. With an error it returns the cell at fault.
func (r *RowEncoder) Add(b *Batch, row cell.Row, line int) (column int, err error) {
	r.packed = resize(r.packed, r.packedWidth)
	if column, err = r.pack(r.packed, b, row, line); err == nil {
		r.Unpack(b.AddRow(r.width), r.packed)
	}
	return column, err
}

// AddPacked is [RowEncoder.Add] with the features left packed.
func (r *RowEncoder) AddPacked(b *Batch, row cell.Row, line int) (column int, err error) {
	return r.pack(b.AddRow(r.packedWidth), b, row, line)
}

func (r *RowEncoder) pack(packed []float32, b *Batch, row cell.Row, line int) (column int, err error) {
	numbers := row.Numbers
	if numbers == nil {
		r.plain = resize(r.plain, len(r.quick))
		numbers = r.plain
		r.Numbers.PlainRow(numbers, row.Cells[:len(numbers)])
	}
	for i := range r.quick {
		c, value := &r.quick[i], numbers[i]
		if c.isPlain && value >= c.lowest && value <= c.highest && !slices.Contains(r.missingNumbers, value) {
			if packed[0] = float32(c.apply(value)); c.slots > 1 {
				r.columns[i].packDerived(packed[1:], value)
			}
		} else if err := r.packCell(packed[:c.slots], b, i, row, line); err != nil {
			return i, Advise(row.Text(i), "its kind in data.columns", err)
		}
		packed = packed[c.slots:]
	}
	for i := 0; r.withTargets && i < len(r.targets.list); i++ {
		if err := r.addTargetCell(b, i, row, line); err != nil {
			return len(r.columns) + i, err
		}
	}
	b.EndRow()
	r.rows++
	return 0, nil
}

func (r *RowEncoder) packCell(into []float32, b *Batch, i int, row cell.Row, line int) (err error) {
	var value float64
	c, text := &r.columns[i], row.Text(i)
	switch missing := r.missing.Is(text); {
	case c.Kind == KindText:
		before := len(b.Words)
		if !missing {
			b.Words = r.words.hash(b.Words, text, i, r.recipe.Buckets)
		}
		b.cellWords = append(b.cellWords, int32(len(b.Words)-before))
		return nil
	case c.IsID():
		return r.addID(b, i, text, missing || cell.IsUsualBlank(text))
	case missing, !c.isCategory && r.missing.IsBlank(text):
		if c.packMissing(into); !c.Flagged {
			r.find(unflagged, i, text)
		}
		return nil
	case c.isCategory:
		if into[0] = float32(c.categories.Find(text)); into[0] < 0 {
			r.find(unknownValue, i, text)
		}
		return nil
	case c.Kind == KindDate:
		d := cell.ParseDate(text, r.recipe.CenturyStart)
		if value, err = d.In(&r.order, text); d.ShortYear && r.recipe.CenturyStart == 0 {
			r.find(ShortYear, i, text)
		}
	default:
		value, err = r.number(i, row, text, line)
	}
	if err != nil {
		return err
	}
	if c.packValue(into, value); value < c.lowest || value > c.highest {
		r.find(farOutside, i, text)
	}
	return nil
}

func (r *RowEncoder) number(i int, row cell.Row, text string, line int) (value float64, err error) {
	c := &r.columns[i]
	bare := strings.TrimSuffix(text, c.Unit)
	value, typed := row.Number(i)
	if !typed {
		value, err = r.Numbers.Parse(bare, c.Thousands, line)
	}
	if value != 0 && (c.Unit != "" && bare == text || c.Range != nil && cell.Symbol(bare) != c.Symbol) {
		r.find(OtherUnit, i, text)
	}
	return value, err
}

func (r *RowEncoder) addID(b *Batch, i int, text string, missing bool) (err error) {
	c, id := &r.columns[i], int32(0)
	if !missing {
		id, err = c.ids.find(text)
	}
	if b.IDs[c.idColumn] = append(b.IDs[c.idColumn], id); id == 0 {
		r.find(unknownValue, i, text)
	}
	return err
}

func (r *RowEncoder) find(kind FindingKind, column int, text string) {
	r.Findings = append(r.Findings, Finding{kind, r.rows, column, text})
}

// Advise says what to do about a cell that is not of its column's kind. Key is what sets that kind.
func Advise(text, key string, err error) error {
	if errors.Is(err, cell.ErrNotANumber) || errors.Is(err, cell.ErrNotADate) {
		return fmt.Errorf("%s %w; correct it, or list it in data.missing, or for training set %s", cell.Quote(text), err, key)
	}
	return err
}
