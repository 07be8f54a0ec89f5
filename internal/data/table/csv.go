package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A csvFile is text with a header, whatever its encoding, line ends and separator.
type csvFile struct {
	header
	options Options
	text    *textReader
	rest    string // text that has been read, but is in no block yet
	lines   int    // before that text
	places  []int
	// onlyOuter says that no cell but the first and the last is chosen.
	onlyOuter bool
	// needsQuotes says that some line would be no row if quotes were plain text.
	needsQuotes bool
}

// openCSV finds the header, which is the row that has the landmarks if there are any, and stands after it.
func openCSV(text *textReader, head string, o Options, landmarks []string) (_ *csvFile, err error) {
	f := &csvFile{options: o, text: text}
	search := newHeaderSearch(head, o.Quoting == nil || *o.Quoting)
	if f.header, err = search.find(landmarks); err != nil {
		return nil, err
	}
	s := splitter{dialect: f.dialect, rest: head[search.starts[f.line-1]:], read: f.line - 1} // a title need not be valid CSV
	if line, _, _ := strings.Cut(s.rest, "\n"); f.hasTitle && isJSONObject(line) {
		return nil, fmt.Errorf("is JSON Lines from line %d on, which may have nothing but an object on each line; remove the lines above", f.line)
	}
	_, _, err = s.row()
	f.rest, f.lines = s.rest, s.read
	return f, err
}

func (f *csvFile) describe(wanted []string) (s schema, err error) {
	if f.line > 1 && f.hasTitle {
		s.notes = append(s.notes, fmt.Sprintf("skipped %s above the header", cell.Count(f.line-1, "line")))
	}
	for place, name := range f.names {
		if name == "" {
			s.notes = append(s.notes, fmt.Sprintf("column %d: left out, it has no name", place+1))
		} else {
			s.names = append(s.names, name)
		}
	}
	if lacking := without(wanted, s.names); len(lacking) > 0 {
		return s, f.lacks(lacking[0], wanted) // The line may be no header at all, which explains any other fault.
	}
	return s, f.checkNames()
}

func (f *csvFile) choose(columns []string) (_ []int, err error) {
	f.places, err = f.placesOf(columns)
	f.onlyOuter = !slices.ContainsFunc(f.places, func(place int) bool { return place > 0 && place < len(f.names)-1 })
	return f.places, err
}

func (f *csvFile) close() {}

// read leaves text with only simple quotes to be cut on any core. Otherwise, only cutting it shows where its last row ends.
func (f *csvFile) read(b *Block) (err error) {
	b.Separator = f.separator
	text := f.rest
	if f.rest = ""; text == "" {
		if text, err = f.text.read(blockBytes); err != nil {
			return err
		}
	}
	s := splitter{dialect: f.dialect, rest: text, read: f.lines}
	if f.quotesSimply(text) {
		b.decode, f.lines = func(b *Block) error { return f.cut(b, &s, true) }, f.text.lines
		return nil
	}
	for {
		err := f.cut(b, &s, false)
		open, isOpen := errors.AsType[openQuoteError](err)
		switch {
		case !isOpen || !open.atEnd:
			f.lines = s.read
			return err
		case b.Rows() > 0:
			f.rest, f.lines = s.rest, s.read
			return nil
		case len(s.rest) > maxRowBytes:
			return fmt.Errorf("%w; a quote opens on line %d, and may have been left open", rowTooLong(s.read+1), open.line)
		}
		if s.rest, err = f.extend(s.rest); isEnd(err) {
			return open
		} else if err != nil {
			return err
		}
	}
}

// extend doubles the text of an unfinished row, so that a long one is cut only a few times. It returns io.EOF if there is no more.
func (f *csvFile) extend(text string) (string, error) {
	var longer strings.Builder
	for longer.WriteString(text); longer.Len() < 2*len(text); {
		more, err := f.text.read(blockBytes)
		if isEnd(err) && longer.Len() > len(text) {
			break
		} else if err != nil {
			return "", err
		}
		longer.WriteString(more)
	}
	return longer.String(), nil
}

// cut adds the splitter's rows to a block. After an error, the splitter stands before the row at fault.
func (f *csvFile) cut(b *Block, s *splitter, simpleQuotes bool) error {
	if err := checkText(s.rest, s.read, f.options.Trusted); err != nil {
		return err
	}
	// A line's i-th cell lies between ends[i] and ends[i+1].
	ends := make([]int32, 1+len(f.names)+64)
	ends[0] = -1
	for s.rest != "" {
		before := *s
		if line := s.readLine(); f.isPlausible(line) && (simpleQuotes || f.quotesSimply(line)) && f.findEnds(ends, line) {
			f.addSimple(b, line, ends, s.read)
			continue
		}
		*s = before
		if err := f.addAny(b, s); err != nil {
			*s = before
			return err
		}
		if !simpleQuotes && s.hasQuoted && !f.needsQuotes {
			f.needsQuotes = !f.looksLikeRows(before.rest[:len(before.rest)-len(s.rest)])
		}
	}
	return nil
}

