package page

import (
	"slices"

	"github.com/lockstep/lockstep/summary"
)

const (
	maxHistograms = 32 // ridges that can be told apart in one chart
	maxNotes      = 20
)

type histogram struct {
	Step    int64  `json:"step"`
	Outline string `json:"outline"`
	// Buckets holds each one's low end, high end and count.
	Buckets [][3]float64 `json:"buckets"`
}

// histograms keeps every stride-th histogram, and the last.
type histograms struct {
	kept         []summary.Point
	last         summary.Point
	seen, stride int64
}

func (h *histograms) add(step int64, value summary.Value) {
	if h.seen > 0 && (h.seen-1)%h.stride == 0 {
		h.kept = append(h.kept, h.last)
	}
	if len(h.kept) == maxHistograms {
		for i := range maxHistograms / 2 {
			h.kept[i] = h.kept[2*i]
		}
		h.kept, h.stride = h.kept[:maxHistograms/2], 2*h.stride
	}
	h.last = summary.Point{Step: step, Value: value}
	h.seen++
}

func (h *histograms) draw() (d drawing) {
	if h.seen == 0 {
		return d
	}
	for _, point := range append(slices.Clone(h.kept), h.last) {
		whole := point.Value.Histogram()
		drawn := histogram{Step: point.Step, Outline: whole.String(), Buckets: [][3]float64{}}
		for _, b := range whole.Buckets {
			drawn.Buckets = append(drawn.Buckets, [3]float64{b.Low, b.High, float64(b.Count)})
		}
		d.Histograms = append(d.Histograms, drawn)
	}
	return d
}

type note struct {
	Step int64  `json:"step"`
	Text string `json:"text"`
}

// notes keeps the latest texts, or outlines of tensors.
type notes struct{ latest []note }

func (n *notes) add(step int64, value summary.Value) {
	text := value.Text()
	if value.Kind() != summary.KindText {
		text = value.String()
	}
	n.latest = append(n.latest[max(len(n.latest)+1-maxNotes, 0):], note{step, text})
}

func (n *notes) draw() drawing { return drawing{Notes: slices.Clone(n.latest)} }
