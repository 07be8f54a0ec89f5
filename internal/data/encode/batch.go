package encode

import (
	"slices"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/data/pixels"
)

// A Batch is some rows as a model takes them. Whatever fills it overwrites it, and reuses its memory.
type Batch struct {
	Rows int
	// Features is [Rows, Encoder.Width()].
	Features []float32
	// Row i has the words Words[WordSplits[i]:WordSplits[i+1]]. WordSplits has Rows+1 entries, with or without text.
	Words, WordSplits []int32
	// IDs has a slice of Rows entries for each of Encoder.IDColumns(). 0 is unknown or missing.
	IDs [][]int32
	// Labels is for a single target of classes. One that the training file does not have is -1.
	Labels []int32
	// Targets is for any other targets, and is [Rows, len(Encoder.Targets())]. It holds standardised
	// numbers and the indices of classes, with NaN for a target that is missing or unknown.
	Targets []float32
	// Weights has each row's weight, if the job has data.weight.
	Weights []float32
	// Tokens is [Rows, context] for windows of text, and Labels then has the token after each.
	Tokens []int32

	// Stored is scratch memory for whatever fills the batch.
	Stored    []byte
	cellWords []int32 // how many words each cell of text has, where a RowEncoder has filled the batch
	named     *namedScratch
	converted []byte // scratch for one image
}

// Reset empties the batch, for rows of that encoder.
func (b *Batch) Reset(e *Encoder) {
	b.Rows, b.Features, b.Labels, b.Targets, b.Weights = 0, b.Features[:0], b.Labels[:0], b.Targets[:0], b.Weights[:0]
	b.Words, b.WordSplits, b.cellWords = b.Words[:0], append(b.WordSplits[:0], 0), b.cellWords[:0]
	b.IDs = resize(b.IDs, e.idColumns)
	for i := range b.IDs {
		b.IDs[i] = b.IDs[i][:0]
	}
}

// AddRow returns the new row's features, which hold anything.
func (b *Batch) AddRow(width int) []float32 {
	b.Rows++
	at := len(b.Features)
	b.Features = slices.Grow(b.Features, width)[:at+width]
	return b.Features[at:]
}

// SetImage fills a row's features with an image of the right size, in grey or colour.
func (b *Batch) SetImage(features []float32, image []byte) {
	b.converted = resize(b.converted, len(features))
	pixels.Convert(b.converted, image)
	kernel.ScaleBytes(features, b.converted)
}

// EndRow ends the words of a row.
func (b *Batch) EndRow() { b.WordSplits = append(b.WordSplits, int32(len(b.Words))) }

// ClearWindows empties a batch of windows of text.
func (b *Batch) ClearWindows() { b.Rows, b.Tokens, b.Labels = 0, b.Tokens[:0], b.Labels[:0] }

// AddWindow adds a row that predicts each of the tokens after the first. It fills a short row with the label -1.
func (b *Batch) AddWindow(tokens []int32, context int) {
	b.Rows++
	b.Tokens, b.Labels = append(b.Tokens, tokens[:len(tokens)-1]...), append(b.Labels, tokens[1:]...)
	for range context + 1 - len(tokens) {
		b.Tokens, b.Labels = append(b.Tokens, 0), append(b.Labels, -1)
	}
}

// resize returns n elements that hold anything, in the memory of s if they fit.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
