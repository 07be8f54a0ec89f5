package data

import "slices"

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

	named *namedScratch
}

func (b *Batch) reset(idColumns int) {
	b.Rows, b.Features, b.Labels, b.Targets = 0, b.Features[:0], b.Labels[:0], b.Targets[:0]
	b.Words, b.WordSplits = b.Words[:0], append(b.WordSplits[:0], 0)
	b.IDs = resize(b.IDs, idColumns)
	for i := range b.IDs {
		b.IDs[i] = b.IDs[i][:0]
	}
}

// addRow returns the new row's features, which hold anything.
func (b *Batch) addRow(width int) []float32 {
	b.Rows++
	at := len(b.Features)
	b.Features = slices.Grow(b.Features, width)[:at+width]
	return b.Features[at:]
}

func (b *Batch) endRow() { b.WordSplits = append(b.WordSplits, int32(len(b.Words))) }

// resize returns n elements that hold anything, in the memory of s if they fit.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
