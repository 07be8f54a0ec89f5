package train

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// A tally holds sums over rows. They become means only once all are added up.
type tally [5]float64

const (
	sumRows = iota
	sumCorrect
	// sumLoss is over sumKnown rows: one of a class that training never saw is wrong, but has no loss.
	sumLoss
	sumKnown
	// sumWeightedLoss is what training lowers, and so what early stopping watches.
	sumWeightedLoss
)

// A scorer measures outputs against their targets, a batch at a time.
type scorer struct {
	encoder *data.Encoder
	sums    tally
	// margins holds, for the rows of each of two classes, how far the second's logit is above the first's.
	margins [2][]float32
}

func newScorer(encoder *data.Encoder) *scorer { return &scorer{encoder: encoder} }

func (s *scorer) reset() {
	s.sums, s.margins = tally{}, [2][]float32{s.margins[0][:0], s.margins[1][:0]}
}

// add scores a network's outputs for a batch, which are on the tape. ClassWeights may be nil.
func (s *scorer) add(tape *nn.Tape, outputs nn.Value, batch *data.Batch, classWeights []float32) error {
	if err := tape.Err(); err != nil {
		return err
	}
	s.sums[sumRows] += float64(batch.Rows)
	known := *batch
	if classes := len(s.encoder.Classes()); classes > 0 {
		logits, err := tensor.Data[float32](outputs.Tensor().Contiguous())
		if err != nil {
			return err
		}
		s.rank(logits, batch.Labels, classes)
		if slices.Contains(batch.Labels, -1) {
			if logits, known = knownRows(logits, batch.Labels, classes); known.Rows == 0 {
				return nil
			}
			kept, err := tensor.FromSlice(logits, known.Rows, classes)
			if err != nil {
				return err
			}
			outputs = tape.Input(kept)
		}
	}
	loss := lossOf(tape, outputs, &known, s.encoder, nil).Scalar()
	s.sums[sumKnown] += float64(known.Rows)
	s.sums[sumLoss] += loss
	if classWeights != nil {
		loss = lossOf(tape, outputs, &known, s.encoder, classWeights).Scalar()
	}
	s.sums[sumWeightedLoss] += loss
	return tape.Err()
}

// rank counts the rows whose highest logit, the first among equals, is their label's.
func (s *scorer) rank(logits []float32, labels []int32, classes int) {
	for i, label := range labels {
		if label < 0 {
			continue
		}
		row := logits[i*classes:][:classes]
		if slices.Index(row, slices.Max(row)) == int(label) {
			s.sums[sumCorrect]++
		}
		if classes == len(s.margins) {
			s.margins[label] = append(s.margins[label], row[1]-row[0])
		}
	}
}

func knownRows(logits []float32, labels []int32, classes int) (kept []float32, known data.Batch) {
	for i, label := range labels {
		if label >= 0 {
			kept, known.Labels = append(kept, logits[i*classes:][:classes]...), append(known.Labels, label)
			known.Rows++
		}
	}
	return kept, known
}

// metrics returns those of loss, accuracy, auc and rmse that the rows define.
func (s *scorer) metrics() map[string]float64 {
	values := map[string]float64{}
	if s.sums[sumKnown] > 0 {
		values["loss"] = s.sums[sumLoss] / s.sums[sumKnown]
	}
	switch {
	case s.sums[sumRows] == 0:
	case len(s.encoder.Classes()) == 0:
		values["rmse"] = math.Sqrt(values["loss"]) * s.encoder.TargetScale()
	default:
		values["accuracy"] = s.sums[sumCorrect] / s.sums[sumRows]
	}
	if len(s.margins[0]) > 0 && len(s.margins[1]) > 0 {
		values["auc"] = auc(s.margins[0], s.margins[1])
	}
	return values
}

// auc returns the share of pairs in which the positive is above the negative, where a tie counts half. It sorts both.
func auc(negatives, positives []float32) float64 {
	slices.Sort(negatives)
	slices.Sort(positives)
	var halves int64
	below, upTo := 0, 0
	for _, positive := range positives {
		for below < len(negatives) && negatives[below] < positive {
			below++
		}
		for upTo < len(negatives) && negatives[upTo] <= positive {
			upTo++
		}
		halves += int64(below + upTo)
	}
	return float64(halves) / float64(2*int64(len(negatives))*int64(len(positives)))
}
