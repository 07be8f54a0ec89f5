package table

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/metrics"
	"slices"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A Query says what to read of a table.
type Query struct {
	Options
	// Columns match a file's by their exact names, or else by their folded ones.
	Columns []string
	// Landmarks are the names by which a header is told from the lines above it. With none, it is told by its shape.
	Landmarks []string
	// Sparse are the Columns that JSON Lines may leave out of every line.
	Sparse []string
}

// A Reader reads a table once. Its errors name the file.
type Reader struct {
	query Query
	files []File // that have yet to be opened
	names string // of all the files

	file   *File
	format format
	places []int
	fixed  []fixedCell

	rows    int
	unseen  []bool // the columns that lines of JSON have not had so far, or nil before any such line
	remarks []*remarks
	latest  *Block
}

// remarks are what a file had besides its rows.
type remarks struct {
	file                 *File
	emptyRows, longCells tally
}

// NewReader opens the first file, so that the faults of its header show at once.
func NewReader(files []File, q Query) (*Reader, error) {
	r := &Reader{query: q, files: files, names: Name(files)}
	if err := r.openNext(); err != nil && !isEnd(err) {
		return nil, err
	}
	return r, nil
}

// Name is for messages about a whole table.
func Name(files []File) string {
	if len(files) == 1 {
		return files[0].Name
	}
	return fmt.Sprintf("%s and %s", files[0].Name, cell.Count(len(files)-1, "more file"))
}

// openNext passes over an empty file among several, as jobs that write parts leave such files.
func (r *Reader) openNext() error {
	for len(r.files) > 0 {
		r.file, r.files = &r.files[0], r.files[1:]
		err := r.open()
		if !errors.Is(err, errEmpty) || r.names == r.file.Name {
			return r.file.Explain(err)
		}
	}
	return io.EOF
}

func (r *Reader) open() error {
	q := r.query
	f, err := open(*r.file, q.Options, q.Landmarks)
	if err != nil {
		return err
	}
	if r.places, err = f.choose(q.Columns); err != nil {
		return err
	}
	r.fixed = nil
	names, values := r.file.partition()
	for i, part := range cell.Find(names, q.Columns...) {
		switch {
		case r.places[i] >= 0:
		case part >= 0:
			r.fixed = append(r.fixed, fixedCell{i, values[part]})
		default:
			if err := f.lacks(q.Columns[i], q.Columns); err != nil {
				return err
			}
		}
	}
	r.format = f
	return nil
}

// read returns a block that has yet to be finished.
func (r *Reader) read() (*Block, error) {
	for r.format != nil {
		b := newBlock(r.file, r.query.Columns)
		b.places, b.fixed = r.places, r.fixed
		err := r.format.read(b)
		if err == nil {
			return b, nil
		}
		r.format.close()
		if r.format = nil; !isEnd(err) {
			return nil, r.file.Explain(err)
		}
		if err := r.openNext(); err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

// Next returns the next rows, which are valid until the next call, or io.EOF.
func (r *Reader) Next() (*Block, error) {
	if r.latest != nil {
		blocks.Put(r.latest)
	}
	var err error
	if r.latest, err = r.read(); isEnd(err) {
		if fault := r.checkSeen(); fault != nil {
			return nil, fault
		}
	}
	if err == nil {
		err = r.latest.finish()
	}
	if err != nil {
		return nil, err
	}
	r.account(r.latest)
	return r.latest, nil
}

// leastHeapBytes keeps the collector from running all the time. Each block's text is new, and often little else is alive.
const leastHeapBytes = 20 << 20

// newBallast returns untouched memory that brings the live heap up to leastHeapBytes.
func newBallast() []byte {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return make([]byte, leastHeapBytes-min(live[0].Value.Uint64(), leastHeapBytes))
}

// Scan reads all the rows, on several cores. It calls work with each block, side by side, and then
// the functions that those calls return, one at a time and in the order of the rows. A block is valid until then.
func (r *Reader) Scan(work func(*Block) (commit func() error)) (err error) {
	const mostAhead = 16 // which bounds the memory on a machine with many cores
	type result = func() error
	results, stop := make(chan chan result, min(2*runtime.GOMAXPROCS(0), mostAhead)), make(chan struct{})
	process := func(b *Block, err error) result {
		if err == nil {
			err = b.finish()
		}
		if err != nil {
			return func() error { return err }
		}
		commit := work(b)
		return func() error {
			defer blocks.Put(b)
			r.account(b)
			return commit()
		}
	}
	go func() {
		defer close(results)
		var ballast []byte
		defer runtime.KeepAlive(&ballast)
		for read := 1; ; read++ {
			// One try is not enough, as an earlier scan's ballast counts as alive until the next collection.
			if read%(leastHeapBytes/blockBytes) == 0 && len(ballast) == 0 {
				ballast = newBallast()
			}
			b, err := r.read()
			if isEnd(err) {
				return
			}
			done := make(chan result, 1)
			select {
			case results <- done:
				go func() { done <- process(b, err) }()
			case <-stop:
				return
			}
			if err != nil {
				return
			}
		}
	}()
	for done := range results {
		if commit := <-done; err == nil {
			if err = commit(); err != nil {
				close(stop)
			}
		}
	}
	if err != nil {
		return err
	}
	return r.checkSeen()
}

func (r *Reader) account(b *Block) {
	r.rows += b.Rows()
	if b.seen != nil && b.Rows() > 0 {
		if r.unseen == nil {
			r.unseen = slices.Repeat([]bool{true}, len(b.seen))
		}
		for i, seen := range b.seen {
			r.unseen[i] = r.unseen[i] && !seen
		}
		for _, f := range b.fixed {
			r.unseen[f.column] = false
		}
	}
	if b.emptyRows.count+b.longCells.count == 0 {
		return
	}
	if len(r.remarks) == 0 || r.remarks[len(r.remarks)-1].file != b.File {
		r.remarks = append(r.remarks, &remarks{file: b.File})
	}
	last := r.remarks[len(r.remarks)-1]
	last.emptyRows.add(b.emptyRows)
	last.longCells.add(b.longCells)
}

// checkSeen refuses lines of JSON none of which has a column, as that is likelier another name than a missing value.
func (r *Reader) checkSeen() error {
	for i, unseen := range r.unseen {
		if name := r.query.Columns[i]; unseen && !slices.Contains(r.query.Sparse, name) {
			return fmt.Errorf("%s: no line has the column %s; give a missing value as null", r.names, cell.Quote(name))
		}
	}
	return nil
}

// Rows counts the rows so far.
func (r *Reader) Rows() int { return r.rows }

// Warnings says which lines so far may have been meant as rows, but gave none.
func (r *Reader) Warnings() (lines []string) {
	for _, m := range r.remarks {
		in := ""
		if m.file.Name != r.names {
			in = " of " + m.file.Name
		}
		if t := m.emptyRows; t.count > 0 {
			lines = append(lines, fmt.Sprintf(`skipped %s, the first on line %d%s; a row of missing values needs NA or "" in a cell`, cell.Count(t.count, "empty row"), t.first, in))
		}
		if t := m.longCells; t.count > 0 {
			lines = append(lines, fmt.Sprintf("a quoted cell joins lines that look like rows in %s, the first on line %d%s; %s", cell.Count(t.count, "place"), t.first, in, settleQuoting))
		}
	}
	return lines
}
