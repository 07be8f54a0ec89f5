package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A jsonLines file has an object on each line, whose keys are its columns. A key that a line leaves out is a missing value.
type jsonLines struct {
	text  *textReader
	rest  string // the head, until it is in a block
	lines int    // in blocks so far

	exact, folded map[string]int // the chosen columns
}

// isJSONLines is false for a CSV file with one line of JSON above its header.
func isJSONLines(start string) bool {
	inner, opens := strings.CutPrefix(start, "{")
	if inner = strings.TrimSpace(inner); !opens || strings.IndexAny(inner, `"}`) != 0 {
		return false
	}
	first, rest, more := strings.Cut(start, "\n")
	return !more || !json.Valid([]byte(first)) || strings.Contains(rest, `{"`) || strings.HasPrefix(strings.TrimSpace(rest), "{")
}

func isJSONObject(line string) bool {
	members, _ := appendMembers(nil, strings.TrimSpace(line))
	return len(members) > 0
}

func isJSONArray(start string) bool {
	inner, found := strings.CutPrefix(start, "[")
	return found && strings.HasPrefix(strings.TrimSpace(inner), "{")
}

// next returns some lines, and how many came before.
func (f *jsonLines) next() (text string, before int, err error) {
	if text, f.rest = f.rest, ""; text == "" {
		text, err = f.text.read(blockBytes)
	}
	before, f.lines = f.lines, f.text.lines
	return text, before, err
}

// eachObject calls use with each line that is not blank.
func eachObject(text string, before int, use func(members []member, line int) error) (err error) {
	if err := checkText(text, before, false); err != nil {
		return err
	}
	var members []member
	for line := range strings.Lines(text) {
		before++
		switch object := strings.TrimSpace(line); {
		case len(line) > maxRowBytes:
			return rowTooLong(before)
		case object == "":
		default:
			if members, err = appendMembers(members[:0], object); err == nil {
				err = use(members, before)
			}
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", before, err)
		}
	}
	return nil
}

// describe reads every line, as any may bring a new key.
func (f *jsonLines) describe([]string) (schema, error) {
	s, places := schema{sparse: true}, map[string]int{}
	var nested []bool
	for {
		text, before, err := f.next()
		if err == nil {
			err = eachObject(text, before, func(members []member, _ int) error {
				for i, m := range members {
					place, known := i, i < len(s.names) && s.names[i] == m.key
					if !known {
						place, known = places[m.key]
					}
					if !known {
						place = len(s.names)
						s.names, nested = append(s.names, strings.Clone(m.key)), append(nested, false)
						places[s.names[place]] = place
					}
					nested[place] = nested[place] || m.nested
				}
				if len(s.names) > maxColumns {
					return errTooWide
				}
				return nil
			})
		}
		if isEnd(err) {
			break
		} else if err != nil {
			return schema{}, err
		}
	}
	for i, name := range s.names {
		if nested[i] {
			s.nested = append(s.nested, name)
		}
	}
	s.names = slices.DeleteFunc(s.names, func(name string) bool { return name == "" })
	return s, nil
}

func (f *jsonLines) choose(columns []string) ([]int, error) {
	f.exact, f.folded = map[string]int{}, map[string]int{}
	for i, name := range slices.Backward(columns) {
		f.exact[name], f.folded[cell.Fold(name)] = i, i
	}
	return slices.Repeat([]int{-1}, len(columns)), nil
}

func (f *jsonLines) lacks(string, []string) error { return nil }

func (f *jsonLines) close() {}

func (f *jsonLines) read(b *Block) error {
	text, before, err := f.next()
	b.decode = func(b *Block) error { return f.decode(b, text, before) }
	return err
}

// A match is the column that a key stands for, or -1.
type match struct {
	key    string
	column int
	exact  bool
}

func (f *jsonLines) match(key string) match {
	if column, ok := f.exact[key]; ok {
		return match{key, column, true}
	}
	if column, ok := f.folded[cell.Fold(key)]; ok {
		return match{key, column, false}
	}
	return match{key, -1, false}
}

func (f *jsonLines) decode(b *Block, text string, before int) error {
	var matches []match // by a key's place in the line before, which is usually its place in this one
	exactOn := make([]int, len(b.columns))
	b.seen = make([]bool, len(b.columns))
	return eachObject(text, before, func(members []member, line int) (err error) {
		b.addTypedRows(line, 1)
		row := b.Row(b.Rows() - 1)
		for i, m := range members {
			if i == len(matches) {
				matches = append(matches, f.match(m.key))
			} else if matches[i].key != m.key {
				matches[i] = f.match(m.key)
			}
			switch column, exact := matches[i].column, matches[i].exact; {
			case column < 0, exactOn[column] == line && !exact:
			case exactOn[column] == line:
				return fmt.Errorf("has the key %s twice", cell.Quote(m.key))
			case m.nested:
				return errNested(m.key)
			default:
				if b.seen[column] = true; exact {
					exactOn[column] = line
				}
				row.Cells[column] = m.text
				if row.Numbers[column], err = m.number(); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

var errNoObject = errors.New(`is not a whole JSON object: JSON Lines has one on each line, as in {"age": 41, "plan": "basic"}`)
