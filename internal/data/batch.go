package data

import "slices"

// A Batch is some rows as a model takes them. Whatever fills it overwrites it, and reuses its memory.
type Batch struct {
	Rows int
	// Features is [Rows, Encoder.Width()].
	Features []float32
	// Row i has the words Words[WordSplits[i]:WordSplits[i+1]]. WordSplits has Rows+1 entries, with or without text.
	Words, WordSplits []int32
	// Labels is for classification. One that the training file does not have is -1.
	Labels []int32
	// Targets is for regression, and is standardised.
	Targets []float32
}

func (b *Batch) reset() {
	*b = Batch{Features: b.Features[:0], Words: b.Words[:0], WordSplits: append(b.WordSplits[:0], 0), Labels: b.Labels[:0], Targets: b.Targets[:0]}
}

// addRow returns the new row's features, which hold anything.
func (b *Batch) addRow(width int) []float32 {
	b.Rows++
	at := len(b.Features)
	b.Features = slices.Grow(b.Features, width)[:at+width]
	return b.Features[at:]
}

func (b *Batch) endRow() { b.WordSplits = append(b.WordSplits, int32(len(b.Words))) }
