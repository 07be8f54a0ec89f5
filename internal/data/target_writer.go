package data

import (
	"fmt"
	"math"
)

// MissingTarget is a NaN with fixed bits, as those of a converted NaN depend on the CPU.
var MissingTarget = math.Float32frombits(0x7fc00000)

// A targetWriter appends the targets of one file's rows to a batch, and counts what it could not use.
type targetWriter struct {
	targets    []preparedTarget
	unknown    []tally // for each target
	known      int     // values, of all the targets
	untargeted int     // rows
}

func newTargetWriter(targets []preparedTarget) targetWriter {
	return targetWriter{targets: targets, unknown: make([]tally, len(targets))}
}

func (w *targetWriter) addMissing(b *Batch) { b.Targets = append(b.Targets, MissingTarget) }

func (w *targetWriter) addNumber(b *Batch, i int, value float64) {
	b.Targets = append(b.Targets, float32(w.targets[i].apply(value)))
	w.known++
}

func (w *targetWriter) addLabel(b *Batch, i int, label string) {
	class := w.targets[i].index.find(label)
	if class < 0 {
		w.unknown[i].add(label)
	} else {
		w.known++
	}
	switch {
	case !w.targets[i].listed:
		b.Labels = append(b.Labels, class)
	case class < 0:
		w.addMissing(b)
	default:
		b.Targets = append(b.Targets, float32(class))
	}
}

// checkKnown refuses a file none of whose labels is in the training file.
func (w *targetWriter) checkKnown(trainName string) error {
	for _, t := range w.unknown {
		if w.known == 0 && t.rows > 0 {
			return fmt.Errorf("none of its labels, such as %s, is in %s", t.first, trainName)
		}
	}
	return nil
}

// takeUntargeted returns the note, if any, on the rows that were left out, which is then no warning.
func (w *targetWriter) takeUntargeted() []string {
	lines := w.untargetedLines()
	w.untargeted = 0
	return lines
}

func (w *targetWriter) untargetedLines() []string {
	if w.untargeted == 0 {
		return nil
	}
	return []string{count(w.untargeted, "row") + " without a target left out"}
}

func (w *targetWriter) warnings() (lines []string) {
	for i, t := range w.unknown {
		switch rows := count(t.rows, "row"); {
		case t.rows == 0:
		case w.targets[i].listed:
			lines = append(lines, fmt.Sprintf("target %s: a label unseen in training, such as %s, counts as missing in %s", quote(w.targets[i].Name), t.first, rows))
		default:
			lines = append(lines, fmt.Sprintf("a label unseen in training, such as %s, counts as a wrong prediction in %s", t.first, rows))
		}
	}
	return append(lines, w.untargetedLines()...)
}