// isPlausible reports whether a line is surely no empty row, and within the limits.
func (f *csvFile) isPlausible(line string) bool {
	isFilled := func(c byte) bool { return isVisible(c) && c != f.separator }
	return line != "" && len(line) < min(maxRowBytes, maxColumns) && (isFilled(line[0]) || isFilled(line[len(line)-1]))
}

// findEnds finds at least the ends of the first cell and of the chosen ones. It reports whether the line has the header's width.
func (f *csvFile) findEnds(ends []int32, line string) bool {
	last := len(f.names) - 1
	if !f.onlyOuter || last == 0 {
		found := findAll(ends[1:], line, f.separator)
		ends[last+1] = int32(len(line))
		return found == last
	}
	// A pass over the target alone often wants just the first or the last cell.
	ends[1], ends[last], ends[last+1] = int32(strings.IndexByte(line, f.separator)), int32(strings.LastIndexByte(line, f.separator)), int32(len(line))
	return strings.Count(line, string(rune(f.separator))) == last
}

func (f *csvFile) addSimple(b *Block, line string, ends []int32, number int) {
	b.noteTotal(f.bare(line[:ends[1]]))
	cells := b.addRow(number)[:len(f.places)]
	for i, place := range f.places {
		text := ""
		if place >= 0 {
			if text = line[ends[place]+1 : ends[place+1]]; !isTrimmed(text) || text[0] == '"' {
				text = f.bare(text)
			}
		}
		cells[i] = text
	}
}

func (f *csvFile) addAny(b *Block, s *splitter) error {
	text := s.rest
	cells, line, err := s.row()
	if err != nil {
		return err
	}
	filled, width := countFilled(cells), len(f.names)
	switch {
	case filled == 0 && (!s.hasQuoted || len(cells) < width):
		if len(cells) >= width {
			b.emptyRows.add(tally{1, line})
		}
		return nil
	case len(cells) < width || filled > width:
		err := fmt.Errorf("line %d: the header on line %d has %d cells, but this row has %d", line, f.line, width, min(len(cells), max(filled, width)))
		if s.longCell != "" {
			err = fmt.Errorf("%w, as a quote that opens on line %d closes only on line %d; if the file's quotes are plain text, set data.quoting = false", err, s.opened, s.read)
		}
		return err
	case s.longCell != "" && f.options.Quoting == nil && !f.options.Trusted:
		if err := f.checkLongCell(b, s, text[:len(text)-len(s.rest)]); err != nil {
			return err
		}
	}
	b.noteTotal(cells[0])
	row := b.addRow(line)
	for i, place := range f.places {
		if row[i] = ""; place >= 0 {
			row[i] = cells[place]
		}
	}
	return nil
}

const settleQuoting = "set data.quoting = false if the file's quotes are plain text, or true if they enclose cells"

// looksLikeRows reports whether each line would be a row, or an empty one, if quotes were plain text.
func (f *csvFile) looksLikeRows(text string) bool {
	separator := string(rune(f.separator))
	for line := range strings.Lines(text) {
		filled := strings.TrimRight(line, separator+" \n")
		if filled != "" && (strings.Count(line, separator) < len(f.names)-1 || strings.Count(filled, separator) >= len(f.names)) {
			return false
		}
	}
	return true
}

// checkLongCell looks at a row of several lines, each of which may be a row with a stray quote. Prose has a space after a comma.
// It only warns where that is likelier chance: with a few lines or a letter in two columns, or if the file needs its quotes elsewhere.
func (f *csvFile) checkLongCell(b *Block, s *splitter, row string) error {
	if len(f.names) == 1 || !f.looksLikeRows(row) {
		return nil
	}
	count := func(after string) int { return strings.Count(s.longCell+"\n", string(rune(f.separator))+after) }
	joins, isTab := count("")/(len(f.names)-1), f.separator == '\t'
	if !isTab && count(" ") >= joins && !f.isSpaced {
		return nil
	}
	isChance := !isTab && len(f.names) == 2 && (joins == 1 || count(" ")+count("\n") == joins)
	if !isChance && !f.needsQuotes { // Looking ahead settles it either way, so a file pays for that only once.
		f.needsQuotes = !f.looksLikeRows(s.rest)
	}
	if isChance || f.needsQuotes {
		b.longCells.add(tally{1, s.opened})
		return nil
	}
	return fmt.Errorf("line %d: a quote opens here and closes only on line %d, though each of these lines looks like a row; %s", s.opened, s.read, settleQuoting)
}

var totalLabels = []string{"total", "totals", "grand total", "sum"}

// IsTotal reports whether a cell is what a spreadsheet calls its row of sums.
func IsTotal(cell string) bool {
	return slices.ContainsFunc(totalLabels, func(label string) bool { return len(label) == len(cell) && strings.EqualFold(label, cell) })
}

// noteTotal takes the first cell of the row that is about to be added.
func (b *Block) noteTotal(first string) {
	if IsTotal(first) {
		b.Totals = append(b.Totals, b.Rows())
	}
}
