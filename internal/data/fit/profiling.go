package fit

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/internal/data/table"
)

// A side is what a row is used for.
type side byte

const (
	leftOut side = iota
	training
	validation
)

// A profiling is one pass that shows profiles their columns. Each column's sums must take its rows in order,
// so the blocks take turns, and all that need not wait for its turn is done before: the reading of plain numbers.
type profiling struct {
	*fitter
	profiles  []*profile
	first     int // a row's cell of the first profile
	scaler    *scaler
	isHeldOut []bool

	file   *table.File
	kept   int       // rows with a target so far
	sides  []side    // of the block's rows
	values []float64 // for showNumbers
	slow   []int     // the profiles that need more of the block than its plain numbers
}

// readProfiles also scales the targets of those indices.
func (f *fitter) readProfiles(profiles []*profile, unscaled []int) error {
	profiles = slices.DeleteFunc(slices.Clone(profiles), func(p *profile) bool { return p.given == kindIgnore })
	if len(profiles)+len(unscaled) == 0 {
		return nil
	}
	names := make([]string, len(profiles))
	for i, p := range profiles {
		names[i], p.copies.off = p.name, f.Target == ""
	}
	pass := &profiling{fitter: f, profiles: profiles, first: len(f.TargetNames()), scaler: f.newScaler(unscaled), isHeldOut: f.Split.IsHeldOut(f.Scratch, f.rows)}
	err := f.scan(f.query(names...), func(b *table.Block) func() error {
		numbers := pass.plainNumbers(b)
		return func() error {
			defer numberLists.Put(numbers)
			return pass.add(b, *numbers)
		}
	})
	pass.scaler.finish()
	for _, p := range profiles {
		p.levels.settle()
	}
	return err
}

var numberLists = sync.Pool{New: func() any { return new([]float64) }}

// plainNumbers has a row for each of the block's, with NaN for each profile whose cell is anything else.
func (pass *profiling) plainNumbers(b *table.Block) *[]float64 {
	list, _ := numberLists.Get().(*[]float64)
	*list = slices.Grow((*list)[:0], b.Rows()*len(pass.profiles))[:b.Rows()*len(pass.profiles)]
	parser := cell.NewNumberParser(cmp.Or(pass.rules.Decimal, "."), 0)
	for i := range b.Rows() {
		if row, numbers := b.Row(i), (*list)[i*len(pass.profiles):][:len(pass.profiles)]; row.Numbers != nil {
			copy(numbers, row.Numbers[pass.first:])
		} else {
			parser.PlainRow(numbers, row.Cells[pass.first:])
		}
	}
	return list
}

func (pass *profiling) add(b *table.Block, numbers []float64) error {
	if b.File != pass.file {
		pass.file, pass.scaler.parser = b.File, cell.NewNumberParser(pass.rules.Decimal, b.Separator)
		for _, p := range pass.profiles {
			p.startFile(b.Separator)
		}
	}
	if err := pass.findSides(b); err != nil {
		return err
	}
	pass.slow = pass.slow[:0]
	for column, p := range pass.profiles {
		if p.needsOnlyValues() {
			pass.showNumbers(b, column, numbers)
		} else {
			pass.slow = append(pass.slow, column)
		}
	}
	var showing sync.WaitGroup
	parts := min(runtime.GOMAXPROCS(0), len(pass.slow))
	for part := range parts {
		showing.Go(func() {
			from, to := sample.Share(len(pass.slow), part, parts)
			for _, column := range pass.slow[from:to] {
				pass.show(b, column, 0, b.Rows())
			}
		})
	}
	showing.Wait()
	return nil
}

func (pass *profiling) findSides(b *table.Block) error {
	pass.sides = pass.sides[:0]
	for i := range b.Rows() {
		switch row := b.Row(i); {
		case pass.targets.LackAll(row, 0):
			pass.sides = append(pass.sides, leftOut)
		case pass.kept == pass.rows:
			return b.File.Explain(ErrChanged)
		case pass.isHeldOut[pass.kept]:
			pass.sides, pass.kept = append(pass.sides, validation), pass.kept+1
		default:
			pass.sides, pass.kept = append(pass.sides, training), pass.kept+1
			pass.scaler.add(row)
		}
	}
	return nil
}

// showNumbers is show for a profile that needs only the values of plain numbers.
func (pass *profiling) showNumbers(b *table.Block, column int, numbers []float64) {
	const worthTheMemory = 4096 // cells; a table with fewer rows may have very many columns
	p, width := pass.profiles[column], len(pass.profiles)
	for row := 0; row < b.Rows(); row++ {
		values, counts := pass.values[:0], p.countsLevels()
		for ; row < len(pass.sides) && !math.IsNaN(numbers[row*width+column]); row++ {
			if pass.sides[row] != training {
				continue
			}
			value := numbers[row*width+column]
			if counts && (p.counted < worthTheMemory || !p.levels.addAgain(value, b.Cell(row, pass.first+column))) {
				break
			}
			values = append(values, value)
		}
		p.addNumbers(values...)
		if pass.values, p.rows = values, p.rows+len(values); counts {
			p.counted += len(values)
		}
		if pass.show(b, column, row, min(row+1, b.Rows())); !p.needsOnlyValues() {
			pass.show(b, column, row+1, b.Rows())
			return
		}
	}
}

// show gives a profile its cells in a range of the block's rows.
func (pass *profiling) show(b *table.Block, column, from, to int) {
	p, place := pass.profiles[column], pass.first+column
	for i := from; i < to; i++ {
		switch row, missing := b.Row(i), p.missing; {
		case pass.sides[i] == training:
			if p.add(row, place); !p.copies.isOver() && p.missing == missing {
				p.copies.add(row.Text(place), row.Text(0))
			}
		case pass.sides[i] == validation && p.mayShowOrder():
			p.order = cell.ParseDate(row.Text(place), p.rules.CenturyStart).Shows()
		}
	}
}
