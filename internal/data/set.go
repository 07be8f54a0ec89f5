package data

import (
	"cmp"
	"math"
	"runtime"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/sample"
)

// The lists of an entry. Each has what it has for one row after another, and one that the data has no use for is empty.
const (
	featureList = iota // packed, or an array's bytes
	labelList
	targetList
	weightList
	idList
	wordList
	wordEndList
	trainList // the numbers of the rows, on each side of the split
	validationList
	layoutList // of an array, as JSON
	lists
)

// A Set is a list of rows with their targets.
type Set struct {
	encoder *encode.Encoder
	// An array's features do not depend on the job, so they are an entry of their own. A table has one entry for all.
	features, others *cache.Entry
	images           *imageFile // in place of the features
	rows, labels     []int32    // which of the entries' rows are in the set, and the labels of all of those
}

// newSet takes the list that has the set's rows.
func newSet(e *encode.Encoder, features, others *cache.Entry, side int) Set {
	return Set{encoder: e, features: features, others: others, rows: cache.List[int32](others, side), labels: cache.List[int32](others, labelList)}
}

// Len returns the number of rows.
func (s *Set) Len() int { return len(s.rows) }

// Label is 0 for every row, unless there is a single target of classes.
func (s *Set) Label(row int32) int32 {
	if len(s.labels) == 0 {
		return 0
	}
	return s.labels[s.rows[row]]
}

// ClassCounts returns the number of rows in each class, or nil if the encoder has no classes.
func (s *Set) ClassCounts() []int {
	if s.encoder.Classes() == nil {
		return nil
	}
	counts := make([]int, len(s.encoder.Classes()))
	for row := range s.rows {
		if label := s.Label(int32(row)); label >= 0 {
			counts[label]++
		}
	}
	runtime.KeepAlive(s.others)
	return counts
}

// Gather overwrites b with the given rows of the set. It fills b.Features in place if that has the capacity.
func (s *Set) Gather(b *encode.Batch, rows []int32) (err error) {
	b.Reset(s.encoder)
	var inner error
	outer := s.others.Read(func() {
		s.gatherOthers(b, rows)
		inner = s.features.Read(func() { err = s.gatherFeatures(b, rows) })
	})
	return cmp.Or(outer, inner, err)
}

func (s *Set) gatherFeatures(b *encode.Batch, rows []int32) error {
	e := s.encoder
	width, packedWidth, isBytes := e.Width(), e.PackedWidth(), e.IsBytes()
	bytes, packed := cache.List[byte](s.features, featureList), cache.List[float32](s.features, featureList)
	switch {
	case s.images != nil:
	case isBytes:
		s.touch(bytes, width, rows)
	default:
		s.touch(bytes, 4*packedWidth, rows)
	}
	for _, row := range rows {
		switch at, into := int(s.rows[row]), b.AddRow(width); {
		case s.images != nil:
			if err := s.images.read(b, into, at); err != nil {
				return err
			}
		case isBytes:
			kernel.ScaleBytes(into, bytes[at*width:][:width])
		default:
			e.Unpack(into, packed[at*packedWidth:][:packedWidth])
		}
	}
	return nil
}

func (s *Set) gatherOthers(b *encode.Batch, rows []int32) {
	targets, weights := cache.List[float32](s.others, targetList), cache.List[float32](s.others, weightList)
	ids, words, wordEnds := cache.List[int32](s.others, idList), cache.List[int32](s.others, wordList), cache.List[int64](s.others, wordEndList)
	perRow := s.encoder.TargetCount()
	for _, row := range rows {
		at := int(s.rows[row])
		if len(wordEnds) > 0 {
			b.Words = append(b.Words, words[wordEnds[at]:wordEnds[at+1]]...)
		}
		b.EndRow()
		for i := range b.IDs {
			b.IDs[i] = append(b.IDs[i], ids[at*len(b.IDs)+i])
		}
		if len(s.labels) > 0 {
			b.Labels = append(b.Labels, s.labels[at])
		} else {
			b.Targets = append(b.Targets, targets[at*perRow:][:perRow]...)
		}
		if len(weights) > 0 {
			b.Weights = append(b.Weights, weights[at])
		}
	}
}

// touch reads a byte from each cache line of the rows, so that the waits for memory overlap.
//
//go:noinline
func (s *Set) touch(features []byte, rowBytes int, rows []int32) (sum byte) {
	const cacheLine = 64
	for _, row := range rows {
		bytes := features[int(s.rows[row])*rowBytes:][:rowBytes]
		for i := 0; i < len(bytes); i += cacheLine {
			sum += bytes[i]
		}
	}
	return sum
}

// A setWriter appends batches, whose features are packed, to an entry.
type setWriter struct {
	builder *cache.Builder
	encoder *encode.Encoder
	rows    int
	// missing counts the rows that lack each of several targets.
	missing []int

	words    int64
	wordEnds []int64
	ids      []int32
}

func newSetWriter(builder *cache.Builder, e *encode.Encoder) *setWriter {
	return &setWriter{builder: builder, encoder: e, missing: make([]int, e.TargetCount())}
}

func (w *setWriter) add(b *encode.Batch) error {
	w.ids, w.wordEnds = w.ids[:0], w.wordEnds[:0]
	for row := range b.Rows {
		for _, ids := range b.IDs {
			w.ids = append(w.ids, ids[row])
		}
	}
	if w.encoder.Vocabulary() > 0 && b.Rows > 0 {
		for _, end := range b.WordSplits[min(w.rows, 1):] { // The list begins with a 0.
			w.wordEnds = append(w.wordEnds, w.words+int64(end))
		}
	}
	for i, target := range b.Targets {
		if math.IsNaN(float64(target)) {
			w.missing[i%len(w.missing)]++
		}
	}
	w.rows, w.words = w.rows+b.Rows, w.words+int64(len(b.Words))
	to := w.builder
	return cmp.Or(
		cache.Append(to, featureList, b.Features), cache.Append(to, labelList, b.Labels), cache.Append(to, targetList, b.Targets),
		cache.Append(to, weightList, b.Weights), cache.Append(to, idList, w.ids), cache.Append(to, wordList, b.Words), cache.Append(to, wordEndList, w.wordEnds),
	)
}

func (w *setWriter) finish(split sample.Split) error {
	return cmp.Or(cache.Append(w.builder, trainList, split.Train), cache.Append(w.builder, validationList, split.Validation))
}
