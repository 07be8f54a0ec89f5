package data

import (
	"sync"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/table"
)

// A tablePass encodes a whole table into an entry, a block on each core.
type tablePass struct {
	files []table.File
	query table.Query
	// If the rows are weighed and the table has no weights, each counts 1. Any weights are the query's last column.
	weighed, hasWeights bool
	writer              *setWriter

	reader *table.Reader
	file   *table.File
	sofar  encode.RowEncoder // has what the file's earlier rows have shown
	mark   string            // the decimal mark of the last file that had one
}

type encodedBlock struct {
	encoder encode.RowEncoder
	batch   encode.Batch
}

var encodedBlocks = sync.Pool{New: func() any { return new(encodedBlock) }}

func (l *loader) newTablePass(b *cache.Builder, e *encode.Encoder, files []table.File, needsWeights bool) *tablePass {
	p := &tablePass{files: files, query: queryOf(e, true, l.trusted), weighed: l.Weight != "", writer: newSetWriter(b, e)}
	if p.hasWeights = p.weighed && (needsWeights || table.HasColumn(files, p.query, l.Weight)); p.hasWeights {
		p.query.Columns = append(p.query.Columns, l.Weight)
	}
	return p
}

// run shows observe each block in order, with the number of its first row.
func (p *tablePass) run(observe func(encoded *encodedBlock, first int) error) (err error) {
	if p.reader, err = table.NewReader(p.files, p.query); err != nil {
		return err
	}
	err = p.reader.Scan(func(b *table.Block) func() error {
		encoded, _ := encodedBlocks.Get().(*encodedBlock)
		encoded.encoder.Start(p.writer.encoder, b.Separator, true)
		err := p.encode(encoded, b)
		return func() error {
			defer encodedBlocks.Put(encoded)
			if err := p.enter(b); err != nil {
				return err
			}
			// The earlier rows may settle what this block alone leaves in doubt, or be at odds with it.
			if err != nil || !p.sofar.Join(&encoded.encoder) {
				encoded.encoder.Follow(&p.sofar)
				if err := p.encode(encoded, b); err != nil {
					return err
				}
				p.sofar.Join(&encoded.encoder)
			}
			if err := observe(encoded, p.writer.rows); err != nil {
				return err
			}
			return b.File.Explain(p.writer.add(&encoded.batch))
		}
	})
	if err != nil {
		return err
	}
	return p.finishFile()
}

func (p *tablePass) enter(b *table.Block) error {
	if b.File == p.file {
		return nil
	}
	err := p.finishFile()
	p.file = b.File
	p.sofar.Start(p.writer.encoder, b.Separator, true)
	return err
}

func (p *tablePass) finishFile() error {
	if p.file == nil {
		return nil
	}
	// A file among several may leave in doubt what an earlier one has shown.
	mark := p.sofar.Numbers.Mark()
	err := p.sofar.Finish()
	if mark == p.mark || p.query.Trusted {
		err = nil
	}
	if mark != "" {
		p.mark = mark
	}
	return p.file.Explain(err)
}

func (p *tablePass) encode(encoded *encodedBlock, b *table.Block) error {
	r, batch, last := &encoded.encoder, &encoded.batch, len(p.query.Columns)-1
	batch.Reset(r.Encoder)
	for i := range b.Rows() {
		row := b.Row(i)
		if r.Skips(row) {
			continue
		}
		column, err := r.AddPacked(batch, row, b.Lines[i])
		switch {
		case err != nil:
		case p.hasWeights:
			column, err = last, r.AddWeight(batch, row, last, b.Lines[i])
		case p.weighed:
			batch.Weights = append(batch.Weights, 1)
		}
		if err != nil {
			return b.Explain(i, column, err)
		}
	}
	return nil
}
