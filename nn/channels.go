package nn

import (
	"iter"

	"github.com/lockstep/lockstep/internal/compute/vector"
)

// A channelGrid sees an array of […, channels] as lines of several pixels, so that few channels still fill the vectors.
// A sum over the pixels goes down the lines of each block in float32. It then adds up the blocks, and last a line's pixels, in float64.
type channelGrid struct{ entries, channels, line int }

// These decide the bits of those sums.
const minLineEntries, blockLines = 256, 32

func gridOf(x array) channelGrid {
	channels := x.Dim(-1)
	return channelGrid{x.Len(), channels, ceilDiv(minLineEntries, channels) * channels}
}

func (g channelGrid) pixels() int { return g.entries / g.channels }

func (g channelGrid) blocks() int { return ceilDiv(g.entries, blockLines*g.line) }

func (g channelGrid) grain() int { return rowGrain(blockLines * g.line) }

// A span is whole lines of a block, or the array's last line if that is short.
type span struct{ block, from, to, line int }

func (s span) of(a array) []float32 { return a.floats()[s.from:s.to] }

// sums returns the block's row of an array from [Tape.blockSums].
func (s span) sums(a array) []float32 { return a.rows(s.block, s.block+1) }

func (g channelGrid) spans(firstBlock, endBlock int) iter.Seq[span] {
	return func(yield func(span) bool) {
		for block := firstBlock; block < endBlock; block++ {
			from := block * blockLines * g.line
			to := min(from+blockLines*g.line, g.entries)
			whole := to - (to-from)%g.line
			if from < whole && !yield(span{block, from, whole, g.line}) || whole < to && !yield(span{block, whole, to, to - whole}) {
				return
			}
		}
	}
}

func (t *Tape) blockSums(g channelGrid) array { return t.zeros(g.blocks(), g.line) }

// totals returns each channel's sum over the blocks, or nothing after an error.
func (t *Tape) totals(g channelGrid, blockSums array) []float64 {
	line := t.float64s(g.line)
	if t.err != nil {
		return nil
	}
	clear(line)
	for block := range g.blocks() {
		vector.AddWidened(line, blockSums.rows(block, block+1))
	}
	for pixel := g.channels; pixel < g.line; pixel += g.channels {
		for channel, sum := range line[pixel:][:g.channels] {
			line[channel] += sum
		}
	}
	return line[:g.channels]
}

// sumChannels adds up a contiguous x over all axes but the last.
func (t *Tape) sumChannels(x array) []float64 {
	type args struct {
		channelGrid
		sums, x array
	}
	g := gridOf(x)
	return t.totals(g, inParallel(t, g.blocks(), g.grain(), args{g, t.blockSums(g), x}, func(s *args, from, to int) {
		for part := range s.spans(from, to) {
			vector.ColumnSums(part.sums(s.sums), part.of(s.x), part.line)
		}
	}).sums)
}

// narrowed returns values times a factor, in float32.
func (t *Tape) narrowed(values []float64, factor float64) array {
	a := t.empty(len(values))
	for i := range a.floats() {
		a.floats()[i] = float32(values[i] * factor)
	}
	return a
}

// alongLine repeats a number for each channel, for all the pixels of a line.
func (t *Tape) alongLine(g channelGrid, values []float32) []float32 {
	line := t.empty(g.line).floats()
	if t.err == nil {
		vector.CopyRows(line, values, g.line/g.channels, g.channels, g.channels, 0)
	}
	return line
}
