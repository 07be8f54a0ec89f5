package models

import (
	"slices"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
)

// keepMargins keeps two values for each row of a known class: its label, and how far
// the second logit is above the first. An exact AUC needs those of every row.
func keepMargins(p model.Pass, outputs nn.Value) model.Tally {
	logits, pairs := model.Floats(outputs), make([]float32, 0, 2*p.Rows)
	for row, label := range p.Labels {
		if label >= 0 {
			pairs = append(pairs, float32(label), logits[2*row+1]-logits[2*row])
		}
	}
	return model.Tally{Values: pairs}
}

// aucOfMargins is defined only if both classes are there.
func aucOfMargins(total model.Tally) (float64, bool) {
	margins := make([]float32, len(total.Values)/2) // the negatives from its start, and the positives from its end
	low, high := 0, len(margins)
	for pair := range slices.Chunk(total.Values, 2) {
		if pair[0] == 0 {
			margins[low], low = pair[1], low+1
		} else {
			margins[high-1], high = pair[1], high-1
		}
	}
	if low == 0 || low == len(margins) {
		return 0, false
	}
	return auc(margins[:low], margins[low:]), true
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
